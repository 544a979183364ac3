"""Notices a graph that gains the same ops between one run and the next, again and again.

Building an op asks to hear of the next run. While no op is built, a run does no work for this.
"""

from __future__ import annotations

from collections import Counter
from threading import get_ident
from typing import Any, Hashable, NamedTuple

from tfdoctor.runtime.graphs import graph
from tfdoctor.runtime.graphs.graph import Op
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hooks import Function, patch
from tfdoctor.runtime.recording import events
from tfdoctor.runtime.recording.history import episode, tick
from tfdoctor.runtime.recording.records import SessionRecord
from tfdoctor.runtime.reporting.monitor import monitor
from tfdoctor.runtime.user_code import stack

FEWEST_PASSES = 10
_GROWTH = "_tfdoctor_growth"


class Repeat(NamedTuple):
    tick: int
    ops: tuple[Op, ...]  # those of one pass


class Growth:
    """Lives on a graph, from its first watched run."""

    def __init__(self, variables: int) -> None:
        self.variables = variables
        self.episode = episode.start
        self.new_ops: dict[int, list[Op]] = {}  # by thread
        self.passes: Counter[Hashable] = Counter()
        self.repeats: list[Repeat] = []


def repeats(record: SessionRecord) -> list[Repeat]:
    growth: Growth | None = getattr(record.graph, _GROWTH, None)
    return list(growth.repeats) if growth else []


def install() -> None:
    from tensorflow.python.framework.ops import Graph

    setattr(Graph, _GROWTH, None)
    patch(Graph, "_create_op_helper", _create_op_helper)
    events.first_run.subscribe(_follow)
    events.unfamiliar_run.subscribe(_running)


def _follow(session: Any, record: SessionRecord, *_: object) -> None:
    if getattr(record.graph, _GROWTH) is None:
        setattr(record.graph, _GROWTH, Growth(_count_variables(record.graph)))


def _count_variables(owner: Any) -> int:
    return len(owner._collections.get("variables", ()))


def _create_op_helper(original: Function) -> Function:
    def _create_op_helper(owner: Any, op: Op, *args: Any, **kwargs: Any) -> Any:
        result = original(owner, op, *args, **kwargs)
        if owner._tfdoctor_growth is not None:
            _built(owner, op)
        return result

    return _create_op_helper


@guarded
def _built(owner: Any, op: Op) -> None:
    ops = owner._tfdoctor_growth.new_ops.setdefault(get_ident(), [])
    ops.append(op)
    if len(ops) == 1:
        for record in monitor.records():
            if record.graph is owner:
                record.lanes.attend_to_this_thread()


def _running(record: SessionRecord, call: object) -> None:
    growth: Growth | None = getattr(record.graph, _GROWTH)
    ops = growth.new_ops.pop(get_ident(), None) if growth else None
    if growth and ops:
        _count_pass(growth, ops, record)


def _count_pass(growth: Growth, ops: list[Op], record: SessionRecord) -> None:
    if growth.episode != episode.start:  # running a cell again is no pass of its loop
        growth.episode = episode.start
        growth.passes.clear()
        growth.repeats.clear()
    variables = _count_variables(record.graph)
    if variables != growth.variables:  # a model is being built
        growth.variables = variables
        growth.passes.clear()
        return
    # Unrolled steps and weights that are loaded one by one use other old ops on each pass.
    used = {parent for op in ops for parent in graph.parents(op)}.difference(ops)
    # A loop of trials, each of which initializes a new session, is not a step loop.
    session = record.created.tick if all(op.type == "NoOp" for op in ops) else None
    key = stack.of_op(ops[-1]), frozenset(used), session
    growth.passes[key] += 1
    if growth.passes[key] == FEWEST_PASSES:
        growth.repeats.append(Repeat(tick(), tuple(ops)))
