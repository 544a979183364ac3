"""Graph nodes. Each keeps its inputs, so that what a run needs can be found by walking back."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from tfdoctor.static.engine.calls import Call, Site, leaves
from tfdoctor.static.engine.containers import Dict, Seq
from tfdoctor.static.engine.logic import Guard
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import NONE, Choice, Const, Native, Unknown, Value, foreign

# An unmodelled call or attribute with such a name may give values to variables.
MAY_INITIALIZE = re.compile(
    r"init(?!ial_|ialized)|restore|assign(?!_add|_sub)|(?<![a-z])load|set_weights|main_op|reset"
)
_STATIC_FACTS = {"shape", "get_shape", "set_shape", "dtype", "name", "device", "numpy"}
_ORDER = itertools.count()
N = TypeVar("N", bound="Node")


class Built(NamedTuple):
    """Event: an op is certainly added to a graph."""

    node: Node
    site: Site


class SessionWanted(NamedTuple):
    """Event: a call needs the default session, and none was seen."""

    function: str
    site: Site


class Node(Value):
    """A tensor, an op, or a TensorFlow object that has no model of its own."""

    site: Site | None = None  # set if it is certainly an op or a tensor
    graph: Value | None = None  # where that can be told
    is_tensor = False
    is_symbolic = False  # it stems from a placeholder or a queue, so it can't be eager
    is_firm = False  # it certainly needs all of its inputs
    is_one_op = False  # each of its outputs certainly needs all of it
    trains = False
    is_state = False  # a variable, a table, a queue or an iterator
    is_variable = False
    is_notable = False  # a run lists it among its needs
    was_run = False  # kept up for notable ones
    is_record = False  # its parts belong together: the outputs of one dequeue, read or parse
    whole: Node | None = None  # the record that it is a part of

    def __init__(self, inputs: Iterable[Value] = (), op: str = "") -> None:
        self.inputs = graph_values(inputs)
        self.op = op
        self.order = next(_ORDER)  # inputs are always older
        self._parts: dict[object, Value] = {}

    def part(self, key: object) -> Value:
        if key not in self._parts:
            self._parts[key] = part = Node([self])
            if self.is_record:
                part.is_record, part.whole = True, self
            if self.is_tensor and type(key) is Const:
                part.site, part.graph, part.is_symbolic = self.site, self.graph, self.is_symbolic
                part.is_tensor = part.is_firm = True
            elif self.is_one_op and type(key) is Const:
                part.is_one_op = part.is_firm = True
        return self._parts[key]

    def other_attribute(self, m: Machine, name: str) -> Value:
        if name == "op":
            return self
        if name == "graph":
            return self.graph or m.current("graph") or foreign(name)
        if name in _STATIC_FACTS:
            return self._parts.setdefault(name, Unknown(name))
        if MAY_INITIALIZE.search(name):
            return self._parts.setdefault(name, foreign(name))
        if name in ("read", "read_up_to", "get", "dequeue"):
            return Native(lambda call: record(make_op(call.m, [self, *call.values()])))
        return m.narrow(self.part(name))

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        m.escape([value])
        self._parts[name] = value

    def call(self, call: Call) -> Value:
        call.m.escape(call.values(), call.site)
        return make_op(call.m, [self, *call.values()])

    def do_eval(self, call: Call, function: str = "eval") -> Value:
        m = call.m

        def run_in(session: Value) -> Value:
            if session == NONE:
                if self.site and not m.current("session"):
                    want_session(call, function)
                session = m.current("session") or foreign()
            return session.attribute(m, "run").call(call.passing(self, call.get(0, "feed_dict")))

        return m.spread(call.get(1, "session"), run_in)

    def do_run(self, call: Call) -> Value:
        return self.do_eval(call, "run")

    def truth(self, m: Machine) -> Guard:
        return self._parts.setdefault(bool, Unknown()).truth(m)

    def item(self, m: Machine, key: Value) -> Value:
        if (self.is_tensor and not self.is_record) or self.is_variable:
            return built(m, make_op(m, [self, key]), m.site, is_tensor=True)
        if type(key) is Const:
            return self.part(key)
        result = make_op(m, [self, key])
        result.is_one_op = result.is_firm = self.is_one_op
        return result

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        self._parts[key] = m.select(m.path, value, self.part(key))

    def elements(self, m: Machine) -> tuple[Sequence[Value], bool]:
        return [Node([self])], False

    def unpack(self, m: Machine, count: int) -> Sequence[Value]:
        return [self.part(Const(index)) for index in range(count)]

    def operate(self, m: Machine, operator: str, other: Value, reflected: bool) -> Value | None:
        result = make_op(m, [self, other], operator)
        # A record may be a list of tensors, and these would join or repeat it.
        is_list = self.is_record and operator in ("+", "*")
        if (self.is_tensor or self.is_variable) and not is_list and not isinstance(other, Dict):
            built(m, result, m.site, is_tensor=True)
        elif self.is_one_op and not isinstance(other, Seq):
            result.is_firm = True
        return result

    def absorb(self, m: Machine, others: Choice) -> Value | None:
        return Node([others]) if type(self) in (Node, Untold) else None

    def derive(self, call: Call, callee: Value) -> Value:
        node = Untold([callee, *call.values()])
        # A full pass would settle the doubt, but in a large program there would be too many.
        node.is_firm = call.m.has_skimmed and not call.m.is_hurried
        return Derived(getattr(callee, "name", ""), node)


class Bundle(Node):
    """Several nodes that go together, as in a list."""

    is_firm = True


class Untold(Node):
    """What unseen code may have built."""

    is_notable = True


class Derived(Unknown):
    """What unseen code made of some tensors. It is taken to depend on them."""

    def __init__(self, name: str, node: Node) -> None:
        super().__init__(name, plain=False)
        self.node = node

    def part(self, name: str = "") -> Unknown:
        return Unknown(name) if name in _STATIC_FACTS else Derived(name, self.node)

    def do_eval(self, call: Call) -> Value:
        return self.node.do_eval(call)

    def operate(self, m: Machine, operator: str, other: Value, reflected: bool) -> Value | None:
        return None if isinstance(other, Seq) else Derived("", Node([self, other]))

    def derive(self, call: Call, callee: Value) -> Value:
        return self.node.derive(call, callee)

    def lose(self, m: Machine, site: Site) -> None:
        """It is the result of unseen code already."""


def graph_values(values: Iterable[Value]) -> list[Node | Choice]:
    """The nodes in some arguments, as they are now: containers may change later."""
    found: list[Node | Choice] = []
    pending = list(values)
    seen: set[int] = set()
    while pending:
        value = pending.pop()
        if isinstance(value, Node):
            found.append(value)
        elif type(value) is Derived:
            found.append(value.node)
        elif value.is_nest and id(value) not in seen:
            seen.add(id(value))
            if type(value) is not Choice:
                pending += value.held()
            elif options := [(g, node) for g, v in value.options if (node := _bundle(v))]:
                found.append(Choice(options))
    return found


def _bundle(value: Value) -> Node | None:
    if isinstance(value, Node):
        return value
    if type(value) is Derived:
        return value.node
    if isinstance(value, (Seq, Dict)):
        inner = [leaf for leaf in leaves([value]) if isinstance(leaf, (Node, Derived))]
        # Within one more choice the guards are dropped, which also ends any cycle.
        nested = any(isinstance(item, (Seq, Dict)) for item in value.held())
        return Bundle(inner if nested else value.held()) if inner else None
    return None


def make_op(m: Machine, inputs: Iterable[Value], op: str = "") -> Node:
    controls = m.context.get("controls")
    if "branch" in m.context:  # it may never run, so the state that it reads isn't needed
        inputs = [value for value in inputs if not any(map(_is_state, leaves([value])))]
    return Node([*inputs, controls] if controls else inputs, op)


def built(m: Machine, node: N, site: Site, *, is_tensor: bool = False) -> N:
    """Say that a node is certainly an op. It joins the graph of its inputs, as in TensorFlow."""
    node.site, node.is_tensor, node.is_firm = site, is_tensor, True
    inputs = [each for each in node.inputs if not isinstance(each, Bundle)]
    for each in inputs:
        if isinstance(each, Node):
            node.graph = node.graph or each.graph
            node.is_symbolic = node.is_symbolic or each.is_symbolic
    if node.graph is None and not inputs:
        node.graph = m.current("graph")
    m.emit(Built(node, site))
    return node


def want_session(call: Call, function: str) -> None:
    call.m.emit(SessionWanted(function, call.site))
    call.m.escape(call.m.tracked, call.site)  # it was meant for one, so what that lacks is no news


def _is_state(value: Value) -> bool:
    return isinstance(value, Node) and value.is_state


def one_op(node: Node) -> Node:
    node.is_one_op = node.is_firm = True
    return node


def record(node: Node) -> Node:
    node.is_record = True
    return node
