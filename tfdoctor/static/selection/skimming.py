"""Makes the first pass over a large program a quick one, which only looks for suspects.

Most work goes into model code in other files, which adds weights and nothing else that a check
cares about. Past an allowance, such calls are passed over as making one variable, and no session
counts as lost. If anything then seems wrong, the entry point is followed again in full, and only
that pass gives findings.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from tfdoctor.source.file import SourceFile
from tfdoctor.source.import_graph import ImportGraph
from tfdoctor.source.syntax import Code, fact
from tfdoctor.static.engine.calls import Call
from tfdoctor.static.engine.functions import Function
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.selection.relevance import Heat
from tfdoctor.static.tensorflow.gfiles import Contents, GFile
from tfdoctor.static.tensorflow.graphs import GLOBAL, Graph, Resource, default_graph
from tfdoctor.static.tensorflow.sessions import Ran, Session
from tfdoctor.static.tensorflow.threads import Coordinator

_LARGE_PROGRAM = 256 << 10  # bytes of a script, with all of the user's code that it imports
# A call that is one step from these is followed too.
MAKES_INPUT = (
    "_producer\\(",
    r"train\.(shuffle_)?batch",
    "Provider\\(",
    "Queue\\(",
    r"placeholder\(",
)
_FOR_TRACED_CODE = 6_000  # its faults are in model code, and leave no suspect outside
_FOLLOWED = (Session, Coordinator, GFile, Contents)
_HANDLES_STATE = re.compile(
    rb"sess|Sess|Supervisor|\.run\(|\.eval\(|[Qq]ueue|producer|batch(_join)?\(|num_epochs|filenames_once"
    rb"|metrics\.|streaming_|able_from|HashTable|_iterator\(|Provider\(|GFile|gfile\.Open|ZipFile"
)
_ADDS_WEIGHTS = rb"[vV]ariable\(|layers\.|slim\.|[oO]ptimizer|minimize|_gradients\(|MovingAverage"


class Allowance(NamedTuple):
    work: int  # before any call is passed over
    doubts_weights: bool


_FOR_A_SESSION_SCRIPT = Allowance(60_000, doubts_weights=True)
FOR_A_SMALL_SCRIPT = Allowance(6_000, doubts_weights=True)  # one that makes no session
FOR_A_FUNCTION = Allowance(1_000, doubts_weights=True)
FOR_A_TEST = Allowance(500, doubts_weights=False)  # a test of ops needs no initializer


def allowance_for_script(source: SourceFile, imports: ImportGraph) -> Allowance:
    # Where a script handles input threads, its queues must be found however deep they lie.
    if b"Coordinator" not in source.code and imports.reaches_more_than(source, _LARGE_PROGRAM):
        return FOR_A_FUNCTION
    return _FOR_A_SESSION_SCRIPT


class SuspectError(Exception):
    """The quick pass can't clear this entry point."""


class Skimmer:
    def __init__(
        self, m: Machine, allowance: Allowance, input_heat: Callable[[SourceFile], Heat]
    ) -> None:
        self._m = m
        self._input_heat = input_heat
        self._allowance = allowance.work
        self._weights: dict[Graph, Resource] = {}
        m.passes_over = self._passes_over
        if allowance.doubts_weights:
            m.listen(Ran, self._ran)

    def _passes_over(self, function: Function, call: Call) -> bool:
        m, source = self._m, function.scope.source
        if m.budget.spent < self._allowance or source.path == m.script:
            return False
        if m.budget.spent < _FOR_TRACED_CODE and (
            "traced" in m.context or b"tf.function" in source.code
        ):
            return False
        if _handles_state(function.code) or any(
            isinstance(value, _FOLLOWED) for value in call.values()
        ):
            return False
        if self._input_heat(source).is_in(function.code.at):
            return False
        m.has_skimmed = True
        is_first = default_graph(m) not in self._weights
        if m.library.may_use_ambient(source) and (is_first or _may_add_weights(function.code)):
            weights = Resource(call, [GLOBAL])
            self._weights[weights.graph] = weights.graph.resources.pop()
        return True

    def _ran(self, ran: Ran) -> None:
        m, session = self._m, ran.session
        weights = self._weights.get(session.graph)
        if (
            weights
            and not ran.needs.setters
            and not m.logic.implies(m.here, session.ready(m, weights))
        ):
            raise SuspectError


@fact
def _handles_state(code: Code) -> bool:
    return bool(_HANDLES_STATE.search(code.at.text or b""))


@fact
def _may_add_weights(code: Code) -> bool:
    return bool(re.search(_ADDS_WEIGHTS, code.at.text or b""))
