"""Makes text from a user's files safe to print, and measures it."""

from __future__ import annotations

import re
import unicodedata
from typing import TextIO

from tfdoctor.findings import Location

# Controls, format marks (some reverse the text), line breaks, and bytes that didn't decode.
_UNSAFE_CATEGORIES = ("Cc", "Cf", "Zl", "Zp", "Cs")
_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"  # part of words and emoji
_ZERO_WIDTH_CATEGORIES = ("Mn", "Me", "Cf")


def printable(text: str) -> str:
    """Spell out, as Python would, each character that a terminal could take for a command."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _is_unsafe(char) else char for char in text)


def encodable(text: str, stream: TextIO) -> str:
    """Spell out each character that the stream's encoding lacks."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return text if text.isascii() else text.encode(encoding, "backslashreplace").decode(encoding)


def defused(text: str) -> str:
    """Break up what GitHub Actions would obey in a job's output: `::` first in a line, or `##[`."""
    if "::" not in text and "##[" not in text:
        return text
    return re.sub(r"(?m)^[^\S\n]*:(?=:)|##(?=\[)", r"\g<0> ", text)


def one_line(message: str) -> str:
    return printable(" ".join(line.strip() for line in message.split("\n") if line.strip()))


def place(location: Location) -> str:
    """`path:line:column`, the form that editors and terminals turn into a link."""
    has_column = location.line is not None and location.column is not None
    return printable(f"{location}:{location.column}" if has_column else str(location))


def display_width(text: str) -> int:
    """The number of terminal cells that printable text takes."""
    return len(text) if text.isascii() else sum(map(_character_width, text))


def _is_unsafe(char: str) -> bool:
    return unicodedata.category(char) in _UNSAFE_CATEGORIES and char not in _JOINERS


def _character_width(char: str) -> int:
    if unicodedata.category(char) in _ZERO_WIDTH_CATEGORIES:
        return 0
    return 2 if unicodedata.east_asian_width(char) in ("W", "F") else 1
