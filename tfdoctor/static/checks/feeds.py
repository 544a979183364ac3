"""A run lacks a feed for a placeholder, or is fed a tensor."""

from __future__ import annotations

from tfdoctor.findings import Location
from tfdoctor.findings.advice import sessions as advice
from tfdoctor.static.checks import Check
from tfdoctor.static.engine.containers import Dict, Seq
from tfdoctor.static.engine.logic import FALSE
from tfdoctor.static.engine.values import ABSENT, Value
from tfdoctor.static.places import assigned_name, reached_from
from tfdoctor.static.tensorflow.building import Placeholder
from tfdoctor.static.tensorflow.managed import ManagedSession
from tfdoctor.static.tensorflow.needs import Needs
from tfdoctor.static.tensorflow.nodes import Node
from tfdoctor.static.tensorflow.sessions import Ran
from tfdoctor.static.verdicts import by_default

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
        tensors = [option for option in options if isinstance(option, Node) and option.is_tensor]
        return tensors[0] if tensors and len(tensors) == len(options) else None

    def _unfed(self, ran: Ran) -> None:
        m, session = self.m, ran.session
        if not any(isinstance(node, Placeholder) for node in ran.needs.notable):
            return
        has_hooks = isinstance(session, ManagedSession) and session.hooks  # they may add feeds
        if ran.fed is None or has_hooks or self.expects("InvalidArgumentError", "OpError"):
            return
        here = by_default(m, m.here)
        firm = Needs(m, [ran.fetches], ran.fed, firmly=True).notable
        for node, guard in firm.items():
            is_certain = here != FALSE and m.logic.implies(here, by_default(m, guard))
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
                        evidence=reached_from(m, ran.site),
                    )
                )
                return

    def _merged_at(self, ran: Ran, placeholder: Node, notable: list[Node]) -> Location | None:
        merges = [node for node in notable if node.op == _MERGE_ALL]
        rest = Needs(self.m, [ran.fetches], {*(ran.fed or ()), *merges}, firmly=True)
        site = merges[0].site if merges and placeholder not in rest.notable else None
        return site.location if site else None
