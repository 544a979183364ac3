"""Notices calls that don't return. It samples them, so the hot path reads no clock."""

from __future__ import annotations

import _thread
import time
import weakref

from tfdoctor.runtime import diagnoses, stalls
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.monitor import monitor
from tfdoctor.runtime.records import Blocked, Call, SessionRecord

_INTERVAL_S = 0.25
_FIRST_LOOK = 2  # samples that a call must outlast
_PATIENCE = 20  # samples before speaking of a wait that some thread might yet end
_EAGER_LOOKS = 4  # past this age, only one sample in this many gets a look


class _Watchdog:
    def __init__(self) -> None:
        self._is_started = False
        # By thread: the call last seen, and in how many samples before.
        self._seen: weakref.WeakKeyDictionary[SessionRecord, dict[int, tuple[Call, int]]] = (
            weakref.WeakKeyDictionary()
        )

    def start(self) -> None:
        if not self._is_started:
            self._is_started = True
            # Not a `threading.Thread`: programs count and join all of those.
            _thread.start_new_thread(self._loop, ())

    def _loop(self) -> None:
        while True:
            time.sleep(_INTERVAL_S)
            self._sample()

    @guarded
    def _sample(self) -> None:
        for record in monitor.records():
            before = self._seen.get(record, {})
            now = self._seen[record] = {
                thread: (call, before[thread][1] + 1)
                if thread in before and before[thread][0] is call
                else (call, 0)
                for thread, call in record.calls.copy().items()
            }
            lasting = {thread: call for thread, (call, age) in now.items() if age >= _FIRST_LOOK}
            ages = [age for _, age in now.values() if age >= _FIRST_LOOK]
            if any(age <= _EAGER_LOOKS or age % _EAGER_LOOKS == 0 for age in ages):
                self._look(record, lasting, min(ages))

    def _look(self, record: SessionRecord, lasting: dict[int, Call], age: int) -> None:
        stall = stalls.find(record, lasting)
        if stall is None or not (stall.is_hopeless or (stall.stack and age >= _PATIENCE)):
            return
        record.blocked = Blocked(stall.queue.name, stall.stack)
        found = diagnoses.fold([*diagnoses.examine(record), *diagnoses.examine(stall)])
        causes = [each for each in found if each.stands]
        if causes and stall.is_hopeless and monitor.end_program is not None:
            monitor.settle(stall)
            monitor.end_program()
        monitor.announce(causes)


start = _Watchdog().start
