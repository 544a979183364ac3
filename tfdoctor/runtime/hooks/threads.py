"""Observes the program's own threads, any of which may turn out to feed a queue."""

from __future__ import annotations

import functools
import sys
import threading
from typing import Any

from tfdoctor.runtime import import_hook
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hooks import Function, patch
from tfdoctor.runtime.recording import events, workers
from tfdoctor.runtime.recording.lanes import Call, roots_of
from tfdoctor.runtime.recording.records import Failure, SessionRecord
from tfdoctor.runtime.recording.workers import Worker
from tfdoctor.runtime.reporting.monitor import monitor
from tfdoctor.runtime.user_code import handlers, stack, tracebacks
from tfdoctor.runtime.user_code.stack import Stack

_POOLS = "concurrent.futures.thread"
_ROOTS_KEPT = 64


def install() -> None:
    patch(threading.Thread, "start", _start)
    import_hook.after_import(_POOLS, _install_in_pools)
    events.unfamiliar_run.subscribe(_note_roots)


@guarded
def _install_in_pools() -> None:
    patch(sys.modules[_POOLS]._WorkItem, "__init__", _submit)


@guarded
def stopping(coord: Any, given: BaseException | None) -> None:
    """The calling thread asks its coordinator to stop, perhaps because of an error."""
    worker = workers.alive.get(threading.get_ident())
    if worker is None or coord.should_stop():
        return
    worker.stopped_coordinator = True
    error = given or sys.exc_info()[1]
    if not isinstance(error, Exception) or coord._filter_exception(error) is None:
        return
    handler = handlers.handler_of(error)
    if given or handler is handlers.Handler.CATCH_ALL:
        _failed(worker, error)


def _note_roots(record: SessionRecord, call: Call) -> None:
    thread = threading.get_ident()
    worker = workers.alive.get(thread)
    if worker is None or thread in record.runner_threads:
        return
    roots = worker.ran.setdefault(record, set())
    if len(roots) < _ROOTS_KEPT:
        roots.update(roots_of(call))


def _start(original: Function) -> Function:
    def start(thread: Any) -> None:
        _follow(thread)
        original(thread)

    return start


@guarded
def _follow(thread: Any) -> None:
    code = getattr(thread, "_target", None) or thread.run
    package = (getattr(code, "__module__", None) or "").partition(".")[0]
    is_plumbing = package.startswith("tensorflow") or package in ("concurrent", "multiprocessing")
    if is_plumbing or thread.ident is not None or "run" in vars(thread) or not monitor.is_watching:
        return
    run, started = thread.run, stack.current()

    def run_once() -> None:
        del thread.run  # it would keep the thread, and its arguments, in a cycle
        try:
            _work(started, run)
        except Exception as error:
            monitor.lost(error, ends_thread=True)
            raise

    thread.run = run_once


def _submit(original: Function) -> Function:
    """A pool keeps a task's error in its future, which few programs ever read."""

    def __init__(item: Any, *args: Any, **kwargs: Any) -> None:
        original(item, *args, **kwargs)
        if hasattr(item, "fn") and monitor.is_watching:
            item.fn = functools.partial(_work, stack.current(), item.fn)

    return __init__


def _work(*args: Any, **kwargs: Any) -> Any:
    """Takes the start and the function by position, as any keyword may be the function's own."""
    started: Stack = args[0]
    thread = threading.get_ident()
    worker = workers.alive[thread] = Worker(started)
    _attend()
    try:
        return args[1](*args[2:], **kwargs)
    except Exception as error:
        _failed(worker, error)
        raise
    finally:
        workers.retire(worker)
        workers.alive.pop(thread, None)


@guarded
def _attend() -> None:
    """What a pool's thread ran for an earlier task is new for this one."""
    for record in monitor.records():
        record.lanes.attend_to_this_thread()


@guarded
def _failed(worker: Worker, error: BaseException) -> None:
    if worker.failure is not None:
        return
    worker.raised_at = tracebacks.of_error(error)
    worker.failure = Failure.of(error) or Failure(error)
    for record in list(worker.ran):
        if not record.is_watched:  # it was closed, and nothing else will look at it again
            monitor.settle(record)
