"""Walks back from the fetches of a run to what it needs."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Iterable

from tfdoctor.static.engine.logic import FALSE, TRUE, Guard
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import Choice, Value
from tfdoctor.static.tensorflow.graphs import Members, Resource, Setter
from tfdoctor.static.tensorflow.nodes import Node, graph_values

_MOST_TESTS = 8


class Needs:
    """Each guard says on which paths of the Python program the thing is in the subgraph."""

    def __init__(
        self,
        m: Machine,
        fetches: Iterable[Value],
        fed: Collection[Value] = (),
        firmly: bool = False,
    ) -> None:
        """`firmly` leaves out what is only taken to be an input of an op that has no model."""
        self._firmly = firmly
        self.resources: dict[Resource, Guard] = {}
        self.setters: dict[Setter, Guard] = {}
        self.parts: dict[Node, set[Node]] = {}  # of each record, the outputs that are used
        self.notable: dict[Node, Guard] = {}
        self.trains = False
        self._walk(m, graph_values(fetches), fed)

    def _walk(self, m: Machine, roots: list[Node | Choice], fed: Collection[Value]) -> None:
        both, either = m.logic.both, m.logic.either
        height = m.logic.height
        # Guards multiply where paths through the graph meet. A tangled one becomes "on some path".
        tangled, vaguely = height(m.path) + _MOST_TESTS, both(m.path, m.logic.atom())
        reach: dict[Node, Guard] = {}
        newest_first: list[tuple[int, Node]] = []

        def follow(inputs: Iterable[Node | Choice], guard: Guard) -> None:
            for value in inputs:
                options = value.options if type(value) is Choice else ((TRUE, value),)
                for inner, node in options:
                    combined = both(guard, inner)
                    if combined == FALSE or node in fed or not isinstance(node, Node):
                        continue
                    known = reach.get(node)
                    if known is None:
                        heapq.heappush(newest_first, (-node.order, node))
                    elif known in (combined, m.path, vaguely):
                        continue
                    else:
                        combined = either(known, combined)
                    reach[node] = vaguely if height(combined) > tangled else combined

        fed_lists = [key for key in fed if isinstance(key, Members)]
        follow(roots, m.path)
        while newest_first:
            node = heapq.heappop(newest_first)[1]
            guard = reach[node]
            if node.whole:
                self.parts.setdefault(node.whole, set()).add(node)
            if node.is_notable:
                self.notable[node] = guard
            self.trains = self.trains or node.trains
            if isinstance(node, Resource):
                if not any(members.covers(node) for members in fed_lists):
                    self.resources[node] = both(guard, node.exists)
            elif isinstance(node, Setter):
                self.setters[node] = guard
            elif isinstance(node, Members):
                follow(node.certain_members(), guard)
            if node.is_firm or not self._firmly:
                follow(node.inputs, guard)
        m.spend(len(reach) // 4)
