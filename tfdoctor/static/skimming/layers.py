"""In a quick pass, a layer is followed only on its 1st, 2nd, 4th, 8th call, and so on.

A layer is a function that takes tensors, returns one, and makes no state but weights. A deep model
calls a few of them hundreds of times.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from tfdoctor.findings.advice.initialization import Kind
from tfdoctor.static.engine.calls import Call
from tfdoctor.static.engine.classes import Instance
from tfdoctor.static.engine.functions import Function
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import Const, Value
from tfdoctor.static.tensorflow.building import Placeholder
from tfdoctor.static.tensorflow.graphs import Resource, default_graph
from tfdoctor.static.tensorflow.nodes import (
    Built,
    Derived,
    Node,
    Untold,
    built,
    graph_values,
    make_op,
)
from tfdoctor.static.tensorflow.sessions import Provided, Ran

_EXACT_STEPS = 2_000  # most small programs end sooner
_TENSORS = (Node, Untold, Derived)


class _Seen:
    calls = 0
    is_layer = True
    gives_tensor = True
    weights: Sequence[Resource] = ()  # they stand for those of later calls


class Layers:
    def __init__(self, m: Machine) -> None:
        self._m = m
        self._seen: dict[Hashable, _Seen] = {}
        self._events = 0  # that no layer causes
        self.has_stood_in = False
        m.listen(Ran, self._count)
        m.listen(Provided, self._count)
        m.listen(Built, lambda e: self._count(e) if type(e.node) is Placeholder else None)

    def call(self, function: Function, call: Call) -> Value:
        m = self._m
        is_early = m.steps < _EXACT_STEPS and not m.is_hurried
        if is_early or "traced" in m.context or not graph_values(call.values()):
            return function.follow(call)
        key = (function.code, default_graph(m), *call.keywords, *map(_variant, call.values()))
        seen = self._seen.setdefault(key, _Seen())
        seen.calls += 1
        if seen.is_layer and seen.calls.bit_count() > 1:
            return self._stand_in(call, seen)
        return self._follow(function, call, seen)

    def _follow(self, function: Function, call: Call, seen: _Seen) -> Value:
        resources = default_graph(self._m).resources
        made, events = len(resources), self._events
        result = function.follow(call)
        options = [option for _, option in self._m.options(result)]
        seen.weights = resources[made:]
        seen.is_layer &= (
            all(type(option) in _TENSORS for option in options)
            and events == self._events
            and all(each.kind is Kind.GLOBAL for each in seen.weights)
        )
        seen.gives_tensor &= all(getattr(option, "is_tensor", False) for option in options)
        return result

    def _stand_in(self, call: Call, seen: _Seen) -> Value:
        m = self._m
        self.has_stood_in = True
        if seen.weights:
            m.budget.note_progress()
        node = make_op(m, [*call.values(), *seen.weights])
        return built(m, node, call.site, is_tensor=True) if seen.gives_tensor else node

    def _count(self, event: object) -> None:
        self._events += 1


def _variant(argument: Value) -> Hashable:
    """What may choose between a function's ways: a switch, or code that it is handed."""
    if type(argument) is Const:
        return argument if argument.value is None or type(argument.value) is bool else None
    if isinstance(argument, Instance):
        return argument.kind
    return argument.code if isinstance(argument, Function) else None
