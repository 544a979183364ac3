"""Notes what a later error won't tell: who finalized a graph, turned `reuse` on, or was refused."""

from __future__ import annotations

import sys
import weakref
from typing import Any, Callable, NamedTuple, Sequence

from tfdoctor.runtime.graphs import graph
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hooks import Function, patch
from tfdoctor.runtime.recording import events
from tfdoctor.runtime.recording.records import SessionRecord
from tfdoctor.runtime.reporting.monitor import monitor
from tfdoctor.runtime.user_code import stack
from tfdoctor.runtime.user_code.stack import Stack

_CULPRITS = "_tfdoctor_culprits"
_FINALIZED = "_tfdoctor_finalized"
_OPEN = "_tfdoctor_open_session"
_UNCONNECTED = "_tfdoctor_unconnected"


class Culprit(NamedTuple):
    """A tensor that an error is about. TensorFlow 2 drops the frames that hold it."""

    name: str
    built: Stack
    is_traced: bool  # it belongs to a `tf.function`
    is_stepping: bool  # an open session has run its graph


class Unconnected(NamedTuple):
    """A request for gradients that gave only `None`."""

    losses: Sequence[Any]
    sources: Sequence[Any]


class OpenSession(NamedTuple):
    created: Stack
    is_managed: bool


class _Latest:
    differentiated: weakref.ref[Any] | None = None


_latest = _Latest()
_finalized: weakref.WeakKeyDictionary[Any, Stack] = weakref.WeakKeyDictionary()
resets: weakref.WeakKeyDictionary[Any, Stack] = weakref.WeakKeyDictionary()  # by former default
reuses: weakref.WeakKeyDictionary[Any, tuple[str, Stack]] = weakref.WeakKeyDictionary()  # by scope


def culprits(error: BaseException) -> Sequence[Culprit]:
    found: Sequence[Culprit] = vars(error).get(_CULPRITS, ())
    return found


def finalized_by(error: BaseException) -> Stack:
    found: Stack = vars(error).get(_FINALIZED, ())
    return found


def open_session(error: BaseException, owner: Any) -> OpenSession | None:
    """A session that was open when the error was raised, on this graph if it is known."""
    records = [each for each in monitor.records() if owner in (None, each.graph)]
    if not records:
        return vars(error).get(_OPEN)
    latest = max(records, key=lambda each: each.created.tick)
    return OpenSession(latest.created.stack, latest.is_managed)


def unconnected() -> Unconnected | None:
    """The latest request for gradients in a graph, if it gave none."""
    owner = _latest.differentiated and _latest.differentiated()
    return getattr(owner, _UNCONNECTED, None)


def install() -> None:
    from tensorflow.python.framework import ops
    from tensorflow.python.ops import gradients_util, variable_scope

    tensor = getattr(sys.modules.get("tensorflow.python.framework.tensor"), "Tensor", None)
    patch(ops.Graph, "finalize", _finalize)
    patch(ops.Graph, "_check_not_finalized", _check_not_finalized)
    patch(ops._DefaultGraphStack, "reset", _after_noting(_resetting))
    patch(ops, "_assert_same_graph", _blaming)
    patch(tensor or ops.Tensor, "_disallow_bool_casting", _blaming)
    patch(variable_scope.VariableScope, "reuse_variables", _after_noting(_reusing))
    patch(gradients_util, "_GradientsHelper", _gradients)
    events.closing.subscribe(_closing)


def _finalize(original: Function) -> Function:
    def finalize(owner: Any) -> Any:
        if not owner.finalized:
            _finalizing(owner)
        return original(owner)

    return finalize


@guarded
def _finalizing(owner: Any) -> None:
    _finalized[owner] = stack.current()


def _check_not_finalized(original: Function) -> Function:
    def _check_not_finalized(owner: Any) -> Any:
        try:
            return original(owner)
        except RuntimeError as error:
            vars(error)[_FINALIZED] = _finalized.get(owner, ())
            raise

    return _check_not_finalized


def _after_noting(note: Callable[[Any], None]) -> Callable[[Function], Function]:
    """For a method that takes no argument."""

    def wrap(original: Function) -> Function:
        def method(owner: Any) -> Any:
            note(owner)
            return original(owner)

        return method

    return wrap


@guarded
def _resetting(defaults: Any) -> None:
    if defaults._global_default_graph is not None:
        resets[defaults._global_default_graph] = stack.current()


def _blaming(original: Function) -> Function:
    def check(*tensors: Any) -> Any:
        try:
            return original(*tensors)
        except Exception as error:
            _blame(error, tensors)
            raise

    return check


@guarded
def _blame(error: Exception, tensors: Sequence[Any]) -> None:
    ops = [op for op in map(graph.op_of, tensors) if hasattr(op, "traceback")]
    vars(error)[_CULPRITS] = [
        Culprit(op.name, stack.of_op(op), op.graph.building_function, _is_stepping(op.graph))
        for op in ops
    ]


def _is_stepping(owner: Any) -> bool:
    return any(each.graph is owner and each.completed.runs for each in monitor.records())


def _closing(session: Any, record: SessionRecord) -> None:
    """An error on its way out of a `with` block closes the session that it should have used."""
    error = sys.exc_info()[1]
    if isinstance(error, ValueError):
        vars(error).setdefault(_OPEN, OpenSession(record.created.stack, record.is_managed))


@guarded
def _reusing(scope: Any) -> None:
    reuses.setdefault(scope, (scope.name, stack.current()))


def _gradients(original: Function) -> Function:
    def _GradientsHelper(ys: Any, xs: Any, *args: Any, **kwargs: Any) -> Any:
        gradients = original(ys, xs, *args, **kwargs)
        _differentiated(ys, xs, gradients)
        return gradients

    return _GradientsHelper


@guarded
def _differentiated(ys: Any, xs: Any, gradients: Sequence[Any]) -> None:
    _latest.differentiated = None
    if gradients and all(each is None for each in gradients):
        losses, sources = (
            [*each] if isinstance(each, (list, tuple)) else [each] for each in (ys, xs)
        )
        owner = getattr(losses[0], "graph", None)
        if owner is not None and not owner.building_function:
            # Kept on the graph, so that they are freed with it.
            setattr(owner, _UNCONNECTED, Unconnected(losses, sources))
            _latest.differentiated = weakref.ref(owner)
