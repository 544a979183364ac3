"""Observes queue runners and coordinators."""

from __future__ import annotations

import sys
import threading
import weakref
from typing import Any, Iterable

from tfdoctor.runtime import resources, stack
from tfdoctor.runtime.graph import Op
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.history import tick
from tfdoctor.runtime.hooks import Function, patch
from tfdoctor.runtime.hooks.sessions import record_of
from tfdoctor.runtime.monitor import monitor
from tfdoctor.runtime.records import Failure, SessionRecord, Start


def install() -> None:
    from tensorflow.python.training.coordinator import Coordinator
    from tensorflow.python.training.queue_runner_impl import QueueRunner

    patch(QueueRunner, "create_threads", _create_threads)
    patch(QueueRunner, "_run", _run)
    patch(Coordinator, "request_stop", _request_stop)
    patch(Coordinator, "join", _join)


def _create_threads(original: Function) -> Function:
    def create_threads(
        runner: Any, sess: Any, coord: Any = None, daemon: bool = False, start: bool = False
    ) -> Any:
        if start:
            _starting(runner, sess, coord is not None)
        threads = original(runner, sess, coord=coord, daemon=daemon, start=start)
        if not start and record_of(sess):
            _await_start(threads, runner, sess, coord is not None)
        return threads

    return create_threads


@guarded
def _await_start(threads: list[Any], runner: Any, session: Any, has_coordinator: bool) -> None:
    """The program starts these itself, and that is the moment which counts."""
    session_ref = weakref.ref(session)

    def follow(thread_ref: weakref.ref[Any]) -> Function:  # weak, so as to make no cycle
        def start() -> None:
            _starting(runner, session_ref(), has_coordinator)
            thread: Any = thread_ref()
            type(thread).start(thread)

        return start

    for thread in threads[: len(runner.enqueue_ops)]:
        thread.start = follow(weakref.ref(thread))


@guarded
def _starting(runner: Any, session: Any, has_coordinator: bool) -> None:
    record = record_of(session)
    if record is None or runner in record.starts:
        return
    enqueue_ops = tuple(getattr(op, "op", op) for op in runner.enqueue_ops)
    unset: frozenset[Op] = frozenset()
    if not record.knows_all_runs and not record.is_remote:
        unset = frozenset(_probe(record, session, enqueue_ops))
    record.starts[runner] = Start(tick(), enqueue_ops, stack.current(), has_coordinator, unset)


def _probe(record: SessionRecord, session: Any, enqueue_ops: Iterable[Op]) -> Iterable[Op]:
    """Which of the variables that they read are unset, in a session that ran unobserved."""
    from tensorflow.python.framework.errors import FailedPreconditionError

    for variable in {resource for resource, _ in resources.reads(enqueue_ops)}:
        probe = resources.existing_probe(variable)
        if probe is None or record.attempted.first_run_of(resources.possible_writers(variable)):
            continue
        session._extend_graph()
        try:  # below the patches, and below any wrapper that counts runs
            if probe.type == "Identity":
                session._call_tf_sessionrun(None, {}, [], [probe._c_op], None)
                continue
            wanted = [probe.outputs[0]._as_tf_output()]
            if not session._call_tf_sessionrun(None, {}, wanted, [], None)[0]:
                yield variable
        except FailedPreconditionError:
            yield variable


def _run(original: Function) -> Function:
    def _run(runner: Any, sess: Any, enqueue_op: Any, *args: Any, **kwargs: Any) -> Any:
        record = record_of(sess)
        threads = {} if record is None else record.runner_threads
        threads[threading.get_ident()] = getattr(enqueue_op, "op", enqueue_op)
        try:
            return original(runner, sess, enqueue_op, *args, **kwargs)
        finally:
            del threads[threading.get_ident()]

    return _run


def _request_stop(original: Function) -> Function:
    def request_stop(coord: Any, ex: Any = None) -> Any:
        if ex is not None:
            _handed_over(ex)
        return original(coord, ex)

    return request_stop


@guarded
def _handed_over(ex: Any) -> None:
    """A program that gives an error to its coordinator is giving up, not recovering."""
    error = ex[1] if isinstance(ex, tuple) else ex
    for failure in Failure.behind(error if isinstance(error, BaseException) else sys.exc_info()[1]):
        failure.escaped = True


def _join(original: Function) -> Function:
    def join(*args: Any, **kwargs: Any) -> Any:
        try:
            return original(*args, **kwargs)
        except Exception as error:
            guarded(monitor.advise)(error)
            raise

    return join
