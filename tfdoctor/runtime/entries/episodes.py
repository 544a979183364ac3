"""Watches a process that outlives its programs, as a kernel or a test runner does.

Each cell or test is an episode, and gets the findings that are new in it.
"""

from __future__ import annotations

import threading
from typing import Callable, Sequence

from tfdoctor.runtime import diagnoses, hooks
from tfdoctor.runtime.diagnoses import Diagnosis
from tfdoctor.runtime.hangs.watchdog import watchdog
from tfdoctor.runtime.recording import history
from tfdoctor.runtime.recording.records import Failure
from tfdoctor.runtime.reporting.monitor import monitor


class Episodes:
    def __init__(self, on_hang: Callable[[Sequence[Diagnosis]], bool]) -> None:
        """`on_hang` gets a hang's causes, in another thread, and says if it freed the wait."""
        self._on_hang = on_hang
        self._told: set[int] = set()  # the ticks of causes, and of the failures that they explain
        self._from_errors: list[Diagnosis] = []
        self._escaped: set[Failure] = set()
        self._lock = threading.RLock()

    def open(self) -> None:
        hooks.install_with_tensorflow()
        monitor.open_block()
        monitor.has_reporter = True
        watchdog.on_hang = self._hung
        self._remember(monitor.unfolded())  # of an earlier watcher's time

    def close(self) -> None:
        self.begin()
        watchdog.on_hang = None
        monitor.has_reporter = False
        monitor.close_block()

    def begin(self) -> None:
        history.episode.start = history.tick()
        watchdog.forget_waits()

    def failed(self, error: BaseException) -> None:
        """The exception ended the episode, or a part of it."""
        self._escaped.update(Failure.behind(error))
        self._from_errors += monitor.escaped(error)

    def news(self, *, is_final: bool) -> list[Diagnosis]:
        """Unless `is_final`, leaves out what a later episode may still put right."""
        with self._lock:
            found = [each for each in monitor.unfolded() if is_final or not each.is_provisional]
            new = diagnoses.fold(found, is_told=lambda each: not self._is_new(each))
            self._remember(found)
            self._from_errors, self._escaped = [], set()
            return new

    def _is_new(self, diagnosis: Diagnosis) -> bool:
        """An old cause is new again when it makes the program itself fail again."""
        return (
            diagnosis.tick not in self._told
            or any(diagnosis is each for each in self._from_errors)
            or not self._escaped.isdisjoint(diagnosis.explains)
            or any(f.in_main_thread and f.tick not in self._told for f in diagnosis.explains)
        )

    def _remember(self, found: Sequence[Diagnosis]) -> None:
        for diagnosis in found:
            self._told.add(diagnosis.tick)
            self._told.update(failure.tick for failure in diagnosis.explains)

    def _hung(self, causes: Sequence[Diagnosis]) -> bool:
        with self._lock:
            self._remember(causes)
        return self._on_hang(monitor.suppression.sift(causes))
