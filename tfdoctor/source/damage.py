"""Tells, from the bytes alone, whether to parse a file just to look for invalid syntax."""

from __future__ import annotations

import re

_ALWAYS_PARSED = 2 << 10  # bytes
_ALL_BUT_PAIRS = bytes(set(range(256)) - set(b'()[]{}"'))
_STRINGS_AND_COMMENTS = (
    rb'''#.*|"""[^"\\]*(?:(?:\\[\s\S]|"(?!""))[^"\\]*)*"""|"[^"\\\n]*(?:\\[\s\S][^"\\\n]*)*"|'''
    rb"""'''[^'\\]*(?:(?:\\[\s\S]|'(?!''))[^'\\]*)*'''|'[^'\\\n]*(?:\\[\s\S][^'\\\n]*)*'"""
)


def may_be_damaged(code: bytes) -> bool:
    """As a file is that was cut off, left in the middle of an edit or a merge, or isn't Python."""
    if len(code) <= _ALWAYS_PARSED or b"\n<<<<<<< " in code:
        return True
    return not _is_balanced(code) and not _is_balanced(re.sub(_STRINGS_AND_COMMENTS, b"", code))


def _is_balanced(code: bytes) -> bool:
    count = code.translate(None, _ALL_BUT_PAIRS).count
    return not count(b'"') % 2 and all(count(a) == count(b) for a, b in (b"()", b"[]", b"{}"))
