"""The text that an edit works on, and the changes to it."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node, Point

from tfdoctor.findings import Location
from tfdoctor.source.nodes import last_token
from tfdoctor.source.parsing import parse

Patch = tuple[int, int, str]  # the start and end of old text, and the new text


class DeclinedError(Exception):
    """A repair can't be made with certainty. The message tells the user why."""


class Page:
    """A Python file or one cell, as written but with "\\n" line ends. Offsets count characters."""

    def __init__(self, path: str, cell: int | None, text: str, python: str) -> None:
        self.path = path
        self.cell = cell
        self.text = text
        self.python = python  # the same lines and columns, with IPython's syntax translated
        self.lines = text.split("\n")
        self.starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._code = python.encode(errors="replace")
        self._code_lines = self._code.split(b"\n")

    @cached_property
    def root(self) -> Node:
        return parse(self._code)

    def offset(self, point: Point) -> int:
        row, column = point
        return self.starts[row] + len(self._code_lines[row][:column].decode())

    def start(self, node: Node) -> int:
        return self.offset(node.start_point)

    def end(self, node: Node) -> int:
        return self.offset(last_token(node).end_point)

    def row_of(self, offset: int) -> int:
        return bisect_right(self.starts, offset) - 1

    def line_end(self, row: int) -> int:
        return self.starts[row] + len(self.lines[row])

    def start_of(self, place: Location) -> int:
        return self.starts[(place.line or 1) - 1] + (place.column or 1) - 1

    def node_at(self, row: int, column: int) -> Node:
        """The smallest node around a character."""
        if row >= len(self._code_lines):
            return self.root
        point = self._point(row, column)
        return self.root.descendant_for_point_range(point, (row, point[1] + 1)) or self.root

    def python_line(self, row: int) -> str:
        return self._code_lines[row].decode()

    def is_magic(self, offset: int) -> bool:
        """Whether the rest of the line is IPython, for which the Python only stands in."""
        row = self.row_of(offset)
        column = offset - self.starts[row]
        return self.python_line(row)[column:] != self.lines[row][column:]

    def find(self, place: Location) -> tuple[Node, int, int]:
        """The smallest node around a place, and where the place starts and ends."""
        assert place.line
        row, end_row = place.line - 1, (place.end_line or place.line) - 1
        if end_row >= len(self._code_lines) or place.source_line not in ("", self.lines[row]):
            raise DeclinedError("the file changed while it was being checked")
        column = place.column - 1 if place.column else len(margin(self.lines[row]))
        end_column = place.end_column - 1 if place.end_column else column
        node = self.root.descendant_for_point_range(
            self._point(row, column), self._point(end_row, end_column)
        )
        if self.root.has_error:
            raise DeclinedError("the code to change has a syntax error")
        return node or self.root, self.starts[row] + column, self.starts[end_row] + end_column

    def _point(self, row: int, column: int) -> tuple[int, int]:
        return row, len(self.python_line(row)[:column].encode())


class Span(NamedTuple):
    page: Page
    start: int
    end: int

    def holds(self, other: Span) -> bool:
        return self.page is other.page and self.start <= other.start <= other.end <= self.end


class Splice(NamedTuple):
    span: Span
    text: str
    stands_for: Span | None = None  # the old code that the text replaces, or is moved from


def in_order(splices: Iterable[Splice]) -> list[Splice]:
    """Those of one page. Insertions at one point keep the order that they came in."""
    return sorted(splices, key=lambda splice: splice.span[1:])


def spliced(text: str, changes: Iterable[Patch]) -> str:
    pieces: list[str] = []
    position = 0
    for start, end, new in changes:
        pieces += text[position:start], new
        position = end
    return "".join(pieces) + text[position:]


def margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t\f"))]
