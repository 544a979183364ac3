"""Judges repairs by what a check finds before and after them."""

from __future__ import annotations

from collections import defaultdict

from tfdoctor.findings import Finding
from tfdoctor.fixes.pages import Splice
from tfdoctor.fixes.plans import Plan
from tfdoctor.fixes.revision import Revision


class Verdict:
    def __init__(self, plans: list[Plan], revision: Revision) -> None:
        self._revision = revision
        self._targets = {plan.finding for plan in plans}
        self._owners: dict[Splice, list[Finding]] = defaultdict(list)
        for plan in plans:
            for splice in plan.splices:
                self._owners[splice].append(plan.finding)
        self.gone: dict[str, set[Finding]] = {}  # by checked file
        # For a finding whose repair is in doubt, the new findings against it, with the reason.
        self.objections: dict[Finding, dict[Finding, str]] = defaultdict(dict)

    def compare(self, path: str, before: list[Finding], after: list[Finding]) -> None:
        """A new finding that points at no repaired code was there all along, but hidden."""
        successors = self._revision.successors(before, after)
        self.gone[path] = {finding for finding, later in successors.items() if not later}
        for finding in self._targets.intersection(successors):
            for later in successors[finding]:
                self.objections[finding][later] = "the fault would remain"
        known = {later for each in successors.values() for later in each}
        for finding in (each for each in after if each not in known):
            for splice in self._revision.blamed_by(finding):
                for owner in self._owners[splice]:
                    self.objections[owner][finding] = f"the repair would cause {finding.rule}"
