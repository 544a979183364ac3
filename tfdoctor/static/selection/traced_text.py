"""Tells, from the bytes alone, whether a file has traced code that is worth interpreting."""

from __future__ import annotations

import re

from tfdoctor.source.file import SourceFile
from tfdoctor.source.syntax import fact
from tfdoctor.static.selection.search import find, holds, matches, occur
from tfdoctor.static.subject import Subject

_MAKES_A_FUNCTION = (
    *(r"@tf\.function", r" tf\.function\(", r"=tf\.function\(", r"\(tf\.function\("),
    r"\.v[12]\.function\b",
)
_MAPS = (r"\.map\(", r"\.flat_map\(", r"\.interleave\(")
TRACES = _MAKES_A_FUNCTION + _MAPS
_SUSPECTS = (r"\.numpy\(", r"np\.(?!float|u?int)\w+ *[.(]", r"tf\.Variable\(")


def may_be_at_fault(subject: Subject) -> bool:
    return any(map(_makes_a_function, subject.nearby)) or _maps_a_suspect(subject)


@fact
def _makes_a_function(source: SourceFile) -> bool:
    return b".function" in source.usual.text and holds(source, _MAKES_A_FUNCTION)


@fact
def _suspects(source: SourceFile) -> list[int]:
    return find(source, _SUSPECTS)


def _maps_a_suspect(subject: Subject) -> bool:
    """In a large program, the mapped function itself must look the part."""
    code = subject.source.usual.text
    calls = b"\n".join(code[offset : offset + 80] for offset in matches(code, _MAPS))
    if not calls:
        return False
    if subject.is_small_script or occur(calls, _SUSPECTS):
        return True
    if subject.is_small:
        return any(map(_suspects, subject.program()))
    named = set(re.findall(rb"\w+", calls))
    return any(
        named.intersection(source.outline.owners(offset)[-1:])
        for source in subject.nearby
        for offset in _suspects(source)
    )
