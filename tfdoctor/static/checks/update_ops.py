"""Training uses a batch-norm layer, and no run updates that layer's moving averages."""

from __future__ import annotations

from collections.abc import Iterator

from tfdoctor.findings import Finding
from tfdoctor.findings.advice.building import update_ops_not_run
from tfdoctor.static.checks import Check
from tfdoctor.static.engine.calls import Site
from tfdoctor.static.engine.logic import FALSE
from tfdoctor.static.engine.values import Unknown
from tfdoctor.static.places import tensorflow_name
from tfdoctor.static.tensorflow.building import CollectionRead, NormBuilt, Update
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

    def _read(self, event: CollectionRead) -> None:
        if event.key == "update_ops":
            self._read_after.update(self._pending.values())
            self._read_at = event.site

    def _ran(self, ran: Ran) -> None:
        m = self.m
        if self._pending and any(isinstance(v, Unknown) for v in fetched_values(ran.fetches)):
            self._ran_unseen_op = True
        steps = [node.site for node in ran.needs.notable if node.trains and node.site]
        for output, update in self._pending.items() if steps else ():
            needed = m.logic.both(ran.needs.notable.get(output, FALSE), update.exists)
            if m.logic.overlap(by_default(m, needed), m.alive):
                self._trained.setdefault(update, steps[0])

    def conclude(self, saw_the_end: bool) -> Iterator[Finding]:
        m = self.m
        if not saw_the_end or self._ran_unseen_op:
            return
        lost = m.unseen_calls or any(getattr(each, "lost_at", None) for each in m.tracked)
        for update, step in self._trained.items():
            if not update.was_run and not (lost and update in self._read_after):
                early = self._read_at if update not in self._read_after else None
                yield update_ops_not_run(
                    step.location,
                    update.layer_site.location,
                    tensorflow_name(step.frame.source),
                    collected_at=early.location if early else None,
                )
                return
