"""`tf.function`, and the ways out of a trace."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from tfdoctor.findings.advice.functions import Traced
from tfdoctor.static.engine.calls import Call, leaves
from tfdoctor.static.engine.classes import Instance
from tfdoctor.static.engine.functions import Partial, Wrapper
from tfdoctor.static.engine.logic import FALSE, Guard
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import (
    NO,
    NONE,
    Block,
    Const,
    Manager,
    Native,
    Unknown,
    Value,
    foreign,
)
from tfdoctor.static.library.registry import family, model
from tfdoctor.static.tensorflow.nodes import Derived, Node, make_op
from tfdoctor.static.tensorflow.tensors import holds_tensors, is_array
from tfdoctor.static.tensorflow.tracing import Trace, Tracer, current_trace, restructured, unbound


class Invoked(NamedTuple):
    """Event: a `tf.function` is about to look for a graph that fits these arguments."""

    function: TracedFunction
    call: Call
    is_first_call: bool


class TracedFunction(Wrapper):
    def __init__(self, call: Call, function: Value) -> None:
        super().__init__(self._invoke, function)
        self.function = function
        self.site = call.site
        self.born = call.m.now()
        self.has_signature = call.get(1, "input_signature") != NONE
        self.relaxes_shapes = any(
            call.get(None, option, default=NO) != NO
            for option in ("reduce_retracing", "experimental_relax_shapes")
        )
        self._called: dict[Value, Guard] = {}  # as a method, it is a new function for each object
        self._graphs: dict[Hashable, tuple[Guard, Value]] = {}

    def parameter_names(self) -> list[str]:
        code = getattr(unbound(self.function), "code", None)
        names = [each.name for each in code.body.parameters if not each.stars] if code else []
        return names[len(self.function.args) :] if isinstance(self.function, Partial) else names

    def other_attribute(self, m: Machine, name: str) -> Value:
        if name in ("python_function", "__wrapped__"):
            return self.function
        return self.function.attribute(m, name) if name == "__name__" else foreign(name)

    def do_get_concrete_function(self, call: Call) -> Value:
        if not getattr(self.function, "owner", None):
            self._invoke(call.passing(*map(_from_spec, call.args)) if call.args else call)
        return foreign()

    def _invoke(self, call: Call) -> Value:
        m, tracer = call.m, call.m.state(Tracer)
        if tracer.runs_eagerly:
            with m.installed(traced=NONE):
                return self.function.call(call)
        owner = call.get(0) if getattr(self.function, "owner", None) else NONE
        called = self._called.get(owner, FALSE)
        self._called[owner] = m.logic.either(called, m.path)
        is_first_call = not m.logic.overlap(called, m.path)
        m.emit(Invoked(self, call, is_first_call))
        key = (*call.keywords, *map(_trace_type, leaves(call.values())))
        traced, result = self._graphs.get(key, (FALSE, NONE))
        if m.logic.implies(m.path, traced):
            return restructured(m, result, lambda leaf: _again(call, leaf))

        def start() -> Trace:
            trace = Trace(call, Traced.FUNCTION, self.function, is_first_call)
            trace.follows_a_call = m.logic.implies(m.path, called)
            return trace

        entry = m.path
        result = tracer.run_first(m, start, lambda trace: self._trace(call, trace))
        self._graphs[key] = entry, restructured(m, result, lambda leaf: leaf)
        return result

    def _trace(self, call: Call, trace: Trace) -> Value:
        m = call.m

        def symbolic(value: Value) -> Value:
            is_data = type(value) in (Const, Unknown) and value != NONE
            if holds_tensors(value) or is_array(value) or (self.has_signature and is_data):
                return m.state(Tracer).stand_in(m, value, trace, call.site)
            if isinstance(value, Unknown):
                trace.arguments.add(value)
            return value

        args = [restructured(m, value, symbolic) for value in call.args]
        keywords = {name: restructured(m, v, symbolic) for name, v in call.keywords.items()}
        if call.incomplete:
            for name in self.parameter_names()[len(args) : self._required_count()]:
                keywords.setdefault(name, symbolic(foreign(name)))
        return self.function.call(Call(m, call.site, args, keywords, call.incomplete))

    def _required_count(self) -> int:
        code = getattr(self.function, "code", None)
        return sum(p.default is None and not p.stars for p in code.body.parameters) if code else 0


def _trace_type(value: Value) -> Hashable:
    """Equal for arguments that may share a graph."""
    is_object = isinstance(value, Unknown) and not value.plain and value.name[:1].isupper()
    return value if isinstance(value, (Const, Instance)) or is_object else None


def _again(call: Call, result: Value) -> Value:
    if not isinstance(result, Node):
        return result
    tensor = call.m.state(Tracer).stand_in(
        call.m, Node(call.values()), current_trace(call.m), call.site
    )
    tensor.is_tensor = result.is_tensor
    return tensor


def _from_spec(value: Value) -> Value:
    if isinstance(value, Node) and value.op == "tf.TensorSpec":
        value = Node()
        value.is_tensor = True
    return value


@model("tf.function", "tf.eager.def_function.function")
def _function(call: Call) -> Value:
    def wrap(function: Value) -> Value:
        if isinstance(function, (Unknown, Node)):
            return Derived("", Node([function]))
        return TracedFunction(call, function)

    function = call.get(0, "func")
    return Native(lambda later: wrap(later.get(0))) if function == NONE else wrap(function)


@family(r"tf\.(py_function|numpy_function)")
def _python_op(call: Call, name: str) -> Value:
    """The function runs later, with values. Given none, this is a decorator."""

    def op(given: Call, *functions: Value) -> Value:
        given.m.escape([*functions, *given.values()], given.site)
        return make_op(given.m, given.values(), name)

    if call.get(0, "func") != NONE:
        return op(call)
    return Native(lambda wrap: Wrapper(lambda given: op(given, wrap.get(0)), wrap.get(0)))


@model("tf.init_scope", "tf.variable_creator_scope")
def _outside_the_trace(call: Call) -> Value:
    m = call.m

    def around(body: Block) -> None:
        with m.installed(**({"traced": NONE} if "traced" in m.context else {})):
            body(NONE)

    return Manager(around)


@family(
    r"tf\.(config\.(experimental_)?run_functions_eagerly|data\.experimental\.enable_debug_mode"
    r"|experimental\.numpy\.experimental_enable_numpy_behavior)"
)
def _run_eagerly(call: Call, name: str) -> None:
    """Once any of these may be on, nothing is claimed about what traced code can't do."""
    if call.get(0, "run_eagerly") != NO:
        call.m.state(Tracer).runs_eagerly = True
