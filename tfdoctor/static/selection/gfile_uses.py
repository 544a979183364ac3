"""Tells, from the bytes alone, which GFiles may get to other code.

Most are written to, or read line by line, just where they are opened.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfdoctor.source.file import SourceFile
from tfdoctor.source.outline import mentions
from tfdoctor.source.syntax import fact
from tfdoctor.static.selection.search import matches

BINARY_ENDINGS = (".jpg", ".jpeg", ".png", ".gif", ".pb", ".npy", ".npz", ".gz", ".zip", ".wav")
_OPENERS = ("GFile", r"gfile\.Open", "FileIO")
_OPENING = rb"[\w.]+ *\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)(?: as (\w+)\s*[:,])?"
_NOT_TEXT_INPUT = rb"""["'](?:rb|[wa]b?\+?)["'][\s,]*\)(?: as .*)?$"""
_TAKEN_AS_TEXT = rb"(?: in |file=|\b(?:enumerate|list|next|(?:json|csv|yaml)\.\w+)\(\s*)[\w.]*$"
_OWN_METHOD = rb"\.\w+\("
_READ_FOR_OTHERS = rb"\.read\((?!\)\.(?!decode))"
_LONGEST_USE = 60
_LONGEST_BLOCK = 20_000


@fact
def handed_on(source: SourceFile) -> list[int]:
    """Where a file is opened that is then passed, returned or stored."""
    return [offset for offset, _, uses in _openings(source) if not all(map(_is_method, uses))]


@fact
def text_handed_on(source: SourceFile) -> list[int]:
    """The same for one in text mode, or for what is read from it."""
    return [
        offset
        for offset, opening, uses in _openings(source)
        if not re.search(_NOT_TEXT_INPUT, opening)
        and any(not _is_method(use) or re.match(_READ_FOR_OTHERS, use) for use in uses)
    ]


def _is_method(use: bytes) -> bool:
    return bool(re.match(_OWN_METHOD, use))


@fact
def _openings(source: SourceFile) -> list[tuple[int, bytes, list[bytes]]]:
    """Each with its text, and the text after each use that doesn't plainly take it as text."""
    code, found = source.usual.text, []
    for start in matches(code, _OPENERS):
        offset = source.usual.offset_in_file(start)
        if not source.outline.is_prose(offset):
            opening = re.compile(_OPENING).match(code, start, start + _LONGEST_BLOCK)
            uses = list(_uses(code, opening.span(), opening[1])) if opening else [b""]
            found.append((offset, opening[0] if opening else b"", uses))
    return found


def _uses(code: bytes, span: tuple[int, int], name: bytes | None) -> Iterator[bytes]:
    spans = _mentions_after(code, span[1], name) if name else [span]
    for start, end in spans:
        before, after = code[max(start - _LONGEST_USE, 0) : start], code[end : end + _LONGEST_USE]
        kept_as = name and after.startswith(b".read()\n") and re.search(rb" (\w+) = $", before)
        if kept_as:  # then its uses are those of the text
            yield from (b".read()" + use for use in _uses(code, (start, end), kept_as[1]))
        elif b".decode" in after or not re.search(_TAKEN_AS_TEXT, before):
            yield after


def _mentions_after(code: bytes, start: int, name: bytes) -> list[tuple[int, int]]:
    """Up to the next definition."""
    block = code[start : start + _LONGEST_BLOCK].partition(b" def ")[0].partition(b"\ndef ")[0]
    return [(start + at, start + at + len(name)) for at in mentions(block, name)]
