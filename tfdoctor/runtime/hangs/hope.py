"""Whether a thread, or the process as a whole, can still do anything of its own accord."""

from __future__ import annotations

import glob
import os
import signal
import sys
import threading
from types import FrameType
from typing import Any

from tfdoctor.runtime.recording import workers
from tfdoctor.runtime.user_code import stack

# The threads of `multiprocessing` and `concurrent.futures` pools that wait for results,
# each with the local that holds the unfinished work.
_COLLECTORS = {
    ("pool.py", "_handle_results"): "cache",
    ("process.py", "_queue_management_worker"): "pending_work_items",
    ("process.py", "wait_result_broken_or_wakeup"): "self",
}
_POOL_AT_REST = {("thread.py", "_worker"), ("pool.py", "worker"), ("pool.py", "_handle_tasks")}
# Their threads serve a kernel or a test runner, and never the program in it.
_HOSTS = {"IPython", "ipykernel", "debugpy", "execnet", "pytest_timeout"}


def thread_frames() -> dict[int, FrameType]:
    """The innermost frame of every thread but the caller's."""
    frames = sys._current_frames()
    del frames[threading.get_ident()]
    return frames


def places(frame: FrameType) -> list[tuple[str, str]]:
    """File and function, innermost first."""
    return [
        (os.path.basename(each.f_code.co_filename), each.f_code.co_name)
        for each in stack.frames(frame)
    ]


def may_act(thread: int, frame: FrameType) -> bool:
    """For a thread outside any run: False only if it waits for others to act first."""
    if thread == threading.main_thread().ident and _expects_signal():
        return True
    if serves_host(thread, frame):
        return False
    calls = places(frame)
    coordinator = joined_coordinator(frame)
    if coordinator is not None:  # after a stop, it gives up when its grace period ends
        return bool(coordinator.should_stop())
    if is_joining(frame) or calls[0] in _POOL_AT_REST:
        return False
    if polls_for_pool(frame):
        return _has_unfinished_work(frame)
    if calls[0] != ("threading.py", "wait"):
        return True
    if frame.f_locals["timeout"] is None:
        return False
    # A library's thread that wakes only to flush or to redraw, as tqdm's does.
    worker = workers.alive.get(thread)
    return _runs_own_code(frame) or bool(worker and worker.ran) or _will_call_back(thread)


def joined_coordinator(frame: FrameType) -> Any:
    return _coordinator_in(frame, "join")


def awaited_coordinator(frame: FrameType) -> Any:
    """The one that the thread joins, or waits to see stopped."""
    return _coordinator_in(frame, "join", "wait_for_stop")


def _coordinator_in(frame: FrameType, *methods: str) -> Any:
    for each, (file, function) in zip(stack.frames(frame), places(frame)):
        if file == "coordinator.py" and function in methods:
            return each.f_locals["self"]
    return None


def waits_for_threads(frame: FrameType) -> bool:
    return is_joining(frame) or joined_coordinator(frame) is not None


def joined_threads(frame: FrameType) -> set[int]:
    for each, place in zip(stack.frames(frame), places(frame)):
        if place == ("coordinator.py", "join"):
            return {thread.ident for thread in each.f_locals["threads"] or ()}
        if place == ("threading.py", "join"):
            return {each.f_locals["self"].ident}
    return set()


def serves_host(thread: int, frame: FrameType) -> bool:
    if thread == threading.main_thread().ident:
        return False
    modules = (each.f_globals.get("__name__") or "" for each in stack.frames(frame))
    packages = {name.partition(".")[0] for name in modules}
    return not _HOSTS.isdisjoint(packages) and not _runs_own_code(frame)


def polls_for_others(thread: int, frame: FrameType) -> bool:
    """Whether it waits outside the process, on behalf of a pool or of the host."""
    is_on_lock = places(frame)[0][0] == "threading.py"
    return polls_for_pool(frame) or (serves_host(thread, frame) and not is_on_lock)


def is_joining(frame: FrameType) -> bool:
    """Whether it waits for other threads to end, with no time limit."""
    calls = places(frame)
    if calls[0] == ("threading.py", "_shutdown"):
        return True
    if calls[:2] == [("threading.py", "_wait_for_tstate_lock"), ("threading.py", "join")]:
        return bool(frame.f_locals["timeout"] == -1)
    return calls[0] == ("threading.py", "join") and frame.f_locals["timeout"] is None  # Python 3.13


def polls_for_pool(frame: FrameType) -> bool:
    calls = places(frame)
    return ("pool.py", "_handle_workers") in calls or not _COLLECTORS.keys().isdisjoint(calls)


def waits_outside(excused: int) -> bool | None:
    """Whether the kernel shows more than `excused` other threads doing anything but wait on a lock.

    A read from a slow disk, a pipe or a network shows here. None where the kernel doesn't tell.
    """
    channels = []
    for task in glob.glob("/proc/self/task/*"):
        try:
            with open(f"{task}/comm", "rb") as name, open(f"{task}/wchan") as channel:
                if not name.read().startswith(b"ZMQbg"):  # a Jupyter kernel's transport
                    channels.append(channel.read())
        except OSError:  # the thread has just ended
            return True
    on_locks = sum("futex" in channel for channel in channels)
    return len(channels) - on_locks > excused + 1 if on_locks else None


def _has_unfinished_work(frame: FrameType) -> bool:
    for each, place in zip(stack.frames(frame), places(frame)):
        if place in _COLLECTORS:
            work = each.f_locals[_COLLECTORS[place]]
            return bool(getattr(work, "pending_work_items", work))
    return False


def _expects_signal() -> bool:
    """Whether the program has a handler of its own, which could end the main thread's wait."""
    handlers = map(signal.getsignal, signal.Signals)
    return any(callable(each) and each is not signal.default_int_handler for each in handlers)


def _will_call_back(ident: int) -> bool:
    """Whether a waiting thread is a timer or a looper, which runs a function when it wakes."""
    thread = next((each for each in threading.enumerate() if each.ident == ident), None)
    is_looper = hasattr(thread, "run_loop") and getattr(thread, "_target", None) is not None
    return is_looper or isinstance(thread, threading.Timer)


def _runs_own_code(frame: FrameType) -> bool:
    return any(stack.is_users(site.path) for site in stack.of_frame(frame))
