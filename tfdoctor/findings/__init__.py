"""What every command reports: a fault, its place, the evidence and the repair."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Sequence

if TYPE_CHECKING:
    from tfdoctor.findings.repairs import Repair

ERROR = "error"
WARNING = "warning"
MOST_TABLE_ROWS = 12


class Location(NamedTuple):
    """A place in the user's code. Lines and columns count characters from 1."""

    path: str
    line: int | None = None
    column: int | None = None
    end_line: int | None = None
    end_column: int | None = None  # exclusive
    cell: int | None = None  # in a notebook, `line` counts from the top of this cell
    source_line: str = ""  # the text of `line`, so that no report reads the file again

    def __str__(self) -> str:
        cell = None if self.cell is None else f"cell {self.cell}"
        return ":".join(str(part) for part in (self.path, cell, self.line) if part is not None)

    def seen_from(self, other: Location | None) -> str:
        """The shortest way to name this place to someone who is looking at `other`."""
        if other is None or self.line is None or (other.path, other.cell) != (self.path, self.cell):
            return str(self)
        return f"line {self.line}"


class Note(NamedTuple):
    message: str
    location: Location | None = None


class Table(NamedTuple):
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    omitted: int = 0  # how many more rows there were

    @staticmethod
    def capped(columns: Sequence[str], rows: Sequence[tuple[str, ...]]) -> Table:
        kept = tuple(rows[:MOST_TABLE_ROWS])
        return Table(tuple(columns), kept, len(rows) - len(kept))


class Finding(NamedTuple):
    rule: str
    severity: str
    message: str
    location: Location | None
    label: str = ""  # shown under the excerpt
    notes: tuple[Note, ...] = ()
    help: str = ""
    table: Table | None = None
    repair: Repair | None = None

    @property
    def places(self) -> list[Location]:
        """All that it points to: its own place, then those of its notes."""
        return [each for each in (self.location, *(n.location for n in self.notes)) if each]


class Problem(NamedTuple):
    """Why a file could not be checked, in one line."""

    location: Location
    message: str


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def first_few(items: Sequence[str], most: int, conjunction: str = "and") -> str:
    """As in "a, b and 3 more"."""
    shown = ", ".join(items[:most])
    return f"{shown} {conjunction} {len(items) - most:,} more" if len(items) > most else shown
