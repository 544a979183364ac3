"""What the program last did with files, outside any session."""

from __future__ import annotations

from typing import NamedTuple

from tfdoctor.runtime.recording.records import Failure
from tfdoctor.runtime.user_code.stack import Stack


class TextRead(NamedTuple):
    """A read through a GFile in text mode."""

    tick: int
    path: str
    stack: Stack
    opened: Stack
    failure: Failure | None
    identity: tuple[int, int] | None = None  # the id and length of the result, which isn't kept


class _Latest:
    text: TextRead | None = None
    unmatched: tuple[str, Stack] | None = None  # a pattern, and where it was tried


latest = _Latest()
