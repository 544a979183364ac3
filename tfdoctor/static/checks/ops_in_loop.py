"""A loop that runs steps also builds ops, on every pass."""

from __future__ import annotations

import math
from collections.abc import Iterator

from tfdoctor.findings import Finding
from tfdoctor.findings.advice.building import ops_in_loop
from tfdoctor.static.checks import Check
from tfdoctor.static.engine.calls import Site, Tested
from tfdoctor.static.engine.frames import Loop
from tfdoctor.static.engine.values import Value
from tfdoctor.static.places import beside, reached_from
from tfdoctor.static.tensorflow.graphs import Setter
from tfdoctor.static.tensorflow.nodes import Built, Node
from tfdoctor.static.tensorflow.sessions import Ran

_FEWEST_PASSES = 10


class OpsInLoop(Check):
    def listen(self) -> None:
        self._built: dict[Loop, dict[Site, Node]] = {}  # in the first pass
        self._stepped: dict[Loop, set[Value]] = {}  # the graphs that a long loop runs
        self._repeated: dict[Loop, tuple[Site, Node]] = {}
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
                node.graph in self._stepped.get(loop, ())
                and m.recurs_in(loop)
                and any(first.node == site.node for first in self._built.get(loop, ()))
            ):
                self._repeated.setdefault(loop, (site, node))

    def _ran(self, ran: Ran) -> None:
        m, session = self.m, ran.session
        loops = [loop for loop in m.loops if loop.began > session.graph.born]
        for index, loop in enumerate(loops):
            counts = [each.count for each in loops[: index + 1]]
            known = math.prod(count for count in counts if count)
            # A loop of unknown length that doesn't train may be over a few variables or files.
            is_long = (
                known >= _FEWEST_PASSES or (None in counts and ran.needs.trains) or not loop.bounded
            )
            if is_long and m.recurs_in(loop):
                self._stepped.setdefault(loop, set()).add(session.graph)
                self._look_again(loop)

    def _look_again(self, loop: Loop) -> None:
        graphs = self._stepped.get(loop, ())
        if graphs and any(node.graph in graphs for node in self._built.get(loop, {}).values()):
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
                    evidence=[] if statement is site else reached_from(self.m, site),
                )
