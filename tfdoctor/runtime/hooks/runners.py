"""Observes queue runners and coordinators."""

from __future__ import annotations

import itertools
import sys
import threading
import weakref
from typing import Any, Iterable

from tfdoctor.runtime.graphs import resources
from tfdoctor.runtime.graphs.graph import Op, op_of
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hooks import Function, patch
from tfdoctor.runtime.hooks.sessions import record_of
from tfdoctor.runtime.hooks.threads import stopping
from tfdoctor.runtime.recording import events, workers
from tfdoctor.runtime.recording.history import tick
from tfdoctor.runtime.recording.records import Failure, Moment, SessionRecord, Start
from tfdoctor.runtime.reporting.monitor import monitor
from tfdoctor.runtime.user_code import handlers, stack


def install() -> None:
    from tensorflow.python.framework.ops import Graph
    from tensorflow.python.training.coordinator import Coordinator
    from tensorflow.python.training.queue_runner_impl import QueueRunner

    patch(QueueRunner, "create_threads", _create_threads)
    patch(QueueRunner, "_run", _run)
    patch(Graph, "get_collection", _get_collection)
    patch(Coordinator, "request_stop", _request_stop)
    patch(Coordinator, "join", _join)
    events.closing.subscribe(_closing)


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
    session._tfdoctor.state(workers.Threads).unstarted[runner] = stack.current()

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
    enqueue_ops = tuple(map(op_of, runner.enqueue_ops))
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
    def _run(runner: Any, sess: Any, enqueue_op: Any, coord: Any = None) -> Any:
        record = record_of(sess)
        if record is None:
            return original(runner, sess, enqueue_op, coord)
        thread, threads = threading.get_ident(), record.state(workers.Threads)
        threads.coordinators[thread] = coord
        record.runner_threads[thread] = op_of(enqueue_op)
        try:
            return original(runner, sess, enqueue_op, coord)
        finally:
            del record.runner_threads[thread], threads.coordinators[thread]

    return _run


def _get_collection(original: Function) -> Function:
    """`start_queue_runners` has too many names to patch, and with no runner it does only this."""

    def get_collection(owner: Any, name: Any, scope: Any = None) -> Any:
        if isinstance(name, str) and name == "queue_runners":
            _collecting(owner)
        return original(owner, name, scope)

    return get_collection


@guarded
def _collecting(owner: Any) -> None:
    for frame in itertools.islice(stack.frames(sys._getframe()), 8):
        if frame.f_code.co_name == "start_queue_runners" and frame.f_locals.get("start"):
            record = record_of(frame.f_locals.get("sess"))
            if record is not None:
                record.state(workers.Threads).start_calls.append((owner.version, stack.current()))
            return


def _closing(session: Any, record: SessionRecord) -> None:
    """Notes runners that nobody has told to stop, unless an error is what closes the session."""
    threads = record.state(workers.Threads)
    threads.is_orderly_close = sys.exc_info()[1] is None and not record.runner_failures
    if not threads.is_orderly_close:
        return
    if any("OutOfRangeError" in failure.classes for failure in record.failures.copy()):
        return  # the input has ended, and its threads are on their way out
    for thread, enqueue in record.runner_threads.copy().items():
        coord = threads.coordinators.get(thread)
        if thread in threads.coordinators and not (coord and coord.should_stop()):
            for runner, start in record.starts.copy().items():
                ends = [op for op in (runner.close_op, runner.cancel_op) if op is not None]
                if enqueue in start.enqueue_ops and not record.attempted.first_run_of(ends):
                    threads.left_running = Moment(start.tick, start.stack)


def _request_stop(original: Function) -> Function:
    def request_stop(coord: Any, ex: Any = None) -> Any:
        error = ex[1] if isinstance(ex, tuple) else ex
        stopping(coord, error if isinstance(error, BaseException) else None)
        if ex is not None:
            _handed_over(coord, error)
        return original(coord, ex)

    return request_stop


@guarded
def _handed_over(coord: Any, given: Any) -> None:
    """A program that gives an error to its coordinator is giving up, not recovering."""
    error = given if isinstance(given, BaseException) else sys.exc_info()[1]
    if coord._filter_exception(error) is not None:  # the end of input is a clean stop
        for failure in Failure.behind(error):
            failure.escaped = True
        if error is not None and threading.current_thread() is threading.main_thread():
            monitor.lost(error)


def _join(original: Function) -> Function:
    def join(*args: Any, **kwargs: Any) -> Any:
        try:
            return original(*args, **kwargs)
        except Exception as error:
            _raised_by_join(error)
            raise

    return join


@guarded
def _raised_by_join(error: Exception) -> None:
    for failure in Failure.behind(error):
        failure.joined_at = stack.current()
    for worker in workers.failed():
        if worker.failure and worker.failure is Failure.of(error):
            handler = handlers.handler_for(stack.current(), worker.failure.classes)
            worker.is_recovered = handler is handlers.Handler.SPECIFIC
    monitor.advise(error)
