"""Traces, and the graph that each tensor made in one belongs to.

The context role "traced" holds the running trace, or None where code has stepped out of it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tfdoctor.findings.advice.functions import Traced
from tfdoctor.source.usual import compact_text
from tfdoctor.static.engine.calls import Call, Called, Site, Tested
from tfdoctor.static.engine.containers import Appended, Dict, Seq
from tfdoctor.static.engine.functions import Partial
from tfdoctor.static.engine.logic import FALSE, Guard
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import ABSENT, Choice, Const, Unknown, Value
from tfdoctor.static.tensorflow.nodes import Built, Derived, Node
from tfdoctor.static.tensorflow.tensors import Element, holds_tensors

OPTIMIZERS = r"SGD|Adam|AdamW|Adamax|Nadam|RMSprop|Adagrad|Adadelta|Ftrl"
CREATES_VARIABLES = (
    r"tf\.Variable|\.add_weight|(tf\.|tf_)?(keras\.)?"
    rf"(optimizers\.(legacy\.)?({OPTIMIZERS})|applications\.(\w+\.)?[A-Z]\w+"
    r"|layers\.(Dense|(Separable|Depthwise)?Conv\w+|Embedding|(Batch|Layer)Normalization|PReLU"
    r"|(LSTM|GRU|SimpleRNN)(Cell)?|MultiHeadAttention)|metrics\.(?!Metric)[A-Z][A-Za-z]+(?<![A-Z]{3}))"
)
_MAX_NESTING = 4  # of the lists and dicts that go in and out


class Trace(Value):
    """One run of a Python function that builds a graph of its own."""

    def __init__(self, call: Call, kind: Traced, function: Value, is_first_call: bool) -> None:
        m = call.m
        self.kind = kind
        self.function = function
        self.site = call.site
        # A later call may well reuse a graph, and run no Python at all.
        outer = current_trace(m)
        self.is_first_call: bool = is_first_call and (outer is None or outer.is_first_call)
        self.follows_a_call = False  # certainly
        self.is_repeat = False  # of a first trace that created variables
        self.creates_variables = False
        self.is_open = True
        self.arguments: set[Value] = set()  # those that may be tensors or Python's own values
        self.tested_at: dict[Guard, int] = {}  # the time of each test of a tensor
        self.began = m.now()
        self.entered = m.path
        self.depth = len(m.stack)

    @property
    def name(self) -> str:
        return getattr(unbound(self.function), "name", "")

    def is_certain(self, m: Machine) -> bool:
        """Whether tracing always gets here. It takes both sides of a test of a tensor."""
        logic = m.logic
        paths = logic.both(self.entered, m.alive)
        for side in self.sides(m):
            paths = logic.both(paths, side)
        return logic.implies(paths, m.path) and not (
            any(attempt.began > self.began for attempt in m.attempts)
            or m.is_under_unseen_decorator(self.depth)
        )

    def sides(self, m: Machine) -> list[Guard]:
        """The graph branches that are being built."""
        both_sides = (side for guard in self.tested_at for side in (guard, -guard))
        return [side for side in both_sides if m.logic.implies(m.path, side)]


class Home(NamedTuple):
    """The graph of a function, a loop or a branch, and where a tensor entered it."""

    trace: Trace
    kind: Traced
    is_open: Callable[[], bool]
    site: Site
    time: int


class Returned(NamedTuple):
    """Event: a trace hands a result back."""

    value: Value
    trace: Trace


class Created(NamedTuple):
    """Event: a trace creates a variable, or an object that has some."""

    site: Site
    trace: Trace


def current_trace(m: Machine) -> Trace | None:
    trace = m.context.get("traced")
    return trace if isinstance(trace, Trace) else None


def unbound(function: Value) -> Value:
    while isinstance(function, Partial):
        function = function.function
    return function


def restructured(
    m: Machine, value: Value, change: Callable[[Value], Value], depth: int = 0
) -> Value:
    """A copy of some nested lists and dicts, with each leaf changed."""

    def inner(item: Value) -> Value:
        return restructured(m, item, change, depth + 1)

    if value is ABSENT or depth > _MAX_NESTING:
        return value if value is ABSENT else Unknown(plain=False)
    m.spend(1)
    if type(value) is Choice:
        return Choice([(guard, inner(option)) for guard, option in value.options])
    if type(value) is Seq:
        items = Seq(m, map(inner, value.items), value.exact, value.kind)
        items.fields = value.fields
        return items
    if type(value) is Dict and not value.dotted:
        table = Dict(m)
        table.entries = {key: inner(item) for key, item in value.entries.items()}
        return table
    return change(value)


class Tracer:
    """There is one for each run. It starts to listen with the first trace."""

    def __init__(self) -> None:
        self.runs_eagerly = False  # the program may have turned tracing off
        self.has_traced = False
        self._first_order = 0  # older nodes have nothing to do with any trace
        self._homes: dict[Node, Home | None] = {}

    def run(self, m: Machine, trace: Trace, body: Callable[[], Value]) -> Value:
        if not self.has_traced:
            self.has_traced, self._first_order = True, Node().order
            m.listen_for_calls(bool, lambda event: self._called(m, event))
            m.listen(Built, lambda event: self._built(m, event))
            m.listen(Tested, lambda event: self._tested(m, event))
            m.listen(Appended, lambda event: self._appended(m, event))
        m.budget.note_progress()
        with m.installed(traced=trace):
            result = body()
            m.emit(Returned(result, trace))
        trace.is_open = False
        return restructured(m, result, lambda leaf: self._result(m, leaf, trace.site))

    def run_first(
        self, m: Machine, start: Callable[[], Trace], body: Callable[[Trace], Value]
    ) -> Value:
        """TensorFlow traces a function again at once if its first trace created variables."""
        first = start()
        result = self.run(m, first, lambda: body(first))
        if first.creates_variables and first.is_first_call and m.path != FALSE:
            second = start()
            second.is_repeat = True
            result = self.run(m, second, lambda: body(second))
        return result

    def stand_in(self, m: Machine, value: Value, trace: Trace | None, site: Site) -> Node:
        """The tensor that has this value in another graph, or outside all of them."""
        tensor = Element([value])
        tensor.is_tensor = isinstance(value, Node) and value.is_tensor
        self._homes[tensor] = self._home_in(m, trace, site)
        return tensor

    def home_of(self, value: Value) -> Home | None:
        """Of the traced tensors that a value is computed from, the home of the newest."""
        node = value.node if isinstance(value, Derived) else value
        if not isinstance(node, Node) or not self.has_traced or node.order < self._first_order:
            return None
        if node not in self._homes:
            self._homes[node] = max(
                filter(None, map(self.home_of, node.inputs)), key=lambda h: h.time, default=None
            )
        return self._homes[node]

    def homes_in(self, m: Machine, value: Value, depth: int = 0) -> Iterator[Home]:
        """Those of the traced tensors that are certainly in a value."""
        value = m.narrow(value)
        if type(value) is Choice:
            sure = [option for guard, option in value.options if m.logic.implies(m.here, guard)]
            value = sure[0] if sure else ABSENT
        if isinstance(value, (Seq, Dict)) and depth < _MAX_NESTING:
            for item in value.held():
                yield from self.homes_in(m, item, depth + 1)
        elif (home := self.home_of(value)) and holds_tensors(value):
            yield home

    def _result(self, m: Machine, value: Value, site: Site) -> Value:
        if isinstance(value, Node) and value.is_state:
            return value
        if isinstance(value, (Node, Derived)):
            return self.stand_in(m, value, current_trace(m), site)
        return Node() if type(value) is Const and value.value is not None else value

    @staticmethod
    def _home_in(m: Machine, trace: Trace | None, site: Site) -> Home | None:
        if trace is None:
            return None
        return Home(trace, trace.kind, lambda: trace.is_open, site, m.now())

    @staticmethod
    def _called(m: Machine, event: Called) -> None:
        trace = current_trace(m)
        if trace and re.fullmatch(CREATES_VARIABLES, event.name):
            trace.creates_variables = True
            m.emit(Created(event.call.site, trace))

    def _built(self, m: Machine, event: Built) -> None:
        trace = current_trace(m) if event.node.is_tensor else None
        self._homes[event.node] = self._home_in(m, trace, event.site)

    def _tested(self, m: Machine, event: Tested) -> None:
        trace, tensor = current_trace(m), event.value
        if trace and self.home_of(tensor) and holds_tensors(tensor) and _is_single(tensor):
            trace.tested_at[abs(tensor.truth(m))] = m.now()

    def _appended(self, m: Machine, event: Appended) -> None:
        """AutoGraph carries names and attributes out of a loop or a branch, but no list's items."""
        trace, (kept, items) = current_trace(m), event
        if trace is None or not trace.is_certain(m) or len(items) > len(kept.items):
            return
        for index, item in enumerate(items, len(kept.items) - len(items)):
            home = self.home_of(item)
            if home and holds_tensors(item) and (inner := self._block_of(m, item, home, kept)):
                kept.items[index] = tensor = self.stand_in(m, item, None, m.site)
                self._homes[tensor] = inner

    def _block_of(self, m: Machine, tensor: Value, home: Home, kept: Seq) -> Home | None:
        """The graph loop or branch that made a tensor, if the list is from outside it."""
        trace = home.trace
        for loop in m.loops:
            if (
                loop.began > max(kept.born, trace.began)
                and self._drives_a_graph_loop(loop.subject)
                and (home.time > loop.began or _is_picked_by(tensor, loop.subject))
            ):
                return home._replace(kind=Traced.LOOP, is_open=lambda: loop in m.loops)  # noqa: B023
        for frame in m.stack[trace.depth :]:  # a function that was given to `tf.while_loop`
            caller = frame.caller
            is_body = caller and "branch" in frame.context and "branch" not in caller.frame.context
            if caller and is_body and kept.born < frame.began < home.time:
                callee = compact_text(caller.node).partition("(")[0]
                if callee.endswith(("while_loop", "map_fn", "scan")):
                    return home._replace(kind=Traced.LOOP, is_open=lambda: frame in m.stack)  # noqa: B023
        for side in trace.sides(m):
            if not m.logic.implies(kept.exists, side) and home.time > trace.tested_at[abs(side)]:
                return home._replace(
                    kind=Traced.BRANCH,
                    is_open=lambda: trace.is_open and m.logic.implies(m.path, side),  # noqa: B023
                )
        return None

    def _drives_a_graph_loop(self, subject: Value) -> bool:
        if getattr(subject, "is_dataset", False):
            return True
        return bool(self.home_of(subject)) and _is_single(subject)


def _is_single(value: Value) -> bool:
    """One tensor. Python itself loops over a list of them, and tests whether that is empty."""
    return isinstance(value, Node) and (value.is_tensor or value.op in ("<", ">", "<=", ">="))


def _is_picked_by(tensor: Value, subject: Value) -> bool:
    """Whether it is `x[t]`, with `t` from a loop over this."""
    return isinstance(tensor, Node) and any(
        isinstance(key, Node) and not key.site and key.inputs == [subject] for key in tensor.inputs
    )
