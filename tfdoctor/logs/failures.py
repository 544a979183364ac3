"""Folds the appearances of one error into one failure."""

from __future__ import annotations

import functools
import re

from tfdoctor.errors import Reading, Symptom, read
from tfdoctor.errors.messages import NODE
from tfdoctor.errors.messages.input_data import headline
from tfdoctor.findings import Location
from tfdoctor.findings.advice import Spelling
from tfdoctor.logs.events import Event, Origin, Run
from tfdoctor.logs.frames import Frame, innermost, passes_through, users

_LONGEST_QUOTE = 200
# `Saver.restore` looks for this key after any other was missing.
_SIDE_EFFECT = "Key _CHECKPOINTABLE_OBJECT_GRAPH not found"
_read = functools.lru_cache(maxsize=1024)(read)


class Failure:
    """One error of a run, with all that its appearances tell."""

    def __init__(self, run: Run, events: list[Event], reading: Reading | None) -> None:
        self.run = run
        self.events = events
        self.reading = reading
        self.symptom: Symptom | None = reading.symptom if reading else None
        self.name = reading.names[0] if reading and reading.names else ""
        self.quote = reading.quote if reading else ""
        self.event = max(events, key=lambda event: (event.origin, bool(users(event.stack))))
        self.stack = self.event.stack
        self.built = max((event.built for event in events), key=_worth)

    @property
    def raised_at(self) -> Location | None:
        return innermost(self.stack)

    @property
    def built_at(self) -> Location | None:
        return innermost(self.built)

    @property
    def source(self) -> str:
        return self.raised_at.source_line if self.raised_at else ""

    @property
    def node(self) -> str:
        match = re.search(NODE, "\n".join(event.text for event in self.events[:8]))
        return match["node"] if match else ""

    @property
    def said(self) -> str:
        """The line of the message that matters."""
        lines = headline(self.event.text).split("\n")
        words = self.quote.partition("\n")[0]
        line = next((line for line in lines if words in line), words).strip()
        line = re.sub(r"\s*\[\[[{nN].*", "", line)
        return line if len(line) <= _LONGEST_QUOTE else f"{line[: _LONGEST_QUOTE - 3]}..."

    @property
    def is_from_runner(self) -> bool:
        """It ended a queue runner, as far as the log shows."""
        if any(e.by_runner or passes_through(e.stack, "queue_runner", "_run") for e in self.events):
            return True
        return self.run.has_queues and not self.stack and self.event.origin < Origin.RAISED

    @property
    def spelling(self) -> Spelling:
        session = re.search(r"((?:\w+\.)*\w*[sS]ess\w*)\.run\(", self.source[:200])
        return Spelling(
            "tf.compat.v1" if self.run.is_tf2 else "tf", session[1] if session else "sess"
        )

    def call_of(self, *functions: str) -> Location | None:
        """Where the user calls one of these deprecated functions."""
        return innermost([self.run.calls[name] for name in functions if name in self.run.calls][:1])


def failures_of(run: Run) -> list[Failure]:
    """In the order of their first appearance."""
    groups: dict[object, tuple[list[Event], Reading | None]] = {}
    for event in run.events:
        text = headline(event.text)
        first = text.partition("\n")[0]
        if first.startswith(_SIDE_EFFECT):
            continue
        # The first line alone, as prose or another thread's output may follow it.
        has_several = "root error(s) found" in event.lines[0]
        reading = (None if has_several else _read(first)) or _read(event.text)
        key = (reading.symptom, reading.names) if reading else re.sub(r"\d+| *\[\[.*", "", first)
        if reading or event.origin is not Origin.PRINTED:
            groups.setdefault(key, ([], reading))[0].append(event)
    return [Failure(run, events, reading) for events, reading in groups.values()]


def _worth(stack: list[Frame]) -> tuple[bool, int]:
    return any(frame.source for frame in users(stack)), len(stack)
