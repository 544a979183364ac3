"""Gives each finding to the test that has it, and fails that test on an error."""

from __future__ import annotations

import os
import sys
from typing import Any, Generator, Sequence

import pytest

from tfdoctor.findings import ERROR
from tfdoctor.runtime.checkpoints.restores import searches
from tfdoctor.runtime.diagnoses import Diagnosis
from tfdoctor.runtime.entries.episodes import Episodes
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hangs.unblocking import unblock
from tfdoctor.runtime.hangs.watchdog import watchdog
from tfdoctor.runtime.recording import history, workers
from tfdoctor.runtime.recording.records import Failure

_FREED = "tfdoctor closed the session, or stopped its threads, to end this hang"


class WatchedTests:
    def __init__(self) -> None:
        self._episodes = Episodes(self._hung)
        self._begun: list[tuple[int, str]] = []  # each test so far, with its first tick
        self._hang: list[Diagnosis] | None = None  # in the present phase of a test

    def pytest_configure(self) -> None:
        # Capturing is suspended now. A test that never ends would never show what it captured.
        watchdog.stream = self._stderr = os.fdopen(os.dup(2), "w", errors="backslashreplace")
        self._episodes.open()

    def pytest_unconfigure(self) -> None:
        self._episodes.close()
        watchdog.stream = None
        self._stderr.close()

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._episodes.begin()
        # The first test answers for what was done on import.
        self._begun.append((history.episode.start if self._begun else 0, nodeid))

    def pytest_runtest_logfinish(self) -> None:
        """Clues that belong to no session say nothing about the next test's."""
        searches.miss = None
        guarded(workers.forget_idle)()

    # Outermost, so as to see the outcome that unittest and xfail give the test.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if not (report.when == "setup" and report.passed and self._hang is None):
            self._judge(report, call.excinfo.value if call.excinfo else None)

    @guarded
    def _judge(self, report: Any, error: BaseException | None) -> None:
        if error is not None:
            self._episodes.failed(error)
        found = self._episodes.news(is_final=True)
        hang, self._hang = self._hang, None
        if hang is not None:  # all else that went wrong came of ending it
            report.outcome, report.longrepr = "failed", f"{_render(hang)}\n\n{_FREED}".lstrip()
            vars(report).pop("wasxfail", None)
            return
        may_fail = not report.skipped and not hasattr(report, "wasxfail")
        shown, report.tfdoctor_remarks = [], []
        for each in found:
            test = self._test_of(each)
            is_expected = _is_expected(each, error)
            if is_expected and all(failure.is_expected for failure in _recent(each)):
                continue
            is_own = test == self._begun[-1][1] and not is_expected
            if is_own and may_fail and (each.finding.severity == ERROR or report.failed):
                shown.append(each)
            else:
                report.tfdoctor_remarks.append([test, _render([each])])
        if shown:
            _fail(report, _render(shown))

    def _test_of(self, diagnosis: Diagnosis) -> str:
        """A thread that an earlier test left behind may fail at any time."""
        if any(failure.in_main_thread for failure in _recent(diagnosis)):
            return self._begun[-1][1]
        latest = max([diagnosis.tick, *(f.tick for f in diagnosis.explains if f.joined_at)])
        return next(test for start, test in reversed(self._begun) if start <= latest)

    def _hung(self, causes: Sequence[Diagnosis]) -> bool:
        if self._begun:
            self._hang = self._hang or list(causes)  # before the test can return
            if unblock():
                return True
        place = self._begun[-1][1] if self._begun else "collection"
        text = _render(self._hang or causes)
        print(f"\n{text}\n\ntfdoctor: {place} hangs for good", file=self._stderr, flush=True)
        guarded(sys.stdout.flush)()
        os._exit(pytest.ExitCode.TESTS_FAILED)


def _recent(diagnosis: Diagnosis) -> list[Failure]:
    """Its failures in the present test."""
    return [each for each in diagnosis.explains if each.tick > history.episode.start]


def _is_expected(diagnosis: Diagnosis, error: BaseException | None) -> bool:
    """Whether the test asked for one of its errors, and was content with it."""
    failures = _recent(diagnosis)
    has_escaped = not set(failures).isdisjoint(Failure.behind(error))
    return not has_escaped and any(each.is_expected for each in failures)


def _fail(report: Any, text: str) -> None:
    if not report.failed:
        report.outcome, report.longrepr = "failed", text
    elif hasattr(report.longrepr, "addsection"):
        report.longrepr.addsection("tfdoctor", text)
    else:
        report.longrepr = f"{report.longrepr}\n\n{text}"


def _render(found: Sequence[Diagnosis]) -> str:
    from tfdoctor.report.plain import render

    return "\n\n".join(render(each.finding) for each in found)
