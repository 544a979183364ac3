"""Watches a whole program, from before its first import until its last thread ends."""

from __future__ import annotations

import contextlib
import functools
import os
import signal
import sys
import threading
from typing import Callable, NoReturn, Sequence

from tfdoctor.findings import ERROR, Finding
from tfdoctor.runtime import hooks
from tfdoctor.runtime.entries import launch
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hangs.watchdog import watchdog
from tfdoctor.runtime.reporting.monitor import monitor

_exit_now = os._exit


class WatchedProgram:
    def __init__(self, deliver: Callable[[Sequence[Finding]], None]) -> None:
        """`deliver` gets the findings once, however the program ends."""
        self._deliver = deliver
        self._has_error: bool | None = None
        self._concluding = threading.RLock()

    def run(self, target: str, arguments: Sequence[str], *, is_module: bool) -> int:
        monitor.open_block()
        monitor.end_program = lambda: self._end(1, flush=True)
        watchdog.hear_interrupts()
        watchdog.end_interrupted = lambda: self._end(128 + signal.SIGINT, flush=True)
        hooks.install_with_tensorflow()
        # Programs with stuck threads like to leave this way, which skips all that follows.
        os._exit = functools.wraps(_exit_now)(lambda status: self._end(status, flush=False))

        error = launch.execute(target, arguments, is_module=is_module)
        status = launch.report_ending(error)
        was_interrupted = isinstance(error, KeyboardInterrupt)
        if error is not None and status:
            guarded(monitor.escaped)(error)
        del error
        try:
            launch.wind_down()
        finally:
            status = self._conclude(status)
        if was_interrupted and sys.version_info >= (3, 8) and os.name == "posix":
            _flush()
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.kill(os.getpid(), signal.SIGINT)  # as Python does, so that a shell's loop stops
        return status

    def _end(self, status: int, *, flush: bool) -> NoReturn:
        if flush:
            _flush()
        _exit_now(self._conclude(status))

    def _conclude(self, status: int) -> int:
        if os.getpid() != monitor.pid:  # a child that the program forked
            return status
        with self._concluding:
            if self._has_error is None:
                found = guarded(monitor.standing)() or []
                self._has_error = any(each.finding.severity == ERROR for each in found)
                if found:
                    _flush()
                monitor.announce(found)
                guarded(self._deliver)([each.finding for each in found])
        return status or int(self._has_error)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()
