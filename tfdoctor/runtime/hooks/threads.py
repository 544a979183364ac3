"""Observes the program's own threads, any of which may turn out to feed a queue."""

from __future__ import annotations

import functools
import threading
import traceback
from concurrent.futures import thread as pools
from typing import Any

from tfdoctor.runtime import events, graph, stack, workers
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hooks import Function, patch
from tfdoctor.runtime.monitor import monitor
from tfdoctor.runtime.records import Call, Failure, SessionRecord
from tfdoctor.runtime.stack import Stack
from tfdoctor.runtime.workers import Worker

_ROOTS_KEPT = 64


def install() -> None:
    patch(threading.Thread, "start", _start)
    patch(pools._WorkItem, "__init__", _submit)


@functools.lru_cache(maxsize=None)
def follow_runs() -> None:
    """Only from the first input thread on, so that a program without one pays nothing."""
    events.before_every_run.append(_running)


@guarded
def gave_up(error: BaseException) -> None:
    """The calling thread stops its coordinator with this error."""
    worker = workers.alive.get(threading.get_ident())
    if worker is not None:
        worker.stopped_coordinator = True
        _failed(worker, error)


def _running(session: Any, record: SessionRecord, call: Call) -> None:
    thread = threading.get_ident()
    if thread in record.runner_threads:
        record.state(workers.Threads).enqueues[thread] += 1
    elif thread in workers.alive:
        _note_roots(workers.alive[thread], record, call)


@guarded
def _note_roots(worker: Worker, record: SessionRecord, call: Call) -> None:
    roots = worker.ran.setdefault(record, set())
    if len(roots) < _ROOTS_KEPT:
        roots.update(map(graph.op_of, call[0]), call[1])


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
    if is_plumbing or thread.ident is not None or "run" in vars(thread) or not _is_watching():
        return
    run, started = thread.run, stack.current()

    def run_once() -> None:
        del thread.run  # it would keep the thread, and its arguments, in a cycle
        _work(started, run)

    thread.run = run_once


def _submit(original: Function) -> Function:
    """A pool keeps a task's error in its future, which few programs ever read."""

    def __init__(item: Any, *args: Any, **kwargs: Any) -> None:
        original(item, *args, **kwargs)
        if hasattr(item, "fn") and _is_watching():
            item.fn = functools.partial(_work, stack.current(), item.fn)

    return __init__


def _is_watching() -> bool:
    return bool(monitor.open_blocks or monitor.records())


def _work(*args: Any, **kwargs: Any) -> Any:
    """Takes the start and the function by position, as any keyword may be the function's own."""
    started: Stack = args[0]
    thread = threading.get_ident()
    worker = workers.alive[thread] = Worker(started)
    follow_runs()
    try:
        return args[1](*args[2:], **kwargs)
    except Exception as error:
        _failed(worker, error)
        raise
    finally:
        workers.retire(worker)
        workers.alive.pop(thread, None)


@guarded
def _failed(worker: Worker, error: BaseException) -> None:
    if worker.failure is not None:
        return
    entries = [
        (frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    worker.raised_at = stack._users(reversed(entries))
    worker.failure = Failure.of(error) or Failure(error)
    for record in list(worker.ran):
        if not record.is_watched:  # it was closed, and nothing else will look at it again
            monitor.settle(record)
