"""What the session patches tell other hooks. Subscribe in `install()`, and keep no session."""

from __future__ import annotations

from typing import Any, Callable

from tfdoctor.runtime.guard import guarded


class Event:
    def __init__(self) -> None:
        self._listeners: list[Callable[..., object]] = []

    def subscribe(self, listener: Callable[..., object]) -> None:
        self._listeners.append(guarded(listener))

    def emit(self, *arguments: Any) -> None:
        for listener in self._listeners:
            listener(*arguments)


# Has a fetch or target that its thread has not run, or that its lane was told to forget.
unfamiliar_run = Event()  # (record, call), before it starts
# A "first run" has a fetch or target that has not yet succeeded in its session.
first_run = Event()  # (session, record, run, call), before it starts
first_success = Event()  # (session, record, run, call, result)
failed = Event()  # (session, record, failure), before any diagnosis
closing = Event()  # (session, record), while the session can still run

# Called with (session, record, call) around every run. Unguarded, so that they can end a program.
# While there are any, no run becomes familiar.
before_every_run: list[Callable[..., None]] = []
after_every_run: list[Callable[..., None]] = []  # only if it succeeded
