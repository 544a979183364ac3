"""Makes the first pass over a program a quick one, which only looks for suspects.

Most work goes into model code, which adds weights and nothing else that a check cares about. Past
an allowance, calls of it are passed over, its modules aren't run, and no session counts as lost.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tfdoctor.source.file import SourceFile
from tfdoctor.source.outline import Span
from tfdoctor.source.syntax import fact
from tfdoctor.static.engine.calls import Call, leaves
from tfdoctor.static.engine.classes import Instance
from tfdoctor.static.engine.functions import Function
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.modules import Module
from tfdoctor.static.engine.values import NONE, Unknown, Value, foreign
from tfdoctor.static.selection.allowances import Allowance
from tfdoctor.static.selection.search import occur
from tfdoctor.static.skimming.layers import Layers
from tfdoctor.static.skimming.model_code import ModelCode
from tfdoctor.static.skimming.suspicion import Suspicion
from tfdoctor.static.tensorflow.gfiles import Contents, GFile
from tfdoctor.static.tensorflow.nodes import Built
from tfdoctor.static.tensorflow.sessions import Session
from tfdoctor.static.tensorflow.threads import Coordinator

_FOR_TRACED_CODE = 6_000  # its faults are in model code, and leave no suspect outside
_FOLLOWED = (Session, Coordinator, GFile, Contents)
_ADDS_WEIGHTS = (
    *(r"ariable\(", r"layers\.", r"slim\."),
    *("ptimizer", "minimize", r"_gradients\(", "MovingAverage"),
)


class Skimmer:
    def __init__(self, m: Machine, allowance: Allowance, model_code: ModelCode) -> None:
        self._m = m
        self._is_model_code = model_code.is_at
        self._allowance = allowance.work
        self._layers = Layers(m)
        self._suspicion = Suspicion(m, allowance)
        m.is_hurried = m.has_skimmed = allowance.is_hurried
        if allowance.patience:
            m.budget.shorten_patience(allowance.patience)
            if allowance.work:  # then only a call that builds no op is cut short
                m.listen(Built, lambda event: m.budget.note_progress())
        m.call_function = self._call
        m.stand_in_for_member = self._stand_in

    @property
    def has_left_out_code(self) -> bool:
        return self._m.has_skimmed or self._layers.has_stood_in

    def _call(self, function: Function, call: Call) -> Value:
        source, span = function.scope.source, function.code.at.byte_range
        if self._may_skim(source) and self._is_model_code(source, span) and not _matters(call):
            return self._pass_over(source, span, call, function.skip)
        return self._layers.call(function, call)

    def _stand_in(self, module: Module, source: SourceFile, name: str) -> Value | None:
        span = self._may_skim(source) and source.outline.definition(name.encode())
        if not span or not self._is_model_code(source, span):
            return None
        self._m.has_skimmed = True

        def skip(call: Call) -> Value:
            return call.unseen(foreign(name), call.m.library.may_use_ambient(source))

        def on_call(call: Call) -> Value:
            if self._may_skim(source) and not _matters(call):
                return self._pass_over(source, span, call, skip)
            return (module.exported(call.m, name) or foreign(name)).call(call)

        return _Unread(name, on_call)

    def _may_skim(self, source: SourceFile) -> bool:
        m = self._m
        if (spent := m.budget.spent) < self._allowance:
            return False
        if source.path == m.script and not m.is_hurried:
            return False
        return spent >= _FOR_TRACED_CODE or not ("traced" in m.context or _has_traced_code(source))

    def _pass_over(
        self, source: SourceFile, span: Span, call: Call, skip: Callable[[Call], Value]
    ) -> Value:
        self._m.has_skimmed = True
        text = source.code[slice(*span)]
        self._suspicion.note_skipped(call, partial(occur, text, _ADDS_WEIGHTS))
        result = skip(call)
        gives_nothing = text.startswith(b"def ") and not occur(text, ("return", "yield", "raise"))
        return NONE if gives_nothing else result


class _Unread(Unknown):
    """A function or class whose module has not been run."""

    def __init__(self, name: str, on_call: Callable[[Call], Value]) -> None:
        super().__init__(name, plain=False)
        self._on_call = on_call

    def call(self, call: Call) -> Value:
        return self._on_call(call)


def _matters(call: Call) -> bool:
    """Whether it is handed state, or is a decorator of the file that is being checked."""
    if (
        call.site.node.type == "function_definition"
        and call.site.frame.source.path == call.m.script
    ):
        return True
    given = leaves(call.values())
    fields = (each.fields for each in given if isinstance(each, Instance))
    return any(isinstance(value, _FOLLOWED) for value in leaves([*given, *fields]))


@fact
def _has_traced_code(source: SourceFile) -> bool:
    return b"tf.function" in source.usual.text
