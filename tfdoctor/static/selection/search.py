"""Searches a file's bytes, which is far cheaper than to parse it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import filterfalse

from tfdoctor.source.file import SourceFile
from tfdoctor.source.outline import occurrences

# Patterns, or a function that gives offsets in the file.
Triggers = tuple[str, ...] | Callable[[SourceFile], Iterable[int]]


@cache
def _compiled(patterns: tuple[str, ...]) -> list[tuple[bytes, bytes]]:
    """Each pattern, after the literal text that it begins with, which is far quicker to search for.

    Spaces may stand before any parenthesis that the pattern asks for. Before a leading one they
    would change nothing, and leave no literal text.
    """
    spaced = [each[:1] + each[1:].replace(r"\(", r" *\(") for each in patterns]
    starts = (re.split(r"(?<!\\)[(\[]|.[?*]|\\\w", each)[0].replace("\\", "") for each in spaced)
    return [(start.encode(), each.encode()) for start, each in zip(starts, spaced, strict=True)]


def matches(code: bytes, patterns: tuple[str, ...]) -> Iterator[int]:
    for start, pattern in _compiled(patterns):
        for offset in occurrences(code, start):
            if _matcher(pattern)(code, offset):
                yield offset


@cache
def _matcher(pattern: bytes) -> Callable[[bytes, int], object]:
    return re.compile(pattern).match


def occur(code: bytes, patterns: tuple[str, ...]) -> bool:
    return next(matches(code, patterns), None) is not None


def find(source: SourceFile, triggers: Triggers) -> list[int]:
    """Where a file's code matches, whatever names it imports libraries under."""
    if callable(triggers):
        return list(triggers(source))
    offsets = map(source.usual.offset_in_file, matches(source.usual.text, triggers))
    return [*filterfalse(source.outline.is_prose, offsets)]


def holds(source: SourceFile, patterns: tuple[str, ...]) -> bool:
    return occur(source.usual.text, patterns)
