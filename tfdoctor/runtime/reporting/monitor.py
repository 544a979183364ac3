"""Holds what was found in this process, and decides when to say it."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import weakref
from collections import deque
from typing import Callable, Hashable, Sequence

from tfdoctor.findings import Finding
from tfdoctor.runtime import diagnoses
from tfdoctor.runtime.diagnoses import Diagnosis
from tfdoctor.runtime.graphs import graph
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.recording.records import Failure, SessionRecord
from tfdoctor.runtime.reporting import advice_on_errors
from tfdoctor.runtime.reporting.suppression import Suppression
from tfdoctor.runtime.user_code import stack

STALL_TIMEOUT_S = 30.0


class Monitor:
    """There is one, because the patches that feed it are the whole process's."""

    def __init__(self) -> None:
        self.open_blocks = 0  # while above 0, every session and archive is watched
        self.end_program: Callable[[], None] | None = None  # set by `tfdoctor run`
        self.has_reporter = False  # a notebook or pytest
        self.suppression = Suppression()
        self.stall_timeout_s = STALL_TIMEOUT_S
        self.ends_hangs = False  # the wrapper was asked to; `tfdoctor run` always does
        self.pid = os.getpid()
        # With the owner of each C graph. Were the collector to take that along with a session, a
        # postponed record would be left with a graph that has been deleted.
        self._records: weakref.WeakKeyDictionary[SessionRecord, object] = (
            weakref.WeakKeyDictionary()
        )
        self._settled: dict[Hashable, Diagnosis] = {}
        self._postponed: deque[SessionRecord] = deque()  # released, but not yet examined
        self._told: set[Hashable] = set()
        self._lock = threading.RLock()  # reentrant: a session may be collected at any point
        self._announcing = threading.RLock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew_lock)

    @property
    def is_reported_later(self) -> bool:
        """Whether `tfdoctor run`, a notebook or pytest reports, so exceptions stay as they are."""
        return self.end_program is not None or self.has_reporter

    @property
    def is_watching(self) -> bool:
        return bool(self.open_blocks or self.records())

    def records(self) -> list[SessionRecord]:
        with self._lock:
            return list(self._records)

    def add(self, record: SessionRecord) -> None:
        with self._lock:
            self._records[record] = graph.c_owner(record.graph)

    def open_block(self) -> None:
        with self._lock:
            self.open_blocks += 1

    def close_block(self) -> None:
        with self._lock:
            self.open_blocks -= 1
        if not self.open_blocks:
            for record in self.records():
                if not record.is_pinned:
                    self.release(record)

    def release(self, record: SessionRecord) -> list[Diagnosis]:
        """Stops watching a session, and keeps only what was found in it."""
        record.is_watched = False
        record.lanes.attend_to_all()
        found = []
        if stack.is_unfit_to_examine():
            self._postponed.append(record)
        else:
            found = self.settle(record)
        with self._lock:
            self._records.pop(record, None)
        return found

    def settle(self, subject: object) -> list[Diagnosis]:
        """Examines something that won't change any more."""
        found = diagnoses.examine(subject)
        with self._lock:
            for diagnosis in found:
                # The latest replaces its like, so a fault in a loop takes no more memory.
                earlier = self._settled.get(diagnosis.cause)
                if earlier is None or diagnosis.stands or not earlier.stands:
                    self._settled[diagnosis.cause] = diagnosis
        return found

    def standing(self, since: int = 0) -> list[Diagnosis]:
        return diagnoses.fold(each for each in self.unfolded() if each.tick >= since)

    def unfolded(self) -> list[Diagnosis]:
        """All that stand and aren't suppressed."""
        with contextlib.suppress(IndexError):
            while True:
                self.settle(self._postponed.popleft())
        found = [each for record in self.records() for each in diagnoses.examine(record)]
        with self._lock:
            found.extend(self._settled.values())
        return self.suppression.sift(each for each in found if each.stands)

    def advise(self, error: BaseException, subject: object | None = None) -> None:
        """Puts the advice for an exception on it, if the exception is all that may be shown."""
        failure = Failure.of(error)
        if failure is None or self.is_reported_later:
            return
        subjects = self.records() if subject is None else [subject]
        examined = (each for one in subjects for each in diagnoses.examine(one))
        found = diagnoses.fold(self.suppression.sift(examined))
        advice_on_errors.attach(error, [each.finding for each in found if failure in each.explains])
        failure.has_advice = bool(advice_on_errors.attached(error))

    def escaped(self, error: BaseException) -> list[Diagnosis]:
        """The exception ended the program, or left a watched block."""
        for failure in Failure.behind(error):
            failure.escaped = True
        found = self.settle(error)
        self.lost(error)
        return found

    @guarded
    def lost(self, error: BaseException, *, ends_thread: bool = False) -> None:
        """The program did not recover from the exception, whether or not it goes on."""
        from tfdoctor.runtime.causes.raised import Raised

        for raised in Raised.behind(error, ends_thread=ends_thread):
            self.settle(raised)

    def announce(self, found: Sequence[Diagnosis], shown: BaseException | None = None) -> None:
        """Prints each finding once, leaving out those that `shown` carries as advice."""
        carried = set(Failure.behind(shown)) if advice_on_errors.attached(shown) else set()
        found = self.suppression.sift(found)
        # Held while printing, or the program could exit as a daemon thread is about to speak.
        with self._announcing:
            new = [each for each in found if each.cause not in self._told]
            self._told.update(each.cause for each in new)
            _print([each.finding for each in new if carried.isdisjoint(each.explains)])

    def _renew_lock(self) -> None:
        self._lock = threading.RLock()
        self._announcing = threading.RLock()


@guarded
def _print(findings: Sequence[Finding]) -> None:
    if findings:
        from tfdoctor.report.terminal import print_findings

        stream = sys.__stderr__ if sys.stderr is None or _is_closed(sys.stderr) else sys.stderr
        if stream is not None:
            print(file=stream)
            print_findings(findings, stream)
            stream.flush()


def _is_closed(stream: object) -> bool:
    return bool(getattr(stream, "closed", False))


monitor = Monitor()
