"""Decides whether a call is blocked for certain, and whether anything could still unblock it."""

from __future__ import annotations

import os
import sys
import threading
from types import FrameType
from typing import Any, Iterable, NamedTuple

from tfdoctor.runtime import graph, stack
from tfdoctor.runtime.graph import Op
from tfdoctor.runtime.records import Call, SessionRecord
from tfdoctor.runtime.stack import Stack

# Where a library's thread rests until someone gives it work: file and function.
_IDLE = {("threading.py", "wait"), ("thread.py", "_worker")}
_WALKS_KEPT = 256


class Stall(NamedTuple):
    """A call that waits on a queue which has never held anything, and isn't being filled."""

    record: SessionRecord
    queue: Op
    stack: Stack  # empty if only queue runners wait
    is_hopeless: bool  # no thread, timeout or other process could end the wait


def find(record: SessionRecord, lasting: dict[int, Call]) -> Stall | None:
    """`lasting` holds the calls, by thread, that have been in flight for a while."""
    blocked = _blocked_calls(record, lasting)
    if not blocked:
        return None
    frames = sys._current_frames()
    del frames[threading.get_ident()]
    runners = record.runner_threads.copy()
    waiter = next((thread for thread in blocked if thread not in runners), next(iter(blocked)))
    suppliers = {op for queue in blocked.values() for op in graph.suppliers(queue)}

    def could_help(thread: int) -> bool:
        if thread in blocked:
            return record.has_timeout or _has_timeout(lasting[thread][3], frames[thread])
        if thread in runners:
            return runners[thread] in suppliers
        return _may_act(thread, frames[thread])

    is_hopeless = (
        record.knows_all_runs
        and not any(could_help(thread) for thread in frames)
        # A thread may have filled the queue and ended while this was being worked out.
        and _blocked_calls(record, lasting) == blocked
    )
    waits_at = stack.of_frame(frames[waiter]) if waiter in frames and waiter not in runners else ()
    return Stall(record, blocked[waiter], waits_at, is_hopeless)


def _blocked_calls(record: SessionRecord, lasting: dict[int, Call]) -> dict[int, Op]:
    """Reaching a dequeue proves nothing: the call may hold its batch and be computing."""
    blocked = {}
    for thread, call in lasting.items():
        fetches, targets, feeds, _ = call
        roots = [*map(graph.op_of, fetches), *targets]
        fed = {(key.deref() if hasattr(key, "deref") else key).name for key in feeds or ()}
        for queue in _awaited(record, roots, fed):
            if _is_starved(record, queue, frozenset()) and record.calls.get(thread) is call:
                blocked[thread] = queue
                break
    return blocked


def _awaited(record: SessionRecord, roots: Iterable[Op], fed: Iterable[str]) -> list[Op]:
    """Cached, or every slow step of a healthy job would have its graph walked."""
    key = frozenset(roots), frozenset(fed)
    if key not in record.awaited:
        if len(record.awaited) >= _WALKS_KEPT:
            record.awaited.clear()
        record.awaited[key] = graph.queues_awaited(*key)
    return record.awaited[key]


def _is_starved(record: SessionRecord, queue: Op, asking: frozenset[Op]) -> bool:
    # In this order: a call enters `completed` before its thread leaves `runner_threads`.
    running = set(record.runner_threads.copy().values())
    suppliers = graph.suppliers(queue)
    if record.completed.first_run_of(suppliers):
        return False
    for supplier in suppliers:
        attempt = record.attempted.first_run_of([supplier])
        if attempt is not None and not (attempt.by_runner and supplier in attempt.roots):
            return False  # part of a larger run, which may have got this far
        if supplier in running and not any(
            upstream not in asking and _is_starved(record, upstream, asking | {queue})
            for upstream in _awaited(record, [supplier], ())
        ):
            return False
    return True


def _has_timeout(options: Any, frame: FrameType) -> bool:
    if options is not None and not hasattr(options, "timeout_in_ms"):
        # `run` has serialized them into a C buffer, which isn't safe to read from this thread.
        run = next(each for each in stack.frames(frame) if each.f_code.co_name == "run")
        options = run.f_locals["options"]
    return options is not None and options.timeout_in_ms > 0


def _may_act(thread: int, frame: FrameType) -> bool:
    """False only for a thread that waits, with no time limit, for others to act first."""
    calls = [
        (os.path.basename(each.f_code.co_filename), each.f_code.co_name)
        for each in stack.frames(frame)
    ]
    if calls[0] == ("threading.py", "_shutdown"):
        return False
    if calls[:2] == [("threading.py", "_wait_for_tstate_lock"), ("threading.py", "join")]:
        return bool(frame.f_locals["timeout"] != -1)
    if calls[0] == ("threading.py", "join"):  # Python 3.13
        return frame.f_locals["timeout"] is not None
    if calls[2:4] == [("coordinator.py", "wait_for_stop"), ("coordinator.py", "join")]:
        return False
    return calls[0] not in _IDLE or bool(stack.of_frame(frame)) or _will_call_back(thread)


def _will_call_back(ident: int) -> bool:
    """Whether a waiting thread is a timer or a looper, which runs a function when it wakes."""
    thread = next((each for each in threading.enumerate() if each.ident == ident), None)
    is_looper = hasattr(thread, "run_loop") and getattr(thread, "_target", None) is not None
    return is_looper or isinstance(thread, threading.Timer)
