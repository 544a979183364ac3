"""An op is built in a finalized graph, or meets another graph or its session."""

from __future__ import annotations

from tfdoctor.findings import Location
from tfdoctor.findings.advice import sessions as advice
from tfdoctor.static.checks import Check
from tfdoctor.static.engine.logic import FALSE
from tfdoctor.static.engine.values import Value
from tfdoctor.static.places import reached_from
from tfdoctor.static.tensorflow.graphs import Graph, Setter
from tfdoctor.static.tensorflow.nodes import Built, Node
from tfdoctor.static.tensorflow.sessions import Ran, fetched_values


def _home(node: Node) -> Value | None:
    """An assignment joins the graph of its variables, which may not be known."""
    return getattr(node.targets, "graph", None) if type(node) is Setter else node.graph


class GraphUse(Check):
    def listen(self) -> None:
        self._told: set[Value | None] = set()
        self.m.listen(Built, self._built)
        self.m.listen(Ran, self._ran)

    def _built(self, event: Built) -> None:
        node, site = event
        graph = node.graph
        if not isinstance(graph, Graph) or graph in self._told:
            return
        if type(node) is Setter and not _home(node):
            return
        if graph.finalized_at and self._is_finalized(graph):
            self._told.add(graph)
            context = reached_from(self.m, site)
            self.findings.append(
                advice.graph_finalized(site.location, graph.finalized_at.location, evidence=context)
            )
        inputs = [each for each in node.inputs if isinstance(each, Node) and each.site]
        for stranger in (each for each in inputs if self._differ(each.graph, graph)):
            native = next((each.site for each in inputs if each.graph is graph), None)
            if native and stranger.site and graph not in self._told:
                self._told.update([graph, stranger.graph])
                self.findings.append(
                    advice.wrong_graph(
                        site.location, native.location, other_at=stranger.site.location
                    )
                )

    def _is_finalized(self, graph: Graph) -> bool:
        m = self.m
        here = self.healthy(m.path)
        return (
            here != FALSE
            and m.logic.implies(here, graph.finalized)
            and graph.made_in.issubset(m.loops)  # or it stands for many, not all of them final
            and m.unseen_calls == graph.unseen_calls_at_finalize  # they may have switched graphs
            and not ({"setting_up", "traced"} & m.context.keys())
            and not self.expects("RuntimeError")
        )

    def _ran(self, ran: Ran) -> None:
        session = ran.session
        fetched = fetched_values(self.m.narrow(ran.fetches), through_choices=False)
        for node in (*fetched, *(ran.fed or ())):
            if isinstance(node, Node) and node.site and self._differ(_home(node), session.graph):
                if self._told.isdisjoint([session.graph, node.graph]):
                    self._told.add(session.graph)
                    self.findings.append(
                        advice.wrong_graph(
                            ran.site.location,
                            node.site.location,
                            session_at=session.site.location,
                            reset_at=self._reset_between(node.graph, session.graph),
                            evidence=reached_from(self.m, ran.site),
                        )
                    )
                return

    def _reset_between(self, old: Value | None, new: Graph) -> Location | None:
        site = old.reset_at if isinstance(old, Graph) else None
        return site.location if site and new is self.m.defaults.get("graph") else None

    def _differ(self, one: Value | None, other: Graph) -> bool:
        m = self.m
        if one is other or not isinstance(one, Graph) or not (one.is_known and other.is_known):
            return False
        here = self.healthy(m.path)
        return (
            here != FALSE
            and all(m.logic.implies(here, graph.exists) for graph in (one, other))
            and not self.expects("ValueError", "TypeError", "RuntimeError")
        )
