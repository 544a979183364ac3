"""Fits a rule's advice to what a log can show, and adds the evidence."""

from __future__ import annotations

import re
import shlex
from typing import Callable

from tfdoctor.findings import Finding, Location, Note, counted
from tfdoctor.logs.failures import Failure
from tfdoctor.logs.frames import users
from tfdoctor.logs.ranking import Cause
from tfdoctor.logs.suspects import Suspect

_MOST_CALLERS = 3
_MOST_EFFECTS = 3
_PLAIN_PATH = r"[\w.:/\\-]+"
_POINTS_AT_CODE = re.compile(r"^(?:and )?this\b|\bhere\b|\bthis block\b")


class Wording:
    def __init__(self, log_name: str, repeats: Callable[[str], int]) -> None:
        self._log_name = log_name
        self._repeats = repeats

    def finding(self, cause: Cause, rank: int, shown: int, *, is_earlier: bool) -> Finding:
        """The suspect at `rank`, of the `shown` first. Only the first carries the evidence."""
        suspect, failure = cause.suspects[rank], cause.failure
        # A runner's error has no frame of the user's, but the run that it starved has.
        witness = next((f for f in (failure, *cause.effects) if f.raised_at or f.built_at), failure)
        finding = _placed(suspect.finding, witness)
        notes = [n for n in finding.notes if n.location or not _POINTS_AT_CODE.search(n.message)]
        if suspect.why:
            notes.insert(0, Note(f"why: {suspect.why}"))
        if rank == 0:
            notes += _frames(witness, {finding.location, *(note.location for note in notes)})
            notes.append(self.quotation("the log has", failure))
            notes += [
                self.quotation("the same cause gives", e) for e in cause.effects[:_MOST_EFFECTS]
            ]
            if cause.effects[_MOST_EFFECTS:]:
                more = counted(len(cause.effects) - _MOST_EFFECTS, "more error")
                notes.append(Note(f"and {more}"))
            if is_earlier:
                notes.append(Note("this is from an earlier run than the log's last"))
            if suspect.why:
                notes.append(Note(f"`{_settling_command(witness)}` would settle it"))
        message = _likelihood(suspect, rank, shown) + finding.message
        return finding._replace(message=message, notes=tuple(notes))

    def quotation(self, lead: str, failure: Failure) -> Note:
        error = ": ".join(filter(None, (failure.event.kind, failure.said))).replace("`", "'")
        # A traceback, its chained copy and the C++ side each print one error.
        count = self._repeats(failure.said[:60]) if failure.said else 0
        times = f", on {count:,} lines or more" if count > 4 else ""
        return Note(f"{lead} `{error}`{times}", Location(self._log_name, failure.event.line))


def _settling_command(failure: Failure) -> str:
    for frame in (*users(failure.stack)[:1], *users(failure.built)[:1]):
        if frame.function == "<module>" and frame.path.endswith(".py"):
            path = frame.path
            return f"tfdoctor run {path if re.fullmatch(_PLAIN_PATH, path) else shlex.quote(path)}"
    in_notebook = any(re.match("<ipython|Cell |.*ipykernel", f.path) for f in users(failure.stack))
    return "with tfdoctor.watching():" if in_notebook else "tfdoctor run SCRIPT"


def _likelihood(suspect: Suspect, rank: int, shown: int) -> str:
    if not suspect.why:
        return ""
    return f"likely ({rank + 1} of {shown}): " if shown > 1 else "likely: "


def _placed(finding: Finding, failure: Failure) -> Finding:
    """Where the log doesn't show the line that the advice wants, use the one that failed."""
    if finding.location:
        return finding
    if failure.raised_at:
        return finding._replace(location=failure.raised_at, label="the error surfaces here")
    return finding._replace(location=failure.built_at, label="the op that fails is built here")


def _frames(failure: Failure, shown: set[Location | None]) -> list[Note]:
    notes = []
    lines = {(place.path, place.line) for place in shown if place}
    for stack, lead, caller in (
        (failure.stack, "the error surfaces here", "called from here"),
        (failure.built, "the op that fails is built here", "built under this call"),
    ):
        for depth, frame in enumerate(users(stack)[::-1][: _MOST_CALLERS + 1]):
            if (frame.path, frame.line) not in lines:
                lines.add((frame.path, frame.line))
                notes.append(Note(caller if depth else lead, frame.location))
    return notes
