"""Python's `if`, `while`, `and`, `or` or `not` is applied to a graph tensor."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tfdoctor.findings import Finding
from tfdoctor.findings.advice.building import tensor_as_bool
from tfdoctor.source.lowering import text
from tfdoctor.static.checks import Check
from tfdoctor.static.engine.calls import Called, Site, Tested
from tfdoctor.static.engine.logic import FALSE, TRUE
from tfdoctor.static.engine.values import Value
from tfdoctor.static.places import reached_from, tensorflow_name
from tfdoctor.static.tensorflow.needs import Needs
from tfdoctor.static.tensorflow.nodes import Node
from tfdoctor.static.tensorflow.sessions import Ran
from tfdoctor.static.verdicts import by_default
from tfdoctor.versions.names import TURNS_EAGER_OFF

_TYPE_TESTS = (
    "isinstance",
    "type",
    "hasattr",
    "getattr",
    "callable",
    "is_tensor",
    "constant_value",
)


class _Test(NamedTuple):
    tensor: Node
    site: Site
    between_runs: bool


def _builtin_at(site: Site) -> str | None:
    function = site.node.child_by_field_name("function")
    return text(function) if function and text(function) in ("max", "min") else None


def _may_ask_the_type(function: str) -> bool:
    return function.startswith(".") or function.endswith(_TYPE_TESTS)


def _turns_eager_off(function: str) -> bool:
    return function.removeprefix("tf.") in TURNS_EAGER_OFF


class TensorAsBool(Check):
    def listen(self) -> None:
        self._tests: list[_Test] = []
        self._inspected: set[Value] = set()  # code that asks for the type handles both kinds
        self._runs: list[Ran] = []
        self._is_graph_mode = False
        self.m.listen(Tested, self._tested)
        self.m.listen_for_calls(_may_ask_the_type, self._inspects)
        self.m.listen_for_calls(_turns_eager_off, self._turned_off)
        self.m.listen(Ran, self._runs.append)

    def _inspects(self, event: Called) -> None:
        arguments = event.call.args
        if arguments and isinstance(arguments[0], Node):
            self._inspected.add(arguments[0])

    def _turned_off(self, event: Called) -> None:
        self._is_graph_mode = self.m.logic.implies(self.m.alive, self.m.path)

    def _tested(self, event: Tested) -> None:
        m, tensor = self.m, self.m.narrow(event.value)
        if not isinstance(tensor, Node) or not tensor.is_tensor or tensor.is_record:
            return
        # AutoGraph turns such tests into ops, and an unseen decorator may apply it.
        if "traced" in m.context or m.is_under_unseen_decorator():
            return
        if m.handling or self.expects("TypeError") or by_default(m, m.here) == FALSE:
            return
        if self._inspected.isdisjoint([tensor, *tensor.inputs]):
            self._tests.append(_Test(tensor, event.site, bool(self._runs)))

    def conclude(self, saw_the_end: bool) -> Iterator[Finding]:
        for tensor, site, between_runs in self._tests:
            if tensor.site and self._is_symbolic(tensor):
                yield tensor_as_bool(
                    site.location,
                    tensor.site.location,
                    tensorflow_name(site.frame.source),
                    between_runs=between_runs,
                    builtin=_builtin_at(site),
                    evidence=reached_from(self.m, site),
                )

    def _is_symbolic(self, tensor: Node) -> bool:
        """An eager tensor has a truth value."""
        if tensor.is_symbolic or self._is_graph_mode:
            return True
        with self.m.back_when(TRUE):
            resources = Needs(self.m, [tensor]).resources
        return any(not resources.keys().isdisjoint(ran.needs.resources) for ran in self._runs)
