"""Code that works only in a graph runs while eager execution is on."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node as Syntax

from tfdoctor.findings import Finding
from tfdoctor.findings.advice.versions import eager_gradients, eager_mode_conflict
from tfdoctor.source.file import SourceFile
from tfdoctor.source.lowering import text
from tfdoctor.static.checks import Check
from tfdoctor.static.engine.calls import Called, Site
from tfdoctor.static.engine.logic import FALSE
from tfdoctor.static.engine.modules import Imports
from tfdoctor.static.engine.values import NONE
from tfdoctor.static.library.registry import External
from tfdoctor.static.places import reached_from, tensorflow_name
from tfdoctor.static.selection.topics import ENABLES_EAGER, may_be_eager
from tfdoctor.static.tensorflow.nodes import Node
from tfdoctor.static.tensorflow.sessions import Ran, Session, fetched_values
from tfdoctor.static.verdicts import by_default
from tfdoctor.versions.names import (
    TURNS_EAGER_OFF,
    is_graph_code,
    missing_from,
    turns_eager_off,
)

_GRADIENTS = ("tf.gradients", "tf.hessians")
GRAPH_ONLY = {
    *("tf.placeholder", "tf.sparse_placeholder", "tf.summary.FileWriter", *_GRADIENTS),
    *(f"tf.{kind}Reader" for kind in ("TFRecord", "TextLine", "WholeFile", "FixedLengthRecord")),
    *(f"tf.train.{kind}input_producer" for kind in ("", "string_", "slice_", "range_")),
    *(
        f"tf.train.{name}"
        for name in ("batch", "shuffle_batch", "batch_join", "shuffle_batch_join")
    ),
    *("tf.train.start_queue_runners", "tf.train.QueueRunner", "tf.train.import_meta_graph"),
    "tf.data.make_initializable_iterator",
}
# Given a graph or variables, these can do without a default graph.
GRAPH_ONLY_WHEN_BARE = {"tf.train.Saver", "tf.train.Supervisor", "tf.summary.merge_all"}
# With any of these in a program, the mode can't be told from what the interpreter sees.
_STEERS_THE_MODE = (b"executing_eagerly", b"__enter__(", b"enter_context(", b"graph_mode", b"exec(")
_LEAVE_THE_MODE = {"keras", "tf_keras", "tensorflow_hub", "tensorflow_datasets", "tfdoctor"}


class _Conflict(NamedTuple):
    site: Site
    what: str
    is_gradient: bool = False


def _is_tensorflows(function: str) -> bool:
    return function.startswith("tf.")


class EagerMode(Check):
    def listen(self) -> None:
        self._conflict: _Conflict | None = None
        self._enabled_at: Site | None = None
        self._disabled_at: Site | None = None
        self._has_own_graph = False
        self._was_eager: dict[Syntax, bool] = {}  # each time that this call was made
        if may_be_eager(self.subject) or self._may_be_enabled_elsewhere():
            self.m.listen_for_calls(_is_tensorflows, self._called)
            self.m.listen(Ran, self._ran)

    def _may_be_enabled_elsewhere(self) -> bool:
        subject = self.subject
        return subject.is_small_script and any(
            ENABLES_EAGER in each.code for each in subject.program()
        )

    def _is_eager(self) -> bool:
        m = self.m
        if self._disabled_at or not (self._enabled_at or self.subject.target.starts_eager):
            return False
        # An unseen `with` or decorator may bring a graph, and so may an unseen caller.
        return not (
            self._has_own_graph
            or {"graph", "traced", "caller", "setting_up"} & m.context.keys()
            or not isinstance(m.context.get("session"), (Session, type(None)))
            or getattr(m.context.get("scope"), "may_reuse", False)
            or m.is_under_unseen_decorator()
        )

    def _called(self, event: Called) -> None:
        m, (name, call) = self.m, event
        if name[3:] in TURNS_EAGER_OFF:
            self._disabled_at = self._disabled_at or call.site
        elif name.endswith(".enable_eager_execution") and m.logic.implies(m.alive, m.path):
            self._enabled_at = call.site
        elif name == "tf.InteractiveSession" and call.get(1, "graph") != NONE:
            self._has_own_graph = True
        is_eager, node = self._is_eager(), call.site.node
        self._was_eager[node] = is_eager and self._was_eager.get(node, True)
        is_bare = name in GRAPH_ONLY_WHEN_BARE and not call.values() and not call.incomplete
        if is_eager and (name in GRAPH_ONLY or is_bare):
            callee = text(node.child_by_field_name("function") or node)
            self._note(_Conflict(call.site, f"`{callee}`", name in _GRADIENTS))

    def _ran(self, ran: Ran) -> None:
        for each in fetched_values(self.m.narrow(ran.fetches), through_choices=False):
            if isinstance(each, Node) and each.site and self._stems_from_eager(each):
                self._note(_Conflict(ran.site, "fetching a tensor from a session"))

    def _stems_from_eager(self, node: Node) -> bool:
        """Operators make no call, so their operands tell."""
        pending, seen = [node], set()
        while pending:
            node = pending.pop()
            if node.site and node not in seen and (node.is_tensor or node.is_variable):
                seen.add(node)
                if node.site.node in self._was_eager:
                    if self._was_eager[node.site.node]:
                        return True
                else:
                    pending += (each for each in node.inputs if isinstance(each, Node))
        return False

    def _note(self, conflict: _Conflict) -> None:
        m = self.m
        if self._conflict or m.handling or self.expects("RuntimeError", "ValueError", "TypeError"):
            return
        if by_default(m, m.here) != FALSE:
            self._conflict = conflict

    def conclude(self, saw_the_end: bool) -> Iterator[Finding]:
        if not self._conflict or not self._is_a_program() or not self._is_mode_certain():
            return
        self.require_whole_syntax()
        site, what, is_gradient = self._conflict
        if self._is_guarded(site):
            return
        from tfdoctor.static.api.references import References
        from tfdoctor.static.repairs import graph_mode

        subject = self.subject
        v1 = tensorflow_name(subject.source)
        root = References(subject.source, subject.spelled).root_import()
        if root and root.alias == v1 and not root.meaning.endswith("v1"):
            v1 += ".compat.v1"
        if is_gradient and not self.m.tracked:
            yield eager_gradients(site.location, what, v1)
            return
        imported_at = call_after = subject.source.locate(root.node) if root else None
        needs_eager, repair = graph_mode.relies_on_eager(subject), None
        if self._enabled_at:
            repair = graph_mode.instead_of_enabling(subject, self._enabled_at)
        elif not needs_eager and (spot := graph_mode.spot_for_program(subject)):
            repair = graph_mode.turn_off(spot, self._disabled_at)
            v1, call_after = spot.v1, spot.subject.source.locate(spot.statement)
        if repair and not self.m.tracked:  # with no session, the rest may be meant to run eagerly
            repair = None
        yield eager_mode_conflict(
            site.location,
            what,
            v1,
            imported_at=imported_at,
            call_after=call_after,
            enabled_at=self._enabled_at.location if self._enabled_at else None,
            disabled_at=self._disabled_at.location if self._disabled_at else None,
            needs_eager=needs_eager,
            evidence=[*reached_from(self.m, site), *subject.pin_notes()],
        )._replace(repair=repair)

    def _is_a_program(self) -> bool:
        """A module may be imported by a program that has turned eager execution off."""
        m, source = self.m, self.subject.source
        frame = m.state(Imports).module(source.path).frame
        if not frame or not frame.is_script:
            return False
        is_run = b"__main__" in source.code or not source.path.endswith(".py")
        return bool(is_run or self._enabled_at or any(isinstance(x, Session) for x in m.tracked))

    def _is_mode_certain(self) -> bool:
        subject = self.subject
        package = self.m.project.source_of(os.path.dirname(subject.source.path))
        sources = [*subject.program(), *(subject.about(package).program() if package else ())]
        for source in sources:
            # If the script's own call was seen, it came too late.
            is_late = source is subject.source and self._disabled_at is not None
            if not is_late and turns_eager_off(source.code.decode()):
                return False
            if any(sign in source.code for sign in _STEERS_THE_MODE):
                return False
            if self._imports_unseen_code(source) or self._must_be_ported_first(source):
                return False
        return True

    def _imports_unseen_code(self, source: SourceFile) -> bool:
        """Some libraries turn eager execution off as they load."""
        for origin, name, _ in source.outline.imports:
            module = (origin or name).decode()
            is_known = External(module).plain or module.partition(".")[0] in _LEAVE_THE_MODE
            if not is_known and not self.m.project.resolve(module, source.path):
                return True
        return False

    def _must_be_ported_first(self, source: SourceFile) -> bool:
        """Then the advice of `removed-api` turns eager execution off too."""
        other = self.subject.about(source)
        absent = (missing_from(other.target, name) for name in other.spelled.names())
        if not any(each and is_graph_code(each.name) for each in absent):
            return False
        from tfdoctor.static.api.absent import AbsentNames

        return any(is_graph_code(each.missing.name) for each in AbsentNames(other).occurrences)

    def _is_guarded(self, site: Site | None) -> bool:
        from tfdoctor.static.api.guards import Guards

        while site and not Guards(site.frame.source).cover(site.node):
            site = site.frame.caller
        return site is not None
