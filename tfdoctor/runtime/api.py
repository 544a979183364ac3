"""`tfdoctor.watch` and `tfdoctor.watching`."""

from __future__ import annotations

import atexit
import functools
import os
import sys
from typing import Any, TypeVar

from tfdoctor.findings import Finding
from tfdoctor.runtime import hooks, stack, user_code
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.history import tick
from tfdoctor.runtime.hooks import sessions
from tfdoctor.runtime.monitor import monitor

Session = TypeVar("Session")


def watch(session: Session) -> Session:
    """Watches one session until it closes, and returns the same object.

    Errors get advice attached. Other findings go to stderr on a hang, on close or at exit.
    """
    inner: Any = session
    while not hasattr(inner, "_do_run") and hasattr(inner, "_sess"):  # MonitoredSession, tfdbg
        inner = inner._sess
    if not hasattr(inner, "_do_run"):
        raise TypeError(f"tfdoctor.watch needs an open session, not {type(session).__name__}")
    _pin(inner, is_managed=hasattr(session, "should_stop"))
    return session


def watching() -> Report:
    """Watches every session and archive that is used, by any thread, during a `with` block."""
    return Report()


class Report:
    """What was found in a `watching` block."""

    def __init__(self) -> None:
        self._since: int | None = None
        self._final: list[Finding] | None = None

    @property
    def findings(self) -> list[Finding]:
        """Cause first. Inside the block, those so far."""
        if self._final is not None or self._since is None:
            return self._final or []
        return [each.finding for each in guarded(monitor.standing)(self._since) or ()]

    def __enter__(self) -> Report:
        _prepare()
        self._since, self._final = tick(), None
        monitor.open_block()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._final = self._conclude(error) or []

    @guarded
    def _conclude(self, error: BaseException | None) -> list[Finding]:
        monitor.close_block()
        if error is not None:
            monitor.escaped(error)
        found = monitor.standing(self._since or 0)
        if monitor.end_program is None:
            monitor.announce(found, shown=error)
        return [each.finding for each in found]


@guarded
def _pin(session: Any, *, is_managed: bool) -> None:
    _prepare()
    record = sessions.record_of(session)
    if record is None:
        is_new = user_code.passes_new_session(stack.current())
        record = sessions.adopt(session, is_new=is_new, is_managed=is_managed)
    record.is_pinned = True


@guarded
@functools.lru_cache(maxsize=None)
def _prepare() -> None:
    hooks.install_with_tensorflow()
    atexit.register(_report_at_exit)


@guarded
def _report_at_exit() -> None:
    if monitor.end_program is not None or os.getpid() != monitor.pid:
        return
    uncaught = getattr(sys, "last_value", None)
    if uncaught is not None:
        monitor.escaped(uncaught)
    monitor.announce(monitor.standing(), shown=uncaught)
