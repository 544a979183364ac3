"""Tells, from the bytes alone, whether a file has traced code that is worth interpreting."""

from __future__ import annotations

import re

from tfdoctor.source.file import SourceFile
from tfdoctor.source.syntax import fact
from tfdoctor.static.selection.search import find, holds, matches, occur
from tfdoctor.static.subject import Subject

MAKES_A_FUNCTION = (
    *(r"@tf\.function", r" tf\.function\(", r"=tf\.function\(", r"\(tf\.function\("),
    r"\.v[12]\.function\b",
)
MAPS = (r"\.map\(", r"\.flat_map\(", r"\.interleave\(")
_SUSPECTS = (r"\.numpy\(", r"np\.(?!float|u?int)\w+ *[.(]", r"tf\.Variable\(")


def is_near_a_function(subject: Subject) -> bool:
    return any(_makes_a_function(each) for each in subject.nearby)


@fact
def _makes_a_function(source: SourceFile) -> bool:
    return b".function" in source.usual.text and holds(source, MAKES_A_FUNCTION)


def maps_a_suspect(subject: Subject) -> bool:
    """In a large program, the mapped function itself must look the part."""
    code = subject.source.usual.text
    calls = b"\n".join(code[offset : offset + 80] for offset in matches(code, MAPS))
    if not calls:
        return False
    if subject.is_small_script or occur(calls, _SUSPECTS):
        return True
    if subject.is_small:
        return any(find(source, _SUSPECTS) for source in subject.program())
    named = set(re.findall(rb"\w+", calls))
    return any(
        named.intersection(source.outline.owners(offset)[-1:])
        for source in subject.nearby
        for offset in find(source, _SUSPECTS)
    )
