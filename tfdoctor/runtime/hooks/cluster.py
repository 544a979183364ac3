"""Speaks of waits for other tasks of a cluster. Those may yet start, so it only speaks."""

from __future__ import annotations

import _thread
import sys
import threading
from typing import Any, Callable

from tfdoctor.findings import first_few
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hooks import Function, patch
from tfdoctor.runtime.recording import events
from tfdoctor.runtime.recording.records import SessionRecord
from tfdoctor.runtime.reporting.monitor import monitor
from tfdoctor.runtime.user_code import stack

_RECHECK_S = 0.5
_NAMES_SHOWN = 5

_addresses: dict[str, str] = {}  # of the tasks in the clusters of this process's servers
_own_tasks: set[str] = set()


class _Vigil:
    """Past the stall timeout, prints what `describe` returns, as soon as it returns anything."""

    def __init__(self, describe: Callable[[], str | None]) -> None:
        self._describe = describe
        self._stack = stack.current()
        self._ended = threading.Event()
        # Not a `threading.Thread`: programs count and join all of those.
        _thread.start_new_thread(self._keep, ())

    def end(self) -> None:
        self._ended.set()

    @guarded
    def _keep(self) -> None:
        timeout = monitor.stall_timeout_s
        while not self._ended.wait(timeout):
            awaited = self._describe()
            if awaited:
                from tfdoctor.runtime.reporting import notices
                from tfdoctor.runtime.user_code import locations

                place = locations.locate(self._stack) or "the program"
                notices.say(f"{place} is still waiting for {awaited}")
                return
            timeout = _RECHECK_S


class _Thread(threading.local):
    run: _Vigil | None = None
    unready: list[str] | None = None  # why the model wasn't ready, at the last look


_this_thread = _Thread()


def install() -> None:
    from tensorflow.python.training.server_lib import Server
    from tensorflow.python.training.session_manager import SessionManager

    events.first_run.subscribe(_run_begins)
    events.first_success.subscribe(_run_ends)
    events.failed.subscribe(_run_ends)
    patch(Server, "__init__", _init)
    patch(SessionManager, "wait_for_session", _wait_for_session)
    patch(SessionManager, "_model_ready", _readiness)
    patch(SessionManager, "_model_ready_for_local_init", _readiness)


def _init(original: Function) -> Function:
    def __init__(server: Any, *args: Any, **kwargs: Any) -> None:
        original(server, *args, **kwargs)
        _note_cluster(server)

    return __init__


@guarded
def _note_cluster(server: Any) -> None:
    spec = server.server_def
    _own_tasks.add(f"/job:{spec.job_name}/task:{spec.task_index}")
    for job in spec.cluster.job:
        _addresses.update({f"/job:{job.name}/task:{n}": at for n, at in job.tasks.items()})


def _run_begins(session: Any, record: SessionRecord, *_: object) -> None:
    _run_ends()
    if record.is_remote:
        thread, target = threading.get_ident(), record.target
        filters = list(getattr(session._config, "device_filters", ()))
        _this_thread.run = _Vigil(lambda: _absent_tasks(thread, target, filters))


def _run_ends(*_: object) -> None:
    if _this_thread.run is not None:
        _this_thread.run.end()
        _this_thread.run = None


def _absent_tasks(thread: int, target: str, filters: list[str]) -> str | None:
    """A session's first run waits in `_extend_graph` until every task that it sees has answered."""
    frames = stack.frames(sys._current_frames().get(thread))
    if not any(frame.f_code.co_name == "_extend_graph" for frame in frames):
        return None
    others = [
        f"`{task}` at {address}"
        for task, address in sorted(_addresses.items())
        if task not in _own_tasks and (not filters or any(_admits(f, task) for f in filters))
    ]
    if not others:
        return f"the server at `{target}`, or a task of its cluster, to answer: is each running?"
    if len(others) == 1:
        return f"{others[0]} to answer: start that task, or correct its address"
    tasks = first_few(others, _NAMES_SHOWN)
    return f"one or more of {tasks} to answer: start them, or correct their addresses"


def _admits(device_filter: str, task: str) -> bool:
    wanted = [part for part in device_filter.split("/") if part.startswith(("job:", "task:"))]
    return set(wanted) <= set(task.split("/"))


def _wait_for_session(original: Function) -> Function:
    def wait_for_session(*args: Any, **kwargs: Any) -> Any:
        vigil = _await_chief()
        try:
            return original(*args, **kwargs)
        finally:
            _this_thread.unready = None
            if vigil:
                vigil.end()

    return wait_for_session


@guarded
def _await_chief() -> _Vigil | None:
    if not monitor.open_blocks:
        return None
    unready: list[str] = []
    _this_thread.unready = unready

    def describe() -> str | None:
        if not unready:
            return None
        names = [f"`{name}`" for name in unready[0].partition(": ")[2].split(", ")]
        return (
            f"the chief to initialize {first_few(names, _NAMES_SHOWN)}: start the task that has"
            " `is_chief=True`, and see that it builds the same variables"
        )

    return _Vigil(describe)


def _readiness(original: Function) -> Function:
    def check(*args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        if _this_thread.unready is not None and not result[0]:
            _this_thread.unready[:] = [result[1]]
        return result

    return check
