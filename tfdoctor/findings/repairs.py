"""What a repair does, as plain data. A check decides it, and `fixes` carries it out.

A place is that of any expression or statement. "Its statement" is the innermost one around it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Union

if TYPE_CHECKING:
    from tfdoctor.findings import Location


class Replace(NamedTuple):
    """Put this code where the place is, which must span whole tokens. It isn't indented."""

    place: Location
    code: str


class Insert(NamedTuple):
    """Add statements beside the statement of a place. They are written with no indentation.

    Blank lines around them are kept. Their own blocks take the file's unit of indentation.
    """

    place: Location
    code: str
    after: bool = False


class Move(NamedTuple):
    """Take the statement of a place, with its comments, to the side of another."""

    place: Location
    to: Location
    after: bool = False


class Import(NamedTuple):
    """Add this import statement among the others, unless the file has it."""

    path: str
    code: str


Edit = Union[Replace, Insert, Move, Import]


class Repair(NamedTuple):
    """All of its edits are made, or none. They may lie in other files than the finding."""

    edits: tuple[Edit, ...]
    is_safe: bool  # it only turns a certain crash or hang into what was meant
