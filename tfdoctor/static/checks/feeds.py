"""A run lacks a feed for a placeholder, or is fed a tensor."""

from __future__ import annotations

import re

from tfdoctor.findings import Location
from tfdoctor.findings.advice import sessions as advice
from tfdoctor.source.usual import compact_text
from tfdoctor.static.checks import Check
from tfdoctor.static.engine.calls import Site
from tfdoctor.static.engine.containers import Dict, Seq
from tfdoctor.static.engine.logic import FALSE
from tfdoctor.static.engine.values import ABSENT, Value
from tfdoctor.static.places import assigned_name, name_of, reached_from
from tfdoctor.static.tensorflow.building import Placeholder
from tfdoctor.static.tensorflow.managed import ManagedSession
from tfdoctor.static.tensorflow.needs import Needs
from tfdoctor.static.tensorflow.nodes import Node
from tfdoctor.static.tensorflow.sessions import Ran, initial_values
from tfdoctor.static.verdicts import by_default, usual

_MERGE_ALL = "tf.summary.merge_all"


class Feeds(Check):
    def listen(self) -> None:
        self.m.listen(Ran, self._tensor_as_feed)
        self.m.listen(Ran, self._unfed)

    def _tensor_as_feed(self, ran: Ran) -> None:
        m, feeds = self.m, self.m.narrow(ran.feeds)
        for _, value in feeds.pairs(m) if isinstance(feeds, Dict) else ():
            tensor = self._tensor_in(value)
            if tensor and tensor.site and not self.expects("TypeError", "ValueError"):
                context = reached_from(m, ran.site)
                self.findings.append(
                    advice.tensor_as_feed(ran.site.location, tensor.site.location, evidence=context)
                )
                return

    def _tensor_in(self, value: Value) -> Node | None:
        options = [option for _, option in self.m.options(value) if option is not ABSENT]
        if len(options) == 1 and isinstance(options[0], Seq) and options[0].exact:
            options = options[0].items[:1]
        nodes = [option for option in options if isinstance(option, Node)]
        tensors = [node for node in nodes if node.is_tensor or node.is_variable]
        return tensors[0] if tensors and len(tensors) == len(options) else None

    def _unfed(self, ran: Ran) -> None:
        m, session = self.m, ran.session
        if not ran.needs.setters and not any(type(n) is Placeholder for n in ran.needs.notable):
            return
        # Its hooks may add feeds, and its set-up has an `init_feed_dict`.
        adds_feeds = isinstance(session, ManagedSession) and (
            session.hooks or ran.site == session.site
        )
        if ran.fed is None or adds_feeds or self.expects("InvalidArgumentError", "OpError"):
            return
        if not ran.needs.setters and not any(type(n) is Placeholder for n in ran.needs.notable):
            return
        if any(getattr(key, "graph", None) not in (None, session.graph) for key in ran.fed):
            return  # that feed is refused first
        if self.retries() and self._feeds_may_grow(ran):
            return
        # A run that only some option leads to, as in another mode, must lack it under any options.
        judged = by_default if by_default(m, m.here) != FALSE else usual
        here = judged(m, m.here)
        firm = Needs(m, [ran.fetches, *self._first_values(ran)], ran.fed, firmly=True).notable
        for node, guard in firm.items():
            is_certain = here != FALSE and m.logic.implies(here, judged(m, guard))
            if (
                isinstance(node, Placeholder)
                and node.site
                and node.graph is session.graph
                and is_certain
            ):
                self.findings.append(
                    advice.unfed_placeholder(
                        node.name or assigned_name(node.site),
                        ran.site.location,
                        node.site.location,
                        merged_at=self._merged_at(ran, node, list(firm)),
                        twin_at=self._twin_at(ran, node.site),
                        evidence=reached_from(m, ran.site),
                    )
                )
                return

    def _feeds_may_grow(self, ran: Ran) -> bool:
        """Whether the loop stores into them, so that a pass that skips the run may add the rest."""
        name = name_of(ran.site.frame, ran.feeds)
        stores = rf"\b{re.escape(name or '')}(\[.*?\]=[^=]|\.update\()"
        return bool(name) and any(
            re.search(stores, compact_text(loop.site.node)) for loop in self.retries()
        )

    def _twin_at(self, ran: Ran, placeholder: Site) -> Location | None:
        """A placeholder of the same name that is fed, though the run has no use for it."""
        name, needed = assigned_name(placeholder), Needs(self.m, [ran.fetches]).notable
        for key in ran.fed or ():
            site = key.site if isinstance(key, Placeholder) and key not in needed else None
            if site and name and assigned_name(site) == name:
                return site.location
        return None

    def _first_values(self, ran: Ran) -> list[Node]:
        """What the variables that a run certainly initializes start from."""
        m = self.m
        values = [value for value in initial_values(ran.needs) if value.is_symbolic]
        if not values or not all(m.logic.implies(m.here, g) for g in ran.needs.setters.values()):
            return []
        return [
            resource.initial_value
            for resource in ran.session.graph.resources
            if resource.kind
            and resource.initial_value
            and resource.initial_value in values
            and m.logic.implies(m.here, resource.exists)
        ]

    def _merged_at(self, ran: Ran, placeholder: Node, notable: list[Node]) -> Location | None:
        merges = [node for node in notable if node.op == _MERGE_ALL]
        rest = Needs(self.m, [ran.fetches], {*(ran.fed or ()), *merges}, firmly=True)
        site = merges[0].site if merges and placeholder not in rest.notable else None
        return site.location if site else None
