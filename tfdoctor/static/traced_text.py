"""Tells, from the bytes alone, whether a file has traced code that is worth interpreting."""

from __future__ import annotations

import re
from functools import cache

from tfdoctor.source.file import SourceFile
from tfdoctor.static.relevance import matches, occur
from tfdoctor.static.subject import Subject

MAKES_A_FUNCTION = (r"@tf\.function", r" tf\.function\(", r"=tf\.function\(", r"@tensorflow\.func")
MAPS = (r"\.map\(", r"\.flat_map\(", r"\.interleave\(")
_SUSPECTS = (r"\.numpy\(", r"np\.(?!float|u?int)\w+[.(]", r"tf\.Variable\(")
_SMALL_PROGRAM = 48 << 10  # bytes of a file, with all of the user's code that it imports


def is_small(subject: Subject) -> bool:
    return not subject.imports.reaches_more_than(subject.source, _SMALL_PROGRAM)


def is_near_a_function(subject: Subject) -> bool:
    return any(map(_makes_a_function, _with_imports(subject)))


@cache
def _makes_a_function(source: SourceFile) -> bool:
    return b".function" in source.code and occur(source.code, MAKES_A_FUNCTION)


def maps_a_suspect(subject: Subject) -> bool:
    """In a large program, the mapped function itself must look the part."""
    code = subject.source.code
    calls = b"\n".join(code[offset : offset + 80] for offset in matches(code, MAPS))
    if not calls:
        return False
    if is_small(subject) or occur(calls, _SUSPECTS):
        return True
    named = set(re.findall(rb"\w+", calls))
    return any(
        named.intersection(subject.imports.outline(source).owners(offset)[-1:])
        for source in _with_imports(subject)
        for offset in matches(source.code, _SUSPECTS)
    )


def _with_imports(subject: Subject) -> list[SourceFile]:
    return [subject.source, *subject.imports.imported_by(subject.source)]
