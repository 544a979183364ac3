"""A long loop makes a new `tf.function`, or gives one a new Python value or shape, on each pass."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

from tfdoctor.findings import Finding
from tfdoctor.findings.advice import functions as advice
from tfdoctor.static.checks import Check
from tfdoctor.static.engine.calls import Call, Called, Site, leaves
from tfdoctor.static.engine.containers import Seq
from tfdoctor.static.engine.frames import Loop
from tfdoctor.static.engine.functions import Function
from tfdoctor.static.engine.loops import Counted, Endless
from tfdoctor.static.engine.values import NONE, Const, Unknown, Value, constant
from tfdoctor.static.places import tensorflow_2_name
from tfdoctor.static.tensorflow.functions import Invoked, TracedFunction
from tfdoctor.static.tensorflow.nodes import Built, Node
from tfdoctor.static.tensorflow.tensors import is_array
from tfdoctor.static.tensorflow.tracing import CREATES_VARIABLES, unbound

_FEWEST_PASSES = 10
_MAKES_A_MODEL = rf"{CREATES_VARIABLES}|.*(load|load_model|Sequential|Model|KerasLayer)"
_TAKES_A_SHAPE = r"tf\.(zeros|ones|fill|range|eye|random[._](normal|uniform))"
_SIZED_ARRAYS = ("zeros", "ones", "arange", "eye", "rand", "randn")
_DRAWS = ("random.random", "random.uniform", "random.gauss", "time.time")
_KEEPS_THE_SHAPE = ("tf.constant", "tf.cast")


class Retracing(Check):
    def listen(self) -> None:
        self._model_made_at = 0
        self._fresh: set[tuple[Loop, object]] = set()  # the loop has made and called this function
        self._passed: dict[tuple[Loop, object, str], Value] = {}
        self._grows_with: dict[Site, Loop | None] = {}  # by the call that makes the tensor
        self._growing: dict[Value, Loop] = {}
        self._told: set[object] = set()
        self.m.listen_for_calls(_makes_a_model, self._model_made)
        self.m.listen_for_calls(_sets_a_shape, self._shape_set)
        self.m.listen(Built, self._built)
        self.m.listen(Invoked, self._invoked)

    def _model_made(self, event: Called) -> None:
        if self.m.loops:
            self._model_made_at = self.m.now()

    def _shape_set(self, event: Called) -> None:
        name, call = event
        if self.m.loops:
            first = call.get(0, "shape")
            loop = self._resized_by(first) if name in _KEEPS_THE_SHAPE else self._counting([first])
            self._grows_with[call.site] = loop

    def _built(self, event: Built) -> None:
        if self._passed and event.node.op == "tf.concat":
            for (passed_in, _, _), value in self._passed.items():
                passed_in.wants_second_pass |= value in event.node.inputs
        if self._grows_with and (loop := self._grows_with.pop(event.site, None)):
            self._growing[event.node] = loop

    def _invoked(self, event: Invoked) -> None:
        function, call, is_first_call = event
        m = self.m
        if not m.loops or "traced" in m.context or function.site.node in self._told:
            return
        if function.born > m.loops[0].began:
            if is_first_call:
                self._made_anew(function)
            if function.born > m.loops[-1].began:
                return
        if not function.has_signature:
            named = zip(function.parameter_names(), call.args, strict=False)
            for name, value in (*named, *call.keywords.items()):
                self._passes(function, call, name, m.narrow(value))

    def _made_anew(self, function: TracedFunction) -> None:
        m, target = self.m, unbound(function.function)
        around = [loop for loop in m.loops if loop.began < function.born]
        loop = around[-1]
        # Each new model needs a function of its own, and an inner loop pays for its trace.
        is_reused = len(around) < len(m.loops)
        if (
            not isinstance(target, Function)
            or self._model_made_at > loop.began
            or any(_is_object_from(loop, value) for value in leaves(function.function.held()))
            or not self._is_long(around, must_know=is_reused)
            or not m.recurs_in(loop)
        ):
            return
        loop.wants_second_pass = True
        if (loop, target.code) in self._fresh:  # so nothing kept the first one
            self._tell(
                function,
                advice.retracing_of_new_function(
                    function.site.location,
                    loop.site.location,
                    tensorflow_2_name(function.site),
                    name=target.name,
                ),
            )
        self._fresh.add((loop, target.code))

    def _passes(self, function: TracedFunction, call: Call, name: str, value: Value) -> None:
        target, word = unbound(function.function), advice.retracing_for_argument
        loop = self._counting([value]) if isinstance(value, Unknown) else None
        loop = loop or self._stepping(call, name, value) or self._drawing(call, name, value)
        if loop and _must_be_python(target, name):
            return
        if not loop and not function.relaxes_shapes:
            loop = self._resized_by(value) or self._extending(call, name, value)
            word = advice.retracing_for_shape
        if loop and loop.began > function.born and self.m.recurs_in(loop):
            tf, title = tensorflow_2_name(call.site), getattr(target, "name", "")
            self._tell(function, word(call.site.location, loop.site.location, name, tf, title))

    def _tell(self, function: TracedFunction, finding: Finding) -> None:
        if function.site.node not in self._told:
            self._told.add(function.site.node)
            self.findings.append(finding)

    @staticmethod
    def _is_long(loops: list[Loop], must_know: bool = False) -> bool:
        counts = [loop.count for loop in loops]
        known = math.prod(count for count in counts if count)
        return known >= _FEWEST_PASSES or (None in counts and not must_know)

    def _counting(self, values: Iterable[Value]) -> Loop | None:
        """The running loop for each of whose passes one of these is a new Python number."""
        for value in leaves(values):
            counter = _without_arithmetic(value)
            if isinstance(counter, Unknown) and counter.operation == "[]":
                numbers = counter.operands[0]
                for loop in self.m.loops:
                    if _numbers_the_passes(numbers, loop) and self._is_long([loop]):
                        return loop
        return None

    def _earlier(self, loop: Loop, call: Call, name: str, value: Value) -> Value | None:
        """The argument in the loop's first pass, if this is another one."""
        loop.wants_second_pass = True
        first = self._passed.setdefault((loop, call.site.node, name), value)
        return None if first is value or not loop.is_second_pass else first

    def _stepping(self, call: Call, name: str, value: Value) -> Loop | None:
        """The running loop that changes a Python number, as `step += 1` does."""
        counter = _without_arithmetic(value)
        if not isinstance(counter, Unknown) or counter.operation != "loop":
            return None
        start, depth = map(constant, counter.operands)
        ends = [end for end in map(constant, counter.limits) if type(end) is int]
        if type(start) not in (int, float) or any(
            abs(end - start) < _FEWEST_PASSES for end in ends
        ):
            return None
        loops = self.m.loops[depth:]
        for index, loop in enumerate(loops):
            first = self._earlier(loop, call, name, value)
            if (
                first
                and _without_arithmetic(first) is counter
                and self._is_long(loops[: index + 1])
            ):
                return loop
        return None

    def _drawing(self, call: Call, name: str, value: Value) -> Loop | None:
        drawn, loop = _without_arithmetic(value), self.m.loops[-1]
        if not isinstance(drawn, Unknown) or drawn.operation != "()":
            return None
        if getattr(drawn.operands[0], "canonical", "") not in _DRAWS or not self._is_long([loop]):
            return None
        return loop if self._earlier(loop, call, name, drawn) else None

    def _extending(self, call: Call, name: str, value: Value) -> Loop | None:
        """The running loop that adds to the end of a tensor."""
        loop = self.m.loops[-1]
        if not isinstance(value, Node) or not value.is_tensor or not self._is_long([loop]):
            return None
        first = self._passed.setdefault((loop, call.site.node, name), value)
        return loop if value.op == "tf.concat" and first in value.inputs else None

    def _resized_by(self, value: Value) -> Loop | None:
        if not isinstance(value, Unknown) or not value.operands:
            return self._growing.get(value)
        first, *others = value.operands
        if value.operation == "()" and value.name == "astype" and isinstance(first, Unknown):
            return self._resized_by(first.receiver or NONE)
        if value.operation == "()" and value.name in _SIZED_ARRAYS:
            return self._counting(others)
        key = others[0] if value.operation == "[]" else NONE
        if isinstance(key, Unknown) and key.operation == ":" and is_array(first):
            moving = [bound for bound in key.operands if type(bound) is not Const]
            return self._counting(moving) if len(moving) == 1 else None
        return None


def _makes_a_model(function: str) -> bool:
    return bool(re.fullmatch(_MAKES_A_MODEL, function))


def _sets_a_shape(function: str) -> bool:
    return function in _KEEPS_THE_SHAPE or bool(re.fullmatch(_TAKES_A_SHAPE, function))


def _is_object_from(loop: Loop, value: Value) -> bool:
    """Whether it is what the loop goes over, and may be a model."""
    if isinstance(value, Unknown) and value.operation == "[]":
        return not value.plain and value.operands[0] is loop.subject
    return (
        type(value) is not Const and isinstance(loop.subject, Seq) and value in loop.subject.items
    )


def _numbers_the_passes(numbers: Value, loop: Loop) -> bool:
    operation = getattr(numbers, "operation", "")
    if numbers is loop.subject:
        return isinstance(numbers, (Counted, Endless)) or operation == "range"
    if operation == "enumerate" and isinstance(numbers, Unknown) and isinstance(loop.subject, Seq):
        source = numbers.operands[0]
        is_short = (
            isinstance(source, Seq) or getattr(source, "count", _FEWEST_PASSES) < _FEWEST_PASSES
        )
        return not is_short and any(
            getattr(leaf, "operands", ())[:1] == (numbers,) for leaf in leaves([loop.subject])
        )
    return False


def _without_arithmetic(value: Value) -> Value:
    """The `x` of `2 * x + 1`: what a number follows, with a value of its own for each."""
    while isinstance(value, Unknown) and value.operation in ("+", "-", "*", "/", "**", "float"):
        moving = [each for each in value.operands if type(constant(each)) not in (int, float)]
        if len(moving) != 1:
            break
        value = moving[0]
    return value


def _must_be_python(function: Value, parameter: str) -> bool:
    """Whether it may pick from a Python list, or go into a name, where no tensor would do."""
    text = function.code.at.text if isinstance(function, Function) else None
    use = rf"s\[{parameter}\]\s*[(.]|\{{{parameter}\b|(str|format)\({parameter}\b|% {parameter}\b"
    return not text or bool(re.search(use.encode(), text))
