"""The processor time that one file may take. A busy machine doesn't use it up."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_DEFAULT_SECONDS = 7
VARIABLE = "TFDOCTOR_FILE_SECONDS"
_put_off: list[int] | None = None  # the signals that came while they could not be raised


class OutOfTime(BaseException):
    """It may be raised anywhere, so no `except Exception` must stop it."""


def allowed_seconds() -> int:
    """0 stands for no limit."""
    given = os.environ.get(VARIABLE, "")
    return int(given[:9]) if given.isdecimal() else _DEFAULT_SECONDS


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """A last resort, for the costs that no budget counts."""
    try:
        previous = signal.signal(signal.SIGPROF, _interrupt)
    except (AttributeError, ValueError):  # Windows, or not the main thread
        previous = None
    if previous is None:
        yield
        return
    signal.setitimer(signal.ITIMER_PROF, seconds, 1)  # it repeats: a finalizer may swallow one
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


@contextmanager
def stopping_by_itself() -> Iterator[Callable[[], bool]]:
    """For C code that ignores an exception in its callback. Gives a test of whether time is up."""
    global _put_off
    came: list[int] = []
    _put_off = came
    try:
        yield lambda: bool(came)
    finally:
        _put_off = None
    if came:
        raise OutOfTime


def _interrupt(number: int, frame: object) -> None:
    if _put_off is None:
        raise OutOfTime
    _put_off.append(number)
