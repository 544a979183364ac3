"""Keeps whatever goes wrong with one file from costing more than that file."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tfdoctor.findings import Location, Problem
from tfdoctor.findings.crashes import describe_crash, wants_tracebacks
from tfdoctor.source.reading import shown
from tfdoctor.source.time_limit import VARIABLE, allowed_seconds
from tfdoctor.static.reports import FileReport


class _OutOfTime(BaseException):
    """It may be raised anywhere, so no `except Exception` must stop it."""


def contained(check: Callable[[str], FileReport], path: str) -> FileReport:
    seconds = allowed_seconds()
    try:
        with _time_limit(seconds):
            return check(path)
    except _OutOfTime:
        reason = (
            f"checking it takes longer than the limit of {seconds} seconds, which {VARIABLE} sets"
        )
    except RecursionError:
        reason = "it, or code that it imports, is nested past the limit of Python's stack"
    except MemoryError:
        reason = "checking it takes more memory than the limit of this process"
    except Exception as error:
        if wants_tracebacks():
            raise
        return failed(path, "crash", describe_crash(error))
    return failed(path, "limit", reason)


def failed(path: str, failure: str, reason: str) -> FileReport:
    report = FileReport()
    report.failure = failure
    report.problems.append(Problem(Location(shown(path)), reason))
    return report


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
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


def _interrupt(number: int, frame: object) -> None:
    raise _OutOfTime
