"""`tfdoctor.watch` and `tfdoctor.watching`."""

from __future__ import annotations

import atexit
import functools
import os
import sys
from typing import Any, TypeVar

from tfdoctor.findings import Finding
from tfdoctor.runtime import hooks
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hooks import sessions
from tfdoctor.runtime.recording.history import episode, tick
from tfdoctor.runtime.reporting.monitor import monitor
from tfdoctor.runtime.user_code import spelling, stack

Session = TypeVar("Session")


class HangOptions:
    """They hold for the whole process, which has one watchdog."""

    def __init__(self, end_hangs: bool, stall_timeout: float | None) -> None:
        if stall_timeout is not None and not stall_timeout > 0:
            raise ValueError(f"stall_timeout must be above 0 seconds, not {stall_timeout!r}")
        self._end_hangs = end_hangs
        self._stall_timeout = stall_timeout

    def apply(self) -> None:
        monitor.ends_hangs = monitor.ends_hangs or self._end_hangs
        monitor.stall_timeout_s = self._stall_timeout or monitor.stall_timeout_s


def watch(
    session: Session, *, end_hangs: bool = False, stall_timeout: float | None = None
) -> Session:
    """Watches one session until it closes, and returns the same object.

    Errors get advice attached. Other findings go to stderr on a hang, on close or at exit.
    With `end_hangs`, a hang that nothing can end exits the process with status 1. A wait that
    something might still end is described after `stall_timeout` seconds.
    """
    inner: Any = session
    while not hasattr(inner, "_do_run") and hasattr(inner, "_sess"):  # MonitoredSession, tfdbg
        inner = inner._sess
    if not hasattr(inner, "_do_run"):
        raise TypeError(f"tfdoctor.watch needs an open session, not {type(session).__name__}")
    HangOptions(end_hangs, stall_timeout).apply()
    pin(inner, is_managed=hasattr(session, "should_stop"))
    return session


def watching(*, end_hangs: bool = False, stall_timeout: float | None = None) -> Report:
    """Watches every session and archive that is used, by any thread, during a `with` block.

    The options are those of `watch`, and end with the block.
    """
    return Report(HangOptions(end_hangs, stall_timeout))


class Report:
    """What was found in a `watching` block."""

    def __init__(self, options: HangOptions) -> None:
        self._options = options
        self._since: int | None = None
        self._final: list[Finding] | None = None

    @property
    def findings(self) -> list[Finding]:
        """Cause first. Inside the block, those so far."""
        if self._final is not None or self._since is None:
            return self._final or []
        return [each.finding for each in guarded(monitor.standing)(self._since) or ()]

    def __enter__(self) -> Report:
        prepare()
        self._outer_options = monitor.ends_hangs, monitor.stall_timeout_s
        self._options.apply()
        self._since, self._final = tick(), None
        monitor.open_block()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        monitor.ends_hangs, monitor.stall_timeout_s = self._outer_options
        self._final = self._conclude(error) or []

    @guarded
    def _conclude(self, error: BaseException | None) -> list[Finding]:
        monitor.close_block()
        if error is not None:
            monitor.escaped(error)
        found = monitor.standing(self._since or 0)
        if not monitor.is_reported_later:
            monitor.announce(found, shown=error)
        return [each.finding for each in found]


@guarded
def pin(session: Any, *, is_managed: bool) -> None:
    prepare()
    record = sessions.record_of(session)
    if record is None:
        is_new = spelling.passes_new_session(stack.current())
        record = sessions.adopt(session, is_new=is_new, is_managed=is_managed)
    record.is_pinned = True


@guarded
@functools.lru_cache(maxsize=None)
def prepare() -> None:
    hooks.install_with_tensorflow()
    atexit.register(_report_at_exit)


@guarded
def _report_at_exit() -> None:
    if monitor.is_reported_later or os.getpid() != monitor.pid:
        return
    uncaught = getattr(sys, "last_value", None)
    if uncaught is not None:
        monitor.escaped(uncaught)
    monitor.announce(monitor.standing(episode.start), shown=uncaught)
