"""Finds what to hide from the grammar when it misreads valid code.

It takes a line that starts left of its block to end that block, even if the line is a comment or
lies inside brackets.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from tree_sitter import Range

_MOST_GAPS = 1000  # the parser looks through them for each token
_TOKEN = re.compile(
    rb"""(?s)'''(?:[^'\\]|\\.|'(?!''))*(?:''')?|\"\"\"(?:[^"\\]|\\.|"(?!""))*(?:\"\"\")?"""
    rb"""|'(?:[^'\\\n]|\\.)*'?|"(?:[^"\\\n]|\\.)*"?|\\\n|[][(){}]"""
    rb"|(?P<gap>(?:(?:#[^\n]*)?\n(?P<indent>[ \t]*))+)|#[^\n]*"
)


def readable_ranges(code: bytes) -> list[Range]:
    """All of the text, but for the line ends and comments that mislead."""
    offsets = [0, *(offset for gap in islice(_gaps(code), _MOST_GAPS) for offset in gap), len(code)]
    points, row, last = [], 0, 0
    for offset in offsets:
        row, last = row + code.count(b"\n", last, offset), offset
        points.append((row, offset - code.rfind(b"\n", 0, offset) - 1))
    return list(map(Range, points[::2], points[1::2], offsets[::2], offsets[1::2]))


def _gaps(code: bytes) -> Iterator[tuple[int, int]]:
    depth, margin, follows_decorator = 0, 0, code.startswith(b"@")
    for token in _TOKEN.finditer(code):
        start, end = token.span()
        if not token["gap"]:
            depth += (token[0] in b"([{") - (token[0] in b")]}")
        elif depth <= 0:
            if follows_decorator and b"#" in token[0]:
                yield start, token.start("indent") - 1
            margin, follows_decorator = _width(token["indent"]), code[end : end + 1] == b"@"
        elif b"#" in token[0] or _width(token["indent"]) < margin:
            # Without a space between them, two words would become one.
            merges = re.fullmatch(rb"\w\w", code[start - 1 : start] + code[end : end + 1])
            if token["indent"] or not merges:
                yield start, token.start("indent")


def _width(indent: bytes) -> int:
    return len(indent.expandtabs())
