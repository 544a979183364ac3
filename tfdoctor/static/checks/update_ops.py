"""Training uses a batch-norm layer, and no run updates that layer's moving averages."""

from __future__ import annotations

from collections.abc import Iterator

from tfdoctor.findings import Finding
from tfdoctor.findings.advice.building import update_ops_not_run
from tfdoctor.static.checks import Check
from tfdoctor.static.engine.calls import Site
from tfdoctor.static.engine.containers import Dict, Seq
from tfdoctor.static.engine.logic import FALSE
from tfdoctor.static.engine.values import NO, Unknown, Value
from tfdoctor.static.places import tensorflow_name
from tfdoctor.static.tensorflow.building import CollectionRead, NormBuilt, StepHandedOver, Update
from tfdoctor.static.tensorflow.needs import Needs
from tfdoctor.static.tensorflow.nodes import Node
from tfdoctor.static.tensorflow.sessions import Ran, fetched_values
from tfdoctor.static.verdicts import by_default


class UpdateOps(Check):
    def listen(self) -> None:
        self._pending: dict[Node, Update] = {}  # by the layer's output
        self._trained: dict[Update, Site] = {}
        self._read_after: set[Update] = set()
        self._read_at: Site | None = None
        self._ran_unseen_op = False
        self.m.listen(NormBuilt, lambda event: self._pending.update([event]))
        self.m.listen(CollectionRead, self._read)
        self.m.listen(Ran, self._ran)
        self.m.listen(StepHandedOver, self._handed_over)

    def _read(self, event: CollectionRead) -> None:
        if event.key == "update_ops":
            self._read_after.update(self._pending.values())
            self._read_at = event.site

    def _handed_over(self, event: StepHandedOver) -> None:
        needs = Needs(self.m, event.ops)
        for node in needs.notable:
            node.was_run = True
        self._computes(Seq(self.m, event.ops), needs)

    def _ran(self, ran: Ran) -> None:
        # A step with the training flag fed as False leaves the averages alone on purpose.
        feeds = ran.feeds.entries if self._pending and isinstance(ran.feeds, Dict) else {}
        switched_off = {key for key, value in feeds.items() if value == NO}
        if not switched_off or all(switched_off.isdisjoint(out.inputs) for out in self._pending):
            self._computes(ran.fetches, ran.needs)

    def _computes(self, fetches: Value, needs: Needs) -> None:
        m = self.m
        if self._pending and any(isinstance(v, Unknown) for v in fetched_values(fetches)):
            self._ran_unseen_op = True
        steps = [node.site for node in needs.notable if node.trains and node.site]
        for output, update in self._pending.items() if steps else ():
            needed = m.logic.both(needs.notable.get(output, FALSE), update.exists)
            if m.logic.overlap(by_default(m, needed), m.alive):
                self._trained.setdefault(update, steps[0])

    def conclude(self, saw_the_end: bool) -> Iterator[Finding]:
        m = self.m
        if not saw_the_end or self._ran_unseen_op:
            return
        lost = m.unseen_calls or any(getattr(each, "lost_at", None) for each in m.tracked)
        # Towers share their averages, and it is enough that one of them updates those.
        updated = {each.layer_site.node for each in self._pending.values() if each.was_run}
        for update, step in self._trained.items():
            if update.layer_site.node not in updated and not (lost and update in self._read_after):
                early = self._read_at if update not in self._read_after else None
                yield update_ops_not_run(
                    step.location,
                    update.layer_site.location,
                    tensorflow_name(step.frame.source),
                    collected_at=early.location if early else None,
                )
                return
