"""The surroundings of a fault in one session: where a step can go, and how it is spelled there."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from tree_sitter import Node

from tfdoctor.findings.repairs import Edit, Import, Move
from tfdoctor.source.lowering import text
from tfdoctor.static.engine.calls import Site, leaves
from tfdoctor.static.engine.frames import Frame
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import Value
from tfdoctor.static.history import History
from tfdoctor.static.library.registry import External
from tfdoctor.static.places import holds, imported_tensorflow, names_in, tensorflow_name
from tfdoctor.static.repairs import moves, usage
from tfdoctor.static.repairs.steps import (
    Gap,
    Step,
    code_of,
    order_of,
    own_nodes,
    statement_of,
    trail,
)
from tfdoctor.static.subject import Subject
from tfdoctor.static.tensorflow.managed import ManagedSession
from tfdoctor.static.tensorflow.queues import Queue
from tfdoctor.static.tensorflow.sessions import Ran, Session

_START_OF_A_CALL = 400  # bytes
_KEEPS_THE_GRAPH = re.compile(r"([\w.]+\.(name_scope|variable_scope|arg_scope|device)|open)\(")
_ONLY_IN_1 = (
    r"\.(Session|InteractiveSession|placeholder|get_variable|global_variables\w*|contrib)\b"
)


def _start_of(call: Node, frame: Frame) -> str:
    """Its whole text would be read again for each link of a chain."""
    end = min(call.end_byte, call.start_byte + _START_OF_A_CALL)
    return frame.source.code[call.start_byte : end].decode(errors="ignore")


class Scene:
    """Made while the faulty line runs, as names and defaults change later."""

    def __init__(self, m: Machine, subject: Subject, session: Session, use: Site) -> None:
        self.m = m
        self.subject = subject
        self.session = session
        self.use = use
        self.path = m.path
        self.loop_depth = len(m.loops)
        self.history = m.state(History)
        self._runs_so_far = len(self.history.runs)
        sites = [use, session.site, *(provided.site for provided in session.provisions)]
        frames = {step.frame for site in sites for step in trail(site)}
        self._names = {frame: list(names_in(frame)) for frame in frames}
        m.steps += sum(map(len, self._names.values())) // 16
        self._has_graph = m.current("graph") is session.graph
        self._graph_is_ambient = m.defaults.get("graph") is session.graph
        self._session_is_ambient = m.defaults.get("session") is session

    def affords_repair(self) -> bool:
        m = self.m
        return not m.reads_sketches and m.budget.affords_repair(len(self.use.frame.source.code))

    @property
    def builds(self) -> list[Site]:
        graph = self.session.graph
        made = [*(r.site for r in graph.resources), *(each.site for each in graph.initializers)]
        return [self.session.site, *made, *graph.savers]

    @property
    def actions(self) -> list[Site]:
        """All that is done with the session."""
        session, history = self.session, self.history
        return [
            session.site,
            *(provided.site for provided in session.provisions),
            *(run.ran.site for run in history.runs_in(session)),
            *(started.site for started in history.starts_in(session)),
            *filter(None, [session.closed_at, session.lost_at]),
        ]

    @property
    def takers(self) -> list[Site]:
        """The runs that take from a queue."""
        runs = self.history.runs_in(self.session)
        return list({ran.site for ran, _ in runs if any(isinstance(s, Queue) for s in ran.sources)})

    @property
    def takes_later(self) -> bool:
        """Whether a run takes from a queue after the use."""
        later = {ran.site for ran in self.runs_on_path(self._runs_so_far)}
        return not later.isdisjoint(self.takers)

    def runs_on_path(self, skipped: int = 0) -> list[Ran]:
        return [
            ran
            for ran, branch in self.history.runs[skipped:]
            if ran.session is self.session and self.m.logic.overlap(branch, self.path)
        ]

    def written(self, pattern: re.Pattern[str]) -> list[Site]:
        """Calls between the session and the use, even on branches that this run doesn't take."""
        frames = {step.frame for site in (self.use, self.session.site) for step in trail(site)}
        sites = [
            Site(frame, node)
            for frame in frames
            for node in own_nodes(frame)
            if node.type == "call" and pattern.match(_start_of(node, frame))
        ]
        first, last = order_of(self.session.site), order_of(self.use)
        return [site for site in sites if first < order_of(site) < last]

    def move(
        self,
        step: Step,
        to: Gap,
        ties: Iterable[Site],
        *,
        along: Step | None = None,
        crosses_exits: bool = False,
    ) -> Move | None:
        known = [*self.builds, *self.actions]
        return moves.move(step, to, ties, known, along=along, crosses_exits=crosses_exits)

    def gaps(
        self, after: Sequence[Site], before: Sequence[Site], wishes: Sequence[Gap] = ()
    ) -> Iterator[Gap]:
        """The places between these that run once for the session, the most natural first."""
        session = self.session
        last = max([session.site, *after], key=order_of)
        earliest = order_of(last)
        limits = {site: order_of(site) for site in (self.use, *before)}
        made = (
            r.site for r in session.graph.resources if self.m.logic.implies(self.path, r.exists)
        )
        passed = [self.use, session.site, *{last}.intersection(made)]
        found = list(wishes)
        for limit in sorted(limits, key=limits.__getitem__):
            if earliest < limits[limit] <= limits[self.use]:
                found += (Gap(step).above_coordinator() for step in trail(limit))
                found += map(Gap, trail(limit))
        found += [Gap(step, after=True) for step in reversed(trail(last))]
        fitting = [
            gap
            for gap in dict.fromkeys(found)
            if earliest < (order := gap.order)
            and all(order < limit or gap.excludes(site) for site, limit in limits.items())
            and not (gap.after and moves.leaves_block(gap.step.node))
            and not gap.step.frame.is_class
            and not gap.excludes(self.use)
            and not gap.repeats_after(session.site)
            and (gap in wishes or gap.is_passed_by(*passed))
        ]
        yield from (gap for gap in fitting if gap in wishes or self.is_at_home(gap))
        # Other scripts may call a helper of another file too, and lack only what it builds itself.
        builders = {step.frame for step in trail(last)}
        for gap in fitting:
            frame = gap.step.frame
            is_ours = frame.source.path == self.m.script or frame in builders
            if is_ours and self._is_called_once(gap):
                yield gap

    def is_at_home(self, gap: Gap) -> bool:
        """Whether its function leads to the making of the session, so each call has a new one."""
        return any(step.frame is gap.step.frame for step in trail(self.session.site))

    def _is_called_once(self, gap: Gap) -> bool:
        frame = gap.step.frame
        while frame.caller and not self.is_at_home(Gap(Step(frame, gap.step.node))):
            callee = frame.caller.node.child_by_field_name("function")
            if callee is None:
                return False
            if usage.count_calls(self.subject.program(), text(callee).rpartition(".")[2]) != 1:
                return False
            frame = statement_of(frame.caller).frame
        return frame is not gap.step.frame

    def name_at(self, gap: Gap, is_wanted: Callable[[Value], bool]) -> str | None:
        """A name that is bound to such a value by the time that the program gets there."""
        frame = gap.step.frame
        parameters = {each.name for each in frame.code.body.parameters} if frame.code else set()
        bound = list(moves.bindings(code_of(frame)))
        for name, value in self._visible(frame):
            if is_wanted(value):
                starts = [target.start_byte for target in bound if text(target) == name]
                if not starts or name in parameters or min(starts) < gap.offset:
                    return name
        return None

    def value_at(self, gap: Gap, name: str) -> Value:
        return next(value for each, value in self._visible(gap.step.frame) if each == name)

    def _visible(self, frame: Frame) -> list[tuple[str, Value]]:
        return self._names.get(frame) or list(names_in(frame))

    def session_name(self, gap: Gap) -> str | None:
        return self.name_of(gap, self.session) or self._receiver_of_use(gap)

    def _receiver_of_use(self, gap: Gap) -> str | None:
        """Such as `model.sess`, in the statement that runs it."""
        match = re.match(r"(\w+)((\.\w+)+)\.run\(", text(self.use.node))
        if not match or gap.after or gap.step.frame is not self.use.frame:
            return None
        is_rebound = any(text(target) == match[1] for target in moves.bindings(gap.step.node))
        return match[1] + match[2] if gap.step.holds(self.use) and not is_rebound else None

    def name_of(self, gap: Gap, wanted: Value) -> str | None:
        return self.name_at(gap, lambda value: holds(value, wanted))

    def has_default_session(self, gap: Gap) -> bool:
        block = _innermost_with(gap.around)
        return self._opens_session(block) if block else self._session_is_ambient

    def has_default_graph(self, gap: Gap) -> bool:
        block = _innermost_with(gap.around)
        if block is None:
            return self._graph_is_ambient
        graph = self.session.graph
        witnesses = [each.site for each in graph.resources]
        witnesses += [each.site for each in graph.initializers]
        return self._opens_session(block) or any(
            _innermost_with(trail(site)[:-1]) == block
            for site in witnesses + [self.use] * self._has_graph
        )

    def _opens_session(self, block: Step) -> bool:
        item = self.session.site.node.parent
        item = item.parent if item and item.type == "as_pattern" else item
        return (
            statement_of(self.session.site) == block
            and not isinstance(self.session, ManagedSession)
            and item is not None
            and item.type == "with_item"
            and item.next_named_sibling is None
        )

    def tensorflow(self, frame: Frame) -> tuple[str, list[Edit]] | None:
        """What reaches the 1.x API in a function, and the import that this takes."""
        name = tensorflow_name(frame.source)
        if frame.code and (local := imported_tensorflow(frame.code.body.statements)):
            name = local[0]
        root = name.partition(".")[0]
        value = frame.find(self.m, root) or frame.globals.find_starred(self.m, root)
        if value is None and not re.search(rf"\b{root}\.".encode(), frame.source.code):
            module = "tensorflow" if self._is_written_for_1() else "tensorflow.compat.v1"
            return "tf", [Import(frame.source.path, f"import {module} as tf")]
        modules = {
            each.dotted for each in leaves([value] if value else []) if type(each) is External
        }
        if value is not None and not any(each.startswith("tensorflow") for each in modules):
            return None
        is_v1 = name.endswith("compat.v1") or any(each.endswith(".v1") for each in modules)
        is_used_as_v1 = re.search(rf"\b{root}{_ONLY_IN_1}".encode(), frame.source.code)
        if is_v1 or is_used_as_v1 or self._is_written_for_1():
            return name, []
        return f"{name}.compat.v1", []

    def _is_written_for_1(self) -> bool:
        return not self.subject.target.starts_eager and not any(
            re.search(rb"compat(\.| import )v1", source.code) for source in self.subject.program()
        )


def _innermost_with(steps: Sequence[Step]) -> Step | None:
    """The innermost block that may set the default graph or session."""
    for step in reversed(steps):
        if step.node.type == "with_statement":
            clause = step.node.named_children[0]
            if clause.named_child_count > 1 or not _KEEPS_THE_GRAPH.match(text(clause)):
                return step
    return None
