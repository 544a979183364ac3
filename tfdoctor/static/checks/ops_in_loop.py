"""A loop that runs steps also builds ops, on every pass."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from tfdoctor.findings import Finding
from tfdoctor.findings.advice.building import ops_in_loop
from tfdoctor.source.lowering import text
from tfdoctor.source.usual import compact_text
from tfdoctor.static.checks import Check, Proof
from tfdoctor.static.engine.calls import Site, Tested
from tfdoctor.static.engine.frames import Loop
from tfdoctor.static.engine.logic import FALSE
from tfdoctor.static.engine.values import NONE, Value, constant
from tfdoctor.static.places import beside, reached_from
from tfdoctor.static.tensorflow.graphs import TRAINABLE, Graph, Resource, Setter, default_graph
from tfdoctor.static.tensorflow.nodes import Built, Node
from tfdoctor.static.tensorflow.sessions import Ran, fetched_values

_FEWEST_PASSES = 10
# The heads of loops over steps or over a data set, whose length is rarely in the source.
_LONG_BY_NAME = re.compile(
    r"for[ (](\w+,)?(step|batch|iteration|episode|frame) in\b|glob\(|listdir\("
    r"|range\(.*(steps|iter(ation)?s?|batch(es)?|episodes)\)"
)
_INDEXED_TARGET = re.compile(r"\]\.assign\(|\bassign\([\w.]+\[")
_TAKES_NO_DATA = re.compile(r"(get_next|Saver|minimize|merge_all|_initializer|dequeue)\(")


def _head(loop: Loop) -> str:
    node = loop.site.node
    return compact_text(node, up_to=node.child_by_field_name("body"))


def _is_over_stages(loop: Loop, loops: list[Loop]) -> bool:
    """Whether it is around the step loop, and may be over a few settings and not over epochs."""
    return loop is not loops[-1] and "epoch" not in _head(loop).lower()


def _is_picked(setter: Setter, loop: Loop) -> bool:
    """Whether it assigns to a variable that each pass looks up anew."""
    target = setter.targets
    is_one_variable = isinstance(target, Resource) and target.made < loop.began
    return not is_one_variable or bool(_INDEXED_TARGET.search(compact_text(setter.site.node)))


class OpsInLoop(Check):
    proof = Proof.FULL

    def listen(self) -> None:
        self._built: dict[Loop, dict[Site, Node]] = {}  # in the first pass
        self._stepped: dict[Loop, set[Value]] = {}  # the graphs that a long loop runs
        self._repeated: dict[Loop, tuple[Site, Node]] = {}
        self._training: set[Loop] = set()
        self._runs_new_ops: set[Loop] = set()
        self.m.listen(Built, self._on_built)
        self.m.listen(Ran, self._ran)
        self.m.listen(Tested, self._tested)

    def _tested(self, event: Tested) -> None:
        """A test of a tensor raises, so there is no second pass."""
        if isinstance(event.value, Node) and event.value.is_tensor:
            self._built.clear()

    def _on_built(self, event: Built) -> None:
        m, (node, site) = self.m, event
        if not m.loops or not m.tracked or "traced" in m.context:
            return
        for loop in m.loops:
            if not loop.is_second_pass:
                if loop.summarized and m.recurs_in(loop):
                    self._built.setdefault(loop, {})[site] = node
                    self._look_again(loop)
            # One that is built in the first pass alone is being kept.
            elif (
                self._graph_of(node) in self._stepped.get(loop, ())
                and m.recurs_in(loop)
                and any(first.node == site.node for first in self._built.get(loop, ()))
                and self.healthy(m.path) != FALSE
                and not self._builds_a_model(loop, node)
                and not self._loads_weights(loop)
                and not self._is_rare(site, self._graph_of(node))
            ):
                self._repeated.setdefault(loop, (site, node))

    def _graph_of(self, node: Node) -> Value:
        """One made of values that can't be told is taken to join the default graph."""
        return node.graph or default_graph(self.m)

    def _builds_a_model(self, loop: Loop, node: Node) -> bool:
        """Whether each pass makes weights, or adds to the last pass's ops and runs none of them."""
        graph, first_pass = self._graph_of(node), self._built[loop].values()
        resources = graph.resources if isinstance(graph, Graph) else ()
        if any(each.born > loop.began and TRAINABLE in each.collections for each in resources):
            return True
        return loop not in self._runs_new_ops and any(each in first_pass for each in node.inputs)

    def _loads_weights(self, loop: Loop) -> bool:
        return loop not in self._training and any(
            type(node) is Setter and not node.initializes and _is_picked(node, loop)
            for node in self._built[loop].values()
        )

    def _is_rare(self, site: Site, graph: Value | None) -> bool:
        """Whether tests such as `step % 100 == 0` leave too few of the passes."""
        counts = [loop.count for loop in self.m.loops if loop.began > getattr(graph, "born", 0)]
        passes = math.prod(count or math.inf for count in counts)
        return math.ceil(min(passes / self._period(site), _FEWEST_PASSES)) < _FEWEST_PASSES

    def _period(self, site: Site) -> int:
        statement = beside(site, self.m.loops[0].site)
        node = statement.node
        while node.parent:
            is_body = node == node.parent.child_by_field_name("consequence")
            node = node.parent
            test = node.child_by_field_name("condition")
            if is_body and test and (found := re.search(r"% *(\w+) *==", text(test))):
                named = constant(statement.frame.find(self.m, found[1]) or NONE)
                period = int(found[1]) if found[1].isdecimal() else named
                return period if type(period) is int and period > 0 else 1
        return 1

    def _ran(self, ran: Ran) -> None:
        m, session = self.m, ran.session
        loops = [loop for loop in m.loops if loop.began > session.graph.born]
        if session.graph.finalized_at:  # a new op raises
            return
        for index, loop in enumerate(loops):
            counts = [each.count for each in loops[: index + 1]]
            known = math.prod(count for count in counts if count)
            # A loop of unknown length that doesn't train may be over a few variables or files.
            is_long = (
                known >= _FEWEST_PASSES
                or not loop.bounded
                or (None in counts and ran.needs.trains and not _is_over_stages(loop, loops))
                or (loop.count is None and _LONG_BY_NAME.search(_head(loop)))
            )
            if ran.needs.trains:
                self._training.add(loop)
            built = self._built.get(loop)
            if built and not set(built.values()).isdisjoint(fetched_values(ran.fetches)):
                self._runs_new_ops.add(loop)
            if is_long and m.recurs_in(loop):
                self._stepped.setdefault(loop, set()).add(session.graph)
                self._look_again(loop)

    def _look_again(self, loop: Loop) -> None:
        graphs = self._stepped.get(loop, ())
        built = self._built.get(loop, {}).values()
        if graphs and any(self._graph_of(node) in graphs for node in built):
            loop.wants_second_pass = True

    def conclude(self, saw_the_end: bool) -> Iterator[Finding]:
        told = set()
        for loop, (site, node) in self._repeated.items():
            if loop.site.node not in told:
                told.add(loop.site.node)
                statement = beside(site, loop.site)
                assigns = any(
                    isinstance(other, Setter) and not other.initializes
                    for first, other in self._built[loop].items()
                    if first.node.start_point.row == site.node.start_point.row
                )
                yield ops_in_loop(
                    site.location,
                    loop.site.location,
                    assigns=assigns or (isinstance(node, Setter) and not node.initializes),
                    varies=not _TAKES_NO_DATA.search(compact_text(site.node)),
                    evidence=[] if statement is site else reached_from(self.m, site),
                )
