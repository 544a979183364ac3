"""What a log tells of one run of a program."""

from __future__ import annotations

import enum
import re

from tfdoctor.logs.frames import Frame

_MOST_COPIES = 4


class Origin(enum.IntEnum):
    """How an error got into the log. The higher, the surer it is that it did harm."""

    PRINTED = enum.auto()  # words with no exception around them
    LOGGED = enum.auto()  # by TensorFlow's C++ side, which also logs errors that get caught
    REPORTED = enum.auto()  # to a Coordinator
    RAISED = enum.auto()


class Event:
    """One appearance of an error."""

    def __init__(self, origin: Origin, kind: str, message: str, line: int) -> None:
        self.origin = origin
        self.kind = kind  # the exception's class, such as `NotFoundError`
        self.lines = [message]
        self.line = line
        self.stack: list[Frame] = []
        self.built: list[Frame] = []  # where the failing op was made
        self.in_thread = False
        self.by_runner = False
        self.is_handled = False  # another exception was raised while this one was handled
        self.is_last = False  # the program prints nothing after it

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()


class Run:
    def __init__(self) -> None:
        self.events: list[Event] = []
        # Deprecation warnings show which functions were called, and from where.
        self.calls: dict[str, Frame] = {}
        self.has_queues = False
        self.has_steps = False  # it printed training progress
        self.is_tf2 = False
        self.logs_every_failure = False  # as the C++ side of a recent TensorFlow does
        self.has_died = False
        self._copies: dict[object, list[int]] = {}

    def add(self, event: Event) -> None:
        """Of a line that is repeated with no traceback, the first few and the last are kept."""
        key = (event.origin, event.kind, re.sub(r"\d+", "", event.lines[0]))
        copies = [] if event.stack else self._copies.setdefault(key, [])
        if len(copies) < _MOST_COPIES:
            copies.append(len(self.events))
            self.events.append(event)
        else:
            self.events[copies[-1]] = event
