"""Outputs of one dequeue are fetched by separate runs, and the results are used together."""

from __future__ import annotations

from itertools import combinations

from tfdoctor.findings.advice.input_data import split_batch_fetch
from tfdoctor.static.checks import Check
from tfdoctor.static.engine.calls import Combined
from tfdoctor.static.places import reached_from
from tfdoctor.static.tensorflow.needs import Needs
from tfdoctor.static.tensorflow.sessions import Fetch

_MOST_RUNS_COMPARED = 8


class SplitBatch(Check):
    def listen(self) -> None:
        self._compared: set[tuple[Fetch, Fetch]] = set()
        self.m.listen(Combined, self._combined)

    def _combined(self, event: Combined) -> None:
        fetches = sorted((f for f in event.marks if isinstance(f, Fetch)), key=lambda f: f.time)
        for pair in combinations(fetches[-_MOST_RUNS_COMPARED:], 2):
            if pair not in self._compared:
                self._compared.add(pair)
                first, second = pair
                if self._are_split(first, second):
                    self.findings.append(
                        split_batch_fetch(
                            second.ran.site.location,
                            first.ran.site.location,
                            event.site.location,
                            evidence=reached_from(self.m, second.ran.site),
                        )
                    )
                    self._compared.update(combinations(fetches, 2))

    def _are_split(self, first: Fetch, second: Fetch) -> bool:
        one, other = first.ran, second.ran
        if (
            one.session is not other.session
            or first.loop is not second.loop
            or first.provisions_before != second.provisions_before  # the input was rewound
            or not self.m.logic.overlap(first.guard, second.guard)
        ):
            return False
        shared = one.sources.keys() & other.sources.keys()
        return any(
            parts.isdisjoint(other.needs.parts[record])
            and not shared.isdisjoint(Needs(self.m, [record]).resources)
            for record, parts in one.needs.parts.items()
            if record in other.needs.parts
        )
