"""What traced code can't do: create variables anew, read values, or let tensors out."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from tfdoctor.findings.advice import functions as advice
from tfdoctor.static.checks import Check
from tfdoctor.static.engine.calls import Called, Site, Tested, leaves
from tfdoctor.static.engine.logic import FALSE
from tfdoctor.static.engine.values import Unknown, Value
from tfdoctor.static.places import reached_from, tensorflow_2_name
from tfdoctor.static.tensorflow.functions import Invoked
from tfdoctor.static.tensorflow.nodes import Built
from tfdoctor.static.tensorflow.tracing import (
    OPTIMIZERS,
    Created,
    Home,
    Returned,
    Trace,
    Tracer,
    current_trace,
    unbound,
)
from tfdoctor.static.verdicts import by_default

# The exceptions read only static facts, or catch the error.
_NEEDS_VALUES = (
    r"math\.(?!prod)\w+|numpy\.(random\.|linalg\.|fft\.)?"
    r"(?!(shape|ndim|size|flip|rollaxis|iterable|str_|is(scalar|subdtype|\w+obj)"
    r"|array_equ\w+|\w+_from|\w*type|[fi]info|vectorize|bmat|shuffle)$)[a-z]\w+"
)
_CONVERSIONS = ("builtins.float", "builtins.int")  # in a trace, AutoGraph makes casts of these
_MAY_PASS_THROUGH = ("tf.cast", "tf.to_")  # given the type that it has, a tensor is left as it is


class TracedCode(Check):
    def listen(self) -> None:
        self._tracer = self.m.state(Tracer)
        self._optimizers: set[str] = set()  # the classes that were called
        self._handled: set[Value] = set()  # optimizers that may have their variables
        self._faulty: set[Value] = set()  # tracing stops at a function's first fault
        self.m.listen_for_calls(bool, self._called)
        self.m.listen(Created, self._created)
        self.m.listen(Built, self._built)
        self.m.listen(Tested, lambda event: self._used([event.value], event.site))
        self.m.listen(Invoked, lambda event: self._used(event.call.values(), event.call.site))
        self.m.listen(Returned, self._returned)

    def _is_news(self, trace: Trace, *errors: str) -> bool:
        m, running = self.m, current_trace(self.m)
        function = unbound(trace.function)
        if function in self._faulty or self._tracer.runs_eagerly or self.expects(*errors):
            return False
        if m.handling or by_default(m, m.here) == FALSE or (running and not running.is_certain(m)):
            return False
        self._faulty.add(function)
        return True

    def _created(self, event: Created) -> None:
        site, trace = event
        if trace.is_repeat and self._is_news(trace, "ValueError"):
            self.findings.append(
                advice.variable_in_function(
                    site.location, trace.site.location, trace.kind, name=trace.name
                )
            )

    def _called(self, event: Called) -> None:
        name, call = event
        if "optimizers." in name:
            self._optimizers.add(name.rpartition(".")[2])
        elif self._optimizers:
            self._follow_optimizers(event)
        if not self._tracer.has_traced:
            return
        if name == ".numpy" and call.receiver:
            self._used([call.receiver], call.site)
            trace = current_trace(self.m)
            if trace and self._is_symbolic(call.receiver, trace):
                self._read(call.site, trace)
        elif name in _CONVERSIONS:
            self._used(call.args, call.site)
        elif re.fullmatch(_NEEDS_VALUES, name):
            self._used(call.values(), call.site)
            trace = current_trace(self.m)
            if trace and any(self._homes(call.values())):
                self._read(call.site, trace)

    def _follow_optimizers(self, event: Called) -> None:
        name, call = event
        optimizer, trace = call.receiver, current_trace(self.m)
        if (
            name == ".apply_gradients"
            and isinstance(optimizer, Unknown)
            and optimizer.name in self._optimizers
            and re.fullmatch(OPTIMIZERS, optimizer.name)
            and optimizer not in self._handled
            and trace
            and trace.follows_a_call
            and self._is_news(trace, "ValueError")
        ):
            self.findings.append(
                advice.variable_on_later_call(
                    call.site.location,
                    trace.site.location,
                    tensorflow_2_name(call.site),
                    name=trace.name,
                )
            )
        self._handled.update(leaves([optimizer, *call.values()] if optimizer else call.values()))

    def _is_symbolic(self, value: Value, trace: Trace) -> bool:
        """Of a value that has a `numpy` method."""
        if value in trace.arguments or getattr(value, "is_variable", False):
            return True
        if home := self._tracer.home_of(value):
            return home.is_open() and not getattr(value, "receiver", None)
        if not isinstance(value, Unknown) or not value.operands:
            return False
        first, *others = value.operands
        if value.operation == "()":
            is_model = isinstance(first, Unknown) and not first.plain and not first.receiver
            return is_model and any(self._is_symbolic(each, trace) for each in others)
        operands = [first] if value.operation == "[]" else value.operands
        return any(self._is_symbolic(each, trace) for each in operands)

    def _read(self, site: Site, trace: Trace) -> None:
        errors = ("AttributeError", "NotImplementedError", "TypeError")
        if trace.is_first_call and self._is_news(trace, *errors):
            self.findings.append(
                advice.eager_value_in_function(
                    site.location,
                    trace.kind,
                    trace.site.location,
                    tensorflow_2_name(site),
                    name=trace.name,
                )
            )

    def _built(self, event: Built) -> None:
        node = event.node
        if node.is_tensor and not node.op.startswith(_MAY_PASS_THROUGH):
            self._used(node.inputs, event.site)

    def _returned(self, event: Returned) -> None:
        self._used([event.value], event.trace.site)

    def _homes(self, values: Iterable[Value]) -> Iterator[Home]:
        return (home for value in values for home in self._tracer.homes_in(self.m, value))

    def _used(self, values: Iterable[Value], site: Site) -> None:
        running = current_trace(self.m)
        if not self._tracer.has_traced or (running and not running.is_first_call):
            return
        for home in self._homes(values):
            errors = ("TypeError", "AttributeError", "InaccessibleTensorError")
            if not home.is_open() and self._is_news(home.trace, *errors):
                self.findings.append(
                    advice.leaked_graph_tensor(
                        site.location,
                        home.site.location,
                        home.kind,
                        tensorflow_2_name(site),
                        name=home.trace.name,
                        evidence=reached_from(self.m, site),
                    )
                )
