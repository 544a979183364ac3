"""A repair worked out as splices, and which of many can be made at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from tfdoctor.findings import Finding
from tfdoctor.fixes.pages import Page, Span, Splice


class Plan(NamedTuple):
    finding: Finding
    splices: dict[Splice, bool]  # True for one that adds or moves a statement
    scope: frozenset[str]  # the checked files whose findings it can change

    @property
    def paths(self) -> frozenset[str]:
        return frozenset(splice.span.page.path for splice in self.splices)


def compatible(plans: Iterable[Plan]) -> list[Plan]:
    """The rest are decided anew on the result. What two plans share is made once.

    A new or moved statement may cure other findings too, and a second initializer does harm.
    So it goes ahead only where nothing else is changing the same program.
    """
    chosen: list[Plan] = []
    made: set[Splice] = set()
    spans: dict[Page, list[Span]] = defaultdict(list)
    busy: set[str] = set()
    for plan in sorted(plans, key=lambda plan: any(plan.splices.values())):
        new = [splice for splice in plan.splices if splice not in made]
        if any(plan.splices[splice] for splice in new) and not busy.isdisjoint(plan.scope):
            continue
        if not any(_touches(splice.span, spans[splice.span.page]) for splice in new):
            chosen.append(plan)
            made.update(new)
            busy |= plan.scope
            for splice in new:
                spans[splice.span.page].append(splice.span)
    return chosen


def _touches(span: Span, others: list[Span]) -> bool:
    return any(span.start <= other.end and other.start <= span.end for other in others)
