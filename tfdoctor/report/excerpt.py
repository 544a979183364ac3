"""Fits one source line to the screen, and finds the cells that lie under a span of it."""

from __future__ import annotations

from typing import Callable, NamedTuple

from tfdoctor.findings import Location
from tfdoctor.report.text import display_width, printable

ELLIPSIS = "..."
_TAB = " " * 4


class Excerpt(NamedTuple):
    text: str
    offset: int  # cells before the span
    length: int  # cells in the span; at least one
    continues: bool  # the span goes on past what is shown


def excerpt_of(location: Location, width: int, spell: Callable[[str], str] = str) -> Excerpt:
    """The location's source line in at most `width` cells, cut around the start of its span."""
    line = location.source_line.rstrip()
    start, end = _span(location, line)
    # Minified code has lines of megabytes; twice the width is more than can be shown.
    reach = 2 * width
    before = spell(_displayed(line[max(0, start - reach) : start]))
    span = spell(_displayed(line[start : min(end, start + reach)]))
    after = spell(_displayed(line[end : end + reach]))

    if display_width(before + span + after) > width:
        before = before.lstrip()
    room_before = max(width // 4, width - display_width(span + after[: width // 4]) - len(ELLIPSIS))
    if display_width(before + span + after) > width and display_width(before) > room_before:
        before = ELLIPSIS + _head(before[::-1], room_before - len(ELLIPSIS))[::-1]

    room = width - display_width(before)
    rest = shown = span + after
    if display_width(rest) > room:
        shown = _head(rest, room - len(ELLIPSIS))
        rest = shown + ELLIPSIS
    has_more_lines = (location.end_line or 0) > (location.line or 0)
    return Excerpt(
        before + rest,
        offset=display_width(before),
        length=max(1, display_width(shown[: len(span)])),
        continues=has_more_lines or len(shown) < len(span),
    )


def _span(location: Location, line: str) -> tuple[int, int]:
    """Indexes into `line`. An unknown edge of the span is that edge of the code on the line."""
    indent = len(line) - len(line.lstrip())
    start = indent if location.column is None else min(max(location.column - 1, 0), len(line))
    if location.end_column is None or location.end_line not in (None, location.line):
        return start, len(line)
    return start, max(start, location.end_column - 1)


def _displayed(source: str) -> str:
    return printable(source.replace("\t", _TAB))


def _head(text: str, width: int) -> str:
    for index, char in enumerate(text):
        width -= display_width(char)
        if width < 0:
            return text[:index]
    return text
