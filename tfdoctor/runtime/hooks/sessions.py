"""Observes sessions: their birth, every way to run them, and their end."""

from __future__ import annotations

import os
import sys
import weakref
from threading import get_ident
from types import SimpleNamespace
from typing import Any, Callable, Sequence

from tfdoctor.runtime import diagnoses
from tfdoctor.runtime.graphs import graph
from tfdoctor.runtime.graphs.graph import Op
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hangs.watchdog import watchdog
from tfdoctor.runtime.hooks import Function, patch
from tfdoctor.runtime.recording import events
from tfdoctor.runtime.recording.events import after_every_run, before_every_run
from tfdoctor.runtime.recording.history import Run, episode, tick
from tfdoctor.runtime.recording.lanes import Call
from tfdoctor.runtime.recording.records import Failure, Moment, SessionRecord
from tfdoctor.runtime.reporting.monitor import monitor
from tfdoctor.runtime.user_code import handlers, stack

# Graphs with a `tfdoctor.Hook`: their MonitoredSessions are watched from birth.
hooked_graphs: weakref.WeakSet[Any] = weakref.WeakSet()


def install() -> None:
    from tensorflow.python.client.session import BaseSession, Session
    from tensorflow.python.training.monitored_session import _MonitoredSession
    from tensorflow.python.training.session_manager import SessionManager

    BaseSession._tfdoctor = None
    BaseSession._tfdoctor_thread = SimpleNamespace(lane=None)
    patch(BaseSession, "__init__", _init)
    patch(BaseSession, "_run", _run)
    patch(BaseSession, "_do_run", _do_run)
    patch(BaseSession, "make_callable", _make_callable)
    patch(BaseSession, "_make_callable_from_options", _make_callable_from_options)
    patch(BaseSession._Callable, "__call__", _call_callable)
    patch(BaseSession, "close", _close)
    patch(Session, "__exit__", _exit)
    patch(SessionManager, "prepare_session", _prepare_session)
    patch(_MonitoredSession, "_close_internal", _close_managed)


def adopt(session: Any, *, is_new: bool, is_managed: bool = False) -> SessionRecord:
    record = session._tfdoctor = SessionRecord(session, is_new=is_new, is_managed=is_managed)
    session._tfdoctor_thread = record.lanes.this_thread  # the hot path counts each look-up
    monitor.add(record)
    watchdog.start()
    return record


@guarded
def record_of(session: Any) -> SessionRecord | None:
    """The record of a session that is watched, or that should be from now on."""
    record: SessionRecord | None = getattr(session, "_tfdoctor", None)
    if record is not None and record.is_watched:
        return record
    if monitor.open_blocks and hasattr(session, "_tfdoctor") and not session._closed:
        return adopt(session, is_new=False)
    return None


def _init(original: Function) -> Function:
    def __init__(session: Any, *args: Any, **kwargs: Any) -> None:
        original(session, *args, **kwargs)
        if monitor.open_blocks or hooked_graphs:
            _born(session)

    return __init__


@guarded
def _born(session: Any) -> None:
    callers = {os.path.basename(each.f_code.co_filename) for each in stack.frames(sys._getframe())}
    is_hooked = session.graph in hooked_graphs and "monitored_session.py" in callers
    if is_hooked or monitor.open_blocks:
        record = adopt(session, is_new=True, is_managed="session_manager.py" in callers)
        record.is_pinned = is_hooked


def _run(original: Function) -> Function:
    """Sees the errors that Python raises first: feeds, fetches, a closed session."""

    def _run(
        session: Any, handle: Any, fetches: Any, feed_dict: Any, options: Any, run_metadata: Any
    ) -> Any:
        try:
            return original(session, handle, fetches, feed_dict, options, run_metadata)
        except Exception as error:
            record = session._tfdoctor
            if record is not None and (record.is_watched or record.closed):
                _failed(record, error, (), ())
                _refused(error)
            raise

    return _run


@guarded
def _refused(error: Exception) -> None:
    failure = Failure.of(error)
    if failure is None or {"OutOfRangeError", "CancelledError"}.intersection(failure.classes):
        return
    if handlers.abandons_loop(failure.stack, failure.classes):
        monitor.lost(error, ends_thread=not failure.in_main_thread)
    is_handled = handlers.handler_for(failure.stack, failure.classes) is not handlers.Handler.NONE
    if not (monitor.is_reported_later or failure.has_advice or is_handled):
        from tfdoctor.runtime.causes.raised import Raised

        monitor.advise(error, Raised(error))


def _do_run(original: Function) -> Function:
    """The hot path. It gets fetches flattened, and includes a wait for an absent server."""

    def _do_run(
        session: Any,
        handle: Any,
        target_list: Any,
        fetch_list: Any,
        feed_dict: Any,
        options: Any,
        run_metadata: Any,
    ) -> Any:
        try:
            lane = session._tfdoctor_thread.lane
        except AttributeError:  # this thread's first run
            lane = None
        if lane is not None:
            for element in fetch_list + target_list if target_list else fetch_list:
                if id(element) not in lane.familiar:
                    break
            else:
                # What `_observe` does for a familiar run. Calling it would cost 3% of the smallest.
                lane.call = (fetch_list, target_list, feed_dict, options)
                try:
                    return original(
                        session, handle, target_list, fetch_list, feed_dict, options, run_metadata
                    )
                except Exception as error:
                    _failed(session._tfdoctor, error, fetch_list, target_list)
                    raise
                finally:
                    lane.call = None
        arguments = (session, handle, target_list, fetch_list, feed_dict, options, run_metadata)
        record = session._tfdoctor
        if record is None or not record.is_watched:
            record = record_of(session) if monitor.open_blocks else None
            if record is None:
                return original(*arguments)
        call = (fetch_list, target_list, feed_dict, options)
        result = _observe(record, call, original, arguments, {})
        if get_ident() in record.runner_threads:  # only `_observe` counts their calls
            guarded(record.lanes.attend_to_this_thread)()
        return result

    return _do_run


def _observe(
    record: SessionRecord, call: Call, function: Function, args: Sequence[Any], kwargs: Any
) -> Any:
    lane = getattr(record.lanes.this_thread, "lane", None) or guarded(record.lanes.mine)()
    if lane is None:
        return function(*args, **kwargs)
    familiar = lane.familiar  # what another thread has the lane forget meanwhile stays forgotten
    is_familiar = True
    for element in (*call[0], *call[1]):
        if id(element) not in familiar:
            is_familiar = False
    run = None
    if not is_familiar:
        _tell(before_every_run, record, call)
        run = _begin(record, call)
    lane.call = call
    lane.begun += 1
    try:
        result = function(*args, **kwargs)
        if not is_familiar:
            _succeeded(record, run, call, result, familiar)
    except Exception as error:
        _failed(record, error, call[0], call[1])
        raise
    finally:
        lane.call = None
    if after_every_run:
        _tell(after_every_run, record, call)
    return result


def _tell(listeners: Sequence[Callable[..., None]], record: SessionRecord, call: Call) -> None:
    for listener in tuple(listeners):  # one may remove itself
        listener(record.session(), record, call)


@guarded
def _begin(record: SessionRecord, call: Call) -> Run | None:
    """None unless it is a first run."""
    fetches, targets, _, _ = call
    events.unfamiliar_run.emit(record, call)
    if all(id(element) in record.succeeded_ids for element in (*fetches, *targets)):
        return None
    roots = (*map(graph.op_of, fetches), *targets)
    by_runner = get_ident() in record.runner_threads
    run = Run(tick(), roots, stack.current(), record.graph.version, by_runner, episode.start)
    record.attempted.add(run)
    events.first_run.emit(record.session(), record, run, call)
    return run


@guarded
def _succeeded(
    record: SessionRecord, run: Run | None, call: Call, result: Any, familiar: dict[int, Any]
) -> None:
    fetches, targets, _, _ = call
    by_id = {id(element): element for element in (*fetches, *targets)}
    if not (before_every_run or after_every_run):
        familiar.update(by_id)
    if run is not None:
        record.completed.add(run)
        record.succeeded_ids.update(by_id)
        events.first_success.emit(record.session(), record, run, call, result)


@guarded
def _failed(
    record: SessionRecord, error: Exception, fetches: Sequence[Any], targets: Sequence[Op]
) -> None:
    if Failure.of(error):
        return
    failure = Failure(error, [graph.op_of(element).name for element in (*fetches, *targets)])
    events.failed.emit(record.session(), record, failure)
    enqueue = record.runner_threads.get(get_ident())
    if enqueue is not None:
        # No advice yet: whether the initializer is missing or late shows only afterwards.
        record.runner_failures.setdefault(enqueue.name, failure)
    else:
        record.failures.append(failure)
        monitor.advise(error, record)
    if not record.is_watched:  # it was closed, and nothing else will look at it again
        monitor.settle(record)


def _make_callable(original: Function) -> Function:
    """Queue runners run only through these callables, which skip `_run` and `_do_run`."""

    def make_callable(
        session: Any, fetches: Any, feed_list: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        function = original(session, fetches, feed_list, *args, **kwargs)
        flat = _flatten(session, fetches) if feed_list is None else None
        if flat is None:
            return function

        def run(*args: Any, **kwargs: Any) -> Any:
            record = session._tfdoctor
            if record is None or not record.is_watched:
                return function(*args, **kwargs)
            call = (*flat, None, args[0] if args else kwargs.get("options"))
            return _observe(record, call, function, args, kwargs)

        return run

    return make_callable


@guarded
def _flatten(session: Any, fetches: Any) -> tuple[Sequence[Any], Sequence[Op]]:
    from tensorflow.python.client.session import _FetchHandler

    record_of(session)
    handler = _FetchHandler(session.graph, fetches, {})
    return handler.fetches(), handler.targets()


def _make_callable_from_options(original: Function) -> Function:
    """Keras on TensorFlow 1 runs every step through these."""

    def _make_callable_from_options(session: Any, callable_options: Any) -> Any:
        made = original(session, callable_options)
        made._tfdoctor_call = _resolve(session.graph, callable_options)
        return made

    return _make_callable_from_options


@guarded
def _resolve(owner: Any, options: Any) -> tuple[Any, ...]:
    fed = [*options.feed, *(link.to_tensor for link in options.tensor_connection)]
    fetches, targets, feeds = (
        [owner.as_graph_element(name) for name in names]
        for names in (options.fetch, options.target, fed)
    )
    return fetches, targets, feeds, options.run_options


def _call_callable(original: Function) -> Function:
    def __call__(made: Any, *args: Any, **kwargs: Any) -> Any:
        record = record_of(made._session)
        call = getattr(made, "_tfdoctor_call", None)
        if record is None or call is None:
            return original(made, *args, **kwargs)
        # A new tuple, as the watchdog tells one call from the next by identity.
        return _observe(record, (*call,), original, (made, *args), kwargs)

    return __call__


def _close(original: Function) -> Function:
    def close(session: Any) -> None:
        _closing(session)
        try:
            original(session)
        finally:
            if session._tfdoctor is not None:
                _closed(session._tfdoctor)

    return close


def _exit(original: Function) -> Function:
    """After an error, a `with` block closes its session in a thread that has no user's frame."""

    def __exit__(session: Any, *args: Any, **kwargs: Any) -> Any:
        _closing(session)
        return original(session, *args, **kwargs)

    return __exit__


def _close_managed(original: Function) -> Function:
    """A closed MonitoredSession forgets its session, and the record with it."""

    def _close_internal(managed: Any, *args: Any, **kwargs: Any) -> Any:
        vars(managed).setdefault("_tfdoctor_closed", guarded(stack.current)())
        return original(managed, *args, **kwargs)

    return _close_internal


@guarded
def _closing(session: Any) -> None:
    record = session._tfdoctor
    if record is not None and record.is_watched and record.closed is None:
        record.closed = Moment.now()
        events.closing.emit(session, record)


@guarded
def _closed(record: SessionRecord) -> None:
    if not record.is_watched:
        return
    found = monitor.release(record)
    if not monitor.open_blocks:
        # Advice on an exception may be about to show. If it doesn't, it is printed at exit.
        unseen = (each for each in found if not any(f.has_advice for f in each.explains))
        monitor.announce(diagnoses.fold(each for each in unseen if each.stands))


def _prepare_session(original: Function) -> Function:
    """Supervisor and MonitoredSession check their initializers here, and raise RuntimeError."""

    def prepare_session(*args: Any, **kwargs: Any) -> Any:
        try:
            return original(*args, **kwargs)
        except RuntimeError as error:
            _not_ready(error)
            raise

    return prepare_session


@guarded
def _not_ready(error: RuntimeError) -> None:
    # The session was never returned: only the frame below the patch has it.
    below = error.__traceback__ and error.__traceback__.tb_next
    record = record_of(below.tb_frame.f_locals.get("sess")) if below else None
    if record is not None:
        _failed(record, error, (), ())
