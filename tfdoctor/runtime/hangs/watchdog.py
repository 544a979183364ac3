"""Notices calls that don't return. It samples them, so the hot path reads no clock."""

from __future__ import annotations

import _thread
import os
import signal
import sys
import threading
import time
from typing import TYPE_CHECKING, Callable, Hashable, NoReturn, Sequence, TextIO

from tfdoctor.runtime import diagnoses
from tfdoctor.runtime.diagnoses import Diagnosis
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hangs import hope, stalls
from tfdoctor.runtime.hangs.stalls import Join, Lasting, Scene, Stall, Wait
from tfdoctor.runtime.hangs.unblocking import unblock
from tfdoctor.runtime.recording import workers
from tfdoctor.runtime.recording.records import Blocked
from tfdoctor.runtime.reporting.monitor import monitor
from tfdoctor.runtime.user_code import handlers, locations

if TYPE_CHECKING:
    from tfdoctor.findings import Finding
    from tfdoctor.runtime.hangs.interrupts import Interrupts

_INTERVAL_S = 0.2
_FIRST_LOOK = 2  # samples that a wait must outlast
_EAGER_LOOKS = 8  # past this age, only one sample in `_LATER_LOOKS` gets a look
_LATER_LOOKS = 3
_CONFIRMATIONS = 3  # looks in a row that must find no hope
_IDLE_SHARE = 0.03  # of one core


class _Watchdog:
    def __init__(self) -> None:
        self._interrupts: Interrupts | None = None
        self.end_interrupted: Callable[[], NoReturn] | None = None  # set by `tfdoctor run`
        # Reports a certain hang in the monitor's place, and says whether it freed the wait.
        self.on_hang: Callable[[Sequence[Diagnosis]], bool] | None = None
        self.stream: TextIO | None = None  # in place of `sys.stderr`
        self._is_started = False
        self._calls: dict[int, Lasting] = {}  # by thread
        self._joining = 0  # samples for which the main thread has been in a join
        self._cpu_s = 0.0
        self._hopeless_looks = 0
        self._is_concluded = False  # this hang has been reported
        self._presses = 0  # of Ctrl-C, during the main thread's present call
        self._has_asked_again = False
        self._told: set[Hashable] = set()

    def start(self) -> None:
        if not self._is_started:
            self._is_started = True
            # Not a `threading.Thread`: programs count and join all of those.
            _thread.start_new_thread(self._loop, ())

    @guarded
    def hear_interrupts(self) -> None:
        """A Ctrl-C in a certain hang then frees the wait, if `on_hang` didn't."""
        from tfdoctor.runtime.hangs.interrupts import Interrupts

        self._interrupts = self._interrupts or Interrupts()
        self._interrupts.listen()

    @property
    def frees_on_interrupt(self) -> bool:
        """Whether the main thread is in a call, where Ctrl-C would otherwise do nothing."""
        is_heard = self._interrupts is not None and self._interrupts.is_listening
        return is_heard and threading.main_thread().ident in self._calls

    def ignore_interrupts(self) -> None:
        if self._interrupts is not None:
            self._interrupts.stop()

    def _notify(self, finding: Finding) -> None:
        """Says once what the program is waiting for. That is no finding, since it may recover."""
        from tfdoctor.report.terminal import print_findings

        key = finding.rule, finding.location or finding.message
        if key not in self._told and not monitor.suppression.hides(finding):
            self._told.add(key)
            _say("still waiting; this is no finding if the program goes on")
            print_findings([finding], self.stream or sys.stderr)

    def forget_waits(self) -> None:
        """So that a wait at the same line is described again."""
        self._told.clear()

    def _loop(self) -> None:
        while True:
            time.sleep(_INTERVAL_S)
            self._sample()

    @guarded
    def _sample(self) -> None:
        presses = self._interrupts.count() if self._interrupts else 0
        cpu_s = time.process_time() - time.thread_time()
        is_idle = cpu_s - self._cpu_s < _IDLE_SHARE * _INTERVAL_S
        self._cpu_s = cpu_s
        self._age_calls()
        main = threading.main_thread().ident or 0
        frame = sys._current_frames().get(main)
        is_joining = frame and hope.waits_for_threads(frame)
        self._joining = self._joining + 1 if is_joining else 0
        del frame

        # A press that came before the call began has been handled by Python.
        if main in self._calls and self._calls[main].seconds:
            self._presses += presses
        else:
            self._presses, self._has_asked_again = 0, False

        lasting = {t: each for t, each in self._calls.items() if _age(each) >= _FIRST_LOOK}
        own = [_age(each) for t, each in lasting.items() if t not in each.record.runner_threads]
        age = max(own, default=self._joining)
        if age < _FIRST_LOOK:
            # Runners rest on full queues all the time: alone, they are worth a look only if the
            # main thread waits for something as well.
            if lasting and is_idle and not hope.may_act(main, sys._current_frames()[main]):
                age = _FIRST_LOOK
            else:
                self._hopeless_looks, self._is_concluded = 0, False
                return
        is_due = age <= _EAGER_LOOKS or age % _LATER_LOOKS == 0 or self._hopeless_looks
        if self._presses and self._is_concluded and self.on_hang is not None:
            self._presses = 0
            unblock()
        elif self._presses or (is_due and not self._is_concluded):
            self._look(Scene(lasting, is_idle=is_idle), age * _INTERVAL_S, is_idle)

    def _age_calls(self) -> None:
        before, self._calls = self._calls, {}
        for record in monitor.records():
            for thread, call in record.lanes.calls().items():
                seen = before.get(thread)
                if seen is not None and seen.call is call:
                    self._calls[thread] = seen._replace(seconds=seen.seconds + _INTERVAL_S)
                else:
                    self._calls[thread] = Lasting(record, call, 0.0, record.lanes.begun())

    def _look(self, scene: Scene, seconds: float, is_idle: bool) -> None:
        stall = next(iter(scene.stalls()), None)
        join = scene.join()
        is_hopeless = stall.is_hopeless if stall else bool(join) and scene.is_deadlocked()
        self._hopeless_looks = self._hopeless_looks + 1 if is_hopeless else 0
        if self._hopeless_looks >= _CONFIRMATIONS:
            self._conclude(stall, join)
        elif self._presses and self.end_interrupted is not None:
            self._interrupt(scene, stall, is_idle)
        elif not is_hopeless and seconds >= monitor.stall_timeout_s:
            # A join in a busy process is most often a wait for the training thread.
            self._tell_of_wait(scene, stall, join if is_idle else None)

    def _conclude(self, stall: Stall | None, join: Join | None) -> None:
        self._is_concluded, self._hopeless_looks = True, 0
        causes = _explain(stall, join)
        if not causes:
            return
        if not monitor.suppression.sift(causes):  # the user may know of a hope that we can't see
            rule = causes[0].finding.rule
            if rule not in self._told:
                self._told.add(rule)
                _say(f"this wait looks endless, but `{rule}` is ignored, so it is left alone")
            return
        monitor.settle(stalls.Verdict(causes))
        if monitor.end_program is not None:
            monitor.end_program()
        if self.on_hang is not None:
            self._is_concluded = not self.on_hang(causes)
            return
        monitor.announce(causes)
        if monitor.ends_hangs:
            guarded(sys.stdout.flush)()
            os._exit(1)

    def _tell_of_wait(self, scene: Scene, stall: Stall | None, join: Join | None) -> None:
        from tfdoctor.findings.advice.input_threads import still_waiting

        found = _explain(stall, None) if _follows_failure(stall) else []
        if stall:
            stall.record.blocked = None
        for each in found:
            self._notify(each.finding)
        if found:
            return
        subjects = [
            (wait.stack, queues, wait.seconds)
            for wait in scene.waits()
            for queues in [_queue_names(wait)]
            if queues and wait.seconds >= monitor.stall_timeout_s
        ]
        if join and not subjects:
            subjects.append((join.stack, "", self._joining * _INTERVAL_S))
        for waits_at, queues, seconds in subjects:
            if waits_at not in self._told:
                self._told.add(waits_at)
                busy = [locations.locate(each) for each in scene.busy_threads()]
                _say(still_waiting(locations.locate(waits_at), queues, seconds, busy))

    def _interrupt(self, scene: Scene, stall: Stall | None, is_idle: bool) -> None:
        """A call that is only slow gets to return, so that the program can clean up."""
        main = threading.main_thread().ident
        wait = next((each for each in scene.waits() if each.thread == main), None)
        if wait is None or self.end_interrupted is None:
            return
        is_blocked = bool(stall and stall.stack) or (is_idle and not scene.runs_python())
        if self._presses > 1 or (is_blocked and not _handles_interrupt(wait)):
            if _follows_failure(stall):
                monitor.settle(stalls.Verdict(_explain(stall, None)))
            queues = _queue_names(wait)
            needs = f", which takes from {queues}" if queues else ""
            _say(f"KeyboardInterrupt in the run at {locations.locate(wait.stack)}{needs}")
            self.end_interrupted()
        if not self._has_asked_again:
            self._has_asked_again = True
            _say("the program gets this Ctrl-C when its run returns; press again to end it now")


def _age(call: Lasting) -> int:
    return round(call.seconds / _INTERVAL_S)


def _follows_failure(stall: Stall | None) -> bool:
    return bool(stall and (stall.record.runner_failures or workers.failed()))


def _queue_names(wait: Wait) -> str:
    return ", ".join(f"`{queue.name}`" for queue in stalls.awaited_by(wait.record, wait.call))


def _explain(stall: Stall | None, join: Join | None) -> list[Diagnosis]:
    """A known cause if there is one, or else the bare fact that nothing fills or stops."""
    from tfdoctor.findings import ERROR

    found: list[Diagnosis] = []
    if stall is not None:
        record = stall.record
        record.blocked = Blocked(stall.queue.name, stall.stack)
        found = [*diagnoses.examine(record), *diagnoses.examine(stall)]
    found = [each for each in found if each.stands]
    if not any(each.finding.severity == ERROR for each in found):
        is_own = stall is not None and (bool(stall.stack) or join is None)
        found += diagnoses.examine(stalls.Unexplained(stall) if stall and is_own else join)
    return diagnoses.fold(found)


def _handles_interrupt(wait: Wait) -> bool:
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return True
    return handlers.handler_for(wait.stack, ["KeyboardInterrupt"]) is not handlers.Handler.NONE


def _say(text: str) -> None:
    from tfdoctor.report.text import printable

    print(f"\ntfdoctor: {printable(text)}", file=watchdog.stream or sys.stderr, flush=True)


watchdog = _Watchdog()
