"""The wording of every finding. `check` and `run` gather facts, and both word them here."""

from __future__ import annotations

from typing import NamedTuple

from tfdoctor.findings import Location, Note


class Spelling(NamedTuple):
    """The user's own names, at the line where a repair goes."""

    tf: str = "tf"  # what reaches the 1.x API there, such as "tf.compat.v1"
    session: str = "sess"

    def run(self, function: str) -> str:
        return f"`{self.session}.run({self.tf}.{function}())`"


def before(place: Location | None, seen_from: Location | None) -> str:
    return f" before {place.seen_from(seen_from)}" if place else " before its first use"


def near(place: Location | None, seen_from: Location | None) -> str:
    return f" at {place.seen_from(seen_from)}" if place else ""


def pointing(message: str, place: Location | None) -> tuple[Note, ...]:
    """A note that makes sense only beside its line, so none if the line is unknown."""
    return (Note(message, place),) if place else ()
