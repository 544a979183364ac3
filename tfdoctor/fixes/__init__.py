"""Carries out the repairs that findings bring. Imported only when a fix is wanted."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import Generic

from tfdoctor.findings import Finding
from tfdoctor.fixes import saving
from tfdoctor.fixes.diffs import unified_diff
from tfdoctor.fixes.edits import paths_of
from tfdoctor.fixes.pages import DeclinedError
from tfdoctor.fixes.rounds import Fixer, Overlay, Recheck, Result, Step
from tfdoctor.fixes.saving import Change
from tfdoctor.source.reading import shown

__all__ = ["Change", "Fixes", "unified_diff"]


class Fixes(Generic[Result]):
    """The repairs for a check's findings, made in memory. Nothing is written until `save`."""

    def __init__(
        self,
        checked: Result,
        recheck: Recheck[Result],
        given: Iterable[str],
        *,
        unsafe: bool,
        overlay: Overlay = (),
        will_save: bool = True,
    ) -> None:
        allowed = saving.within(checked.reports, given)

        def permit(path: str) -> None:
            if path not in allowed:
                raise DeclinedError(f"{shown(path)} is not among the files to check")
            if will_save:
                saving.require_writable(path)

        fixer = Fixer(checked, recheck, overlay, permit, unsafe)
        fixer.run()
        self._recheck = recheck
        self._steps = fixer.steps
        self._declined = fixer.declined
        self.checked = fixer.checked
        self.changes = fixer.changes

    @property
    def count(self) -> int:
        """How many findings are gone."""
        return sum(step.cured for step in self._steps)

    @property
    def declined(self) -> dict[Finding, str]:
        """The findings whose repair was not made, with the reason."""
        return {f: self._declined[f] for f in self.checked.findings if f in self._declined}

    def save(self) -> None:
        """Afterwards, all attributes speak of what is on disk."""
        changes = {change.path: change for change in self.changes}
        failed: dict[str, str] = {}
        for group in _linked(self._steps):
            try:
                saving.save([changes[path] for path in sorted(group) if path in changes])
            except DeclinedError as error:
                failed |= dict.fromkeys(group, str(error))
        if not failed:
            return
        self.changes = [change for change in self.changes if change.path not in failed]
        self._steps = tuple(step for step in self._steps if step.paths.isdisjoint(failed))
        self.checked = self._recheck(self.checked, list(self.checked.reports), ())
        for finding in self.checked.findings:
            for path in map(os.path.realpath, paths_of(finding.repair) if finding.repair else ()):
                if path in failed:
                    self._declined[finding] = failed[path]


def _linked(steps: Iterable[Step]) -> Iterator[frozenset[str]]:
    """Groups of files such that no repair lies in two."""
    groups: dict[str, frozenset[str]] = {}
    for step in steps:
        group = step.paths.union(*(groups.get(path, ()) for path in step.paths))
        groups |= dict.fromkeys(group, group)
    yield from sorted(set(groups.values()), key=min)
