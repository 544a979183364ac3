"""Finds a file's triple-quoted strings from its bytes. Code inside them is not code."""

from __future__ import annotations

import re

_LONG_LINE = 200
_DOUBLE = re.compile(b'"""')
_EITHER = re.compile(b'"""' + b"|'''")


def long_strings(code: bytes) -> list[int]:
    """Where each starts and ends, in turn. In a file with stray quotes, none is told."""
    search = (_EITHER if b"'''" in code else _DOUBLE).search  # one literal is far quicker
    edges: list[int] = []
    end = -3
    while opening := search(code, end + 3):
        end = opening.start()
        if b"#" not in line_before(code, end):  # as where `#"""` switches a block of code on
            end = code.find(opening[0], opening.end())
            if end < 0 or code[end + 3 : end + 4].isalnum():
                return []
            edges += (opening.start(), end)
    return edges


def line_before(code: bytes, offset: int) -> bytes:
    return code[max(0, offset - _LONG_LINE) : offset].rpartition(b"\n")[2]
