"""Keeps whatever goes wrong with one file from costing more than that file."""

from __future__ import annotations

from collections.abc import Callable

from tfdoctor.findings import Location, Problem
from tfdoctor.findings.crashes import describe_crash, wants_tracebacks
from tfdoctor.source.reading import shown
from tfdoctor.source.time_limit import VARIABLE, OutOfTime, allowed_seconds, time_limit
from tfdoctor.static.reports import FileReport


def contained(check: Callable[[str], FileReport], path: str) -> FileReport:
    seconds = allowed_seconds()
    try:
        with time_limit(seconds):
            return check(path)
    except OutOfTime:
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
