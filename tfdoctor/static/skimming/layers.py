"""In a quick pass, a layer that has been followed twice isn't followed again.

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
from tfdoctor.static.tensorflow.graphs import Resource, default_graph
from tfdoctor.static.tensorflow.nodes import Derived, Node, Untold, built, graph_values, make_op
from tfdoctor.static.tensorflow.sessions import Provided, Ran

_EXACT_WORK = 1_000  # most small programs end sooner
_TENSORS = (Node, Untold, Derived)


class _Seen:
    times = 0
    is_layer = True
    gives_tensor = True
    weights: Sequence[Resource] = ()  # they stand for those of later calls


class Layers:
    def __init__(self, m: Machine) -> None:
        self._m = m
        self._seen: dict[Hashable, _Seen] = {}
        self._session_events = 0
        self.has_stood_in = False
        m.listen(Ran, self._count)
        m.listen(Provided, self._count)

    def call(self, function: Function, call: Call) -> Value:
        m = self._m
        is_early = m.steps < _EXACT_WORK and not m.is_hurried
        if is_early or "traced" in m.context or not graph_values(call.values()):
            return function.follow(call)
        graph = default_graph(m)
        key = (function.code, graph, *call.keywords, *map(_variant, call.values()))
        seen = self._seen.setdefault(key, _Seen())
        if seen.is_layer and seen.times >= (1 if m.is_hurried else 2):
            self.has_stood_in = True
            if seen.weights:
                m.budget.note_progress()
            node = make_op(m, [*call.values(), *seen.weights])
            return built(m, node, call.site, is_tensor=True) if seen.gives_tensor else node
        resources = graph.resources
        made, events = len(resources), self._session_events
        result = function.follow(call)
        options = [option for _, option in m.options(result)]
        seen.times += 1
        seen.is_layer &= (
            all(type(option) in _TENSORS for option in options)
            and events == self._session_events
            and all(each.kind is Kind.GLOBAL for each in resources[made:])
        )
        seen.gives_tensor &= all(getattr(option, "is_tensor", False) for option in options)
        seen.weights = resources[made:]
        return result

    def _count(self, event: object) -> None:
        self._session_events += 1


def _variant(argument: Value) -> Hashable:
    """What may choose between a function's ways: a switch, or code that it is handed."""
    if type(argument) is Const:
        return argument if argument.value is None or type(argument.value) is bool else None
    if isinstance(argument, Instance):
        return argument.kind
    return argument.code if isinstance(argument, Function) else None
