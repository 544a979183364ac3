"""Makes repairs in memory, and keeps those that a new check bears out."""

from __future__ import annotations

import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from tfdoctor.findings import Finding
from tfdoctor.fixes.dependents import Dependents
from tfdoctor.fixes.documents import Document
from tfdoctor.fixes.edits import paths_of, splices_of
from tfdoctor.fixes.pages import DeclinedError, Splice
from tfdoctor.fixes.plans import Plan, compatible
from tfdoctor.fixes.revision import Revision
from tfdoctor.fixes.saving import Change
from tfdoctor.fixes.verdicts import Verdict
from tfdoctor.source.project import Project
from tfdoctor.source.reading import shown
from tfdoctor.source.time_limit import VARIABLE, allowed_seconds

Overlay = tuple[tuple[str, bytes], ...]
_MOST_FOLLOW_UPS = 4
_MOST_ROUNDS_FOR_A_FILE = 200


class Report(Protocol):
    failure: str
    out_of_budget: int  # entry points that were followed only in part

    @property
    def findings(self) -> list[Finding]:
        """Hidden ones too."""


class Checked(Protocol):
    @property
    def findings(self) -> list[Finding]:
        """Those that the user is shown."""

    @property
    def reports(self) -> Mapping[str, Report]:
        """All that was found, by the file whose check found it."""


Result = TypeVar("Result", bound=Checked)
Recheck = Callable[[Result, list[str], Overlay], Result]


class Step(NamedTuple):
    """Changes to these files, of which none is to be saved without the others."""

    paths: frozenset[str]
    cured: int  # findings


class _State(NamedTuple):
    checked: Any  # a Result: before Python 3.11, a named tuple can't be generic
    documents: dict[str, Document]  # the changed ones, by real path
    steps: tuple[Step, ...]


class _Trial(NamedTuple):
    state: _State
    objections: Mapping[Finding, dict[Finding, str]]  # as in Verdict
    revision: Revision


class _UnfitError(DeclinedError):
    def __init__(self, reason: str, plans: Iterable[Plan]) -> None:
        super().__init__(reason)
        self.findings = [plan.finding for plan in plans]


class Fixer(Generic[Result]):
    def __init__(
        self,
        checked: Result,
        recheck: Recheck[Result],
        overlay: Overlay,
        permit: Callable[[str], None],
        unsafe: bool,
    ) -> None:
        """`permit` raises DeclinedError for a real path that is not to be changed."""
        self._recheck = recheck
        self._real = cache(os.path.realpath)
        self._overlay = {self._real(path): raw for path, raw in overlay}
        self._permit = permit
        self._unsafe = unsafe
        self._original = cache(self._read)
        self._dependents = cache(lambda: Dependents(checked.reports, Project(overlay)))
        self._state = self._last_tried = _State(checked, {}, ())
        self._rounds: Counter[str] = Counter()
        self._seconds: defaultdict[str, float] = defaultdict(float)  # on checking each file again
        self.declined: dict[Finding, str] = {}

    @property
    def checked(self) -> Result:
        checked: Result = self._state.checked
        return checked

    @property
    def steps(self) -> tuple[Step, ...]:
        return self._state.steps

    @property
    def changes(self) -> list[Change]:
        return [
            Change(path, self._original(path).raw, document.raw)
            for path, document in sorted(self._state.documents.items())
            if document.raw != self._original(path).raw
        ]

    def run(self) -> None:
        """Until nothing is left to try, so that a second run has nothing to do.

        Repairs are tried in batches, and those that raise a doubt there, one by one.
        """
        doubted: set[Finding] = set()
        while plans := self._plans():
            batch = compatible(plan for plan in plans if plan.finding not in doubted)
            if len(batch) > 1:
                doubted.update(self._try_together(batch))
                continue
            for plan in batch or plans:
                try:
                    self._keep(self._settle(self._state, plan), [plan])
                    break
                except DeclinedError as error:
                    self.declined[plan.finding] = str(error)

    def _try_together(self, plans: list[Plan]) -> Iterable[Finding]:
        try:
            state, objections, _ = self._attempt(self._state, plans)
        except _UnfitError as error:
            return error.findings
        if not objections:
            self._keep(state, plans)
        return objections

    def _keep(self, state: _State, plans: list[Plan]) -> None:
        self._state = state
        self._rounds.update({path for plan in plans for path in plan.paths})
        # What stood in the way of a repair may be gone now.
        for path in _scope(plans):
            for finding in _found(state, path):
                self.declined.pop(finding, None)

    def _plans(self) -> list[Plan]:
        plans = []
        for finding in self.checked.findings:
            if self._is_wanted(finding) and finding not in self.declined:
                try:
                    plans.append(self._plan(self._state, finding))
                except DeclinedError as error:
                    self.declined[finding] = str(error)
        return plans

    def _is_wanted(self, finding: Finding) -> bool:
        return finding.repair is not None and (finding.repair.is_safe or self._unsafe)

    def _plan(self, state: _State, finding: Finding) -> Plan:
        assert finding.repair
        paths = list(map(self._real, paths_of(finding.repair)))
        if any(self._rounds[path] >= _MOST_ROUNDS_FOR_A_FILE for path in paths):
            raise DeclinedError(f"the limit of {_MOST_ROUNDS_FOR_A_FILE} rounds is reached")
        splices = splices_of(finding.repair, partial(self._document, state))
        return Plan(finding, splices, frozenset().union(*map(self._dependents().of, paths)))

    def _document(self, state: _State, path: str) -> Document:
        path = self._real(path)
        return state.documents.get(path) or self._original(path)

    def _read(self, path: str) -> Document:
        try:
            self._permit(path)
            raw = self._overlay[path] if path in self._overlay else Path(path).read_bytes()
        except OSError as error:
            raise DeclinedError(f"{shown(path)} can't be read: {error.strerror}") from None
        return Document(path, raw)

    def _settle(self, start: _State, plan: Plan) -> _State:
        """One repair, and then the repairs of what it leaves or brings. All, or none."""
        state, objections, _ = self._attempt(start, [plan])
        owed = objections.get(plan.finding, {})
        for _ in range(_MOST_FOLLOW_UPS):
            shown_now = state.checked.findings
            next_one = next((f for f in owed if self._is_wanted(f) and f in shown_now), None)
            if next_one is None:
                break
            try:
                trial = self._attempt(state, [self._plan(state, next_one)])
            except DeclinedError:
                break
            later = trial.revision.successors(list(owed), _all_found(trial.state, plan.scope))
            owed = {each: owed[finding] for finding in owed for each in later[finding]}
            owed = trial.objections.get(next_one, {}) | owed
            state = trial.state
        if owed:
            raise DeclinedError(next(iter(owed.values())))
        paths = frozenset().union(*(step.paths for step in state.steps[len(start.steps) :]))
        return state._replace(steps=(*state.steps, Step(paths, 0)))

    def _attempt(self, state: _State, plans: list[Plan]) -> _Trial:
        by_file: dict[str, list[Splice]] = {}
        for splice in dict.fromkeys(splice for plan in plans for splice in plan.splices):
            by_file.setdefault(splice.span.page.path, []).append(splice)
        old = {path: self._document(state, path) for path in by_file}
        new = {}
        for path, splices in by_file.items():
            try:
                new[path] = old[path].changed(splices)
            except DeclinedError as error:
                raise _UnfitError(str(error), (p for p in plans if path in p.paths)) from None
        after = self._checked_in_time(state, state.documents | new, plans)
        _require_whole_checks(state, after, plans)
        revision = Revision(
            (splice for splices in by_file.values() for splice in splices),
            lambda path: old.get(self._real(path)),
            lambda path: new.get(self._real(path)),
        )
        verdict = Verdict(plans, revision)
        for path in _scope(plans):
            verdict.compare(path, _found(state, path), _found(after, path))
        steps = tuple(_steps(plans, verdict, state.checked.findings))
        return _Trial(after._replace(steps=state.steps + steps), verdict.objections, revision)

    def _checked_in_time(
        self, state: _State, documents: dict[str, Document], plans: list[Plan]
    ) -> _State:
        limit, scope = allowed_seconds() / 2, _scope(plans)
        if late := {path for path in scope if 0 < limit < self._seconds[path]}:
            reason = f"the limit of {limit:g} seconds for repairs is reached, which {VARIABLE} sets"
            raise _UnfitError(reason, (plan for plan in plans if late & plan.scope))
        began = time.process_time()
        after = self._checked_with(state, documents)
        for path in scope:
            self._seconds[path] += (time.process_time() - began) / len(scope)
        return after

    def _checked_with(self, state: _State, documents: dict[str, Document]) -> _State:
        """Of a batch that was given up, most comes again, and needn't be checked twice."""
        contents = _contents(documents)

        def stale(base: _State) -> list[str]:
            differing = {path for path, _ in _contents(base.documents).items() ^ contents.items()}
            return sorted(frozenset().union(*map(self._dependents().of, differing)))

        base = min(state, self._last_tried, key=lambda each: len(stale(each)))
        overlay = tuple((self._overlay | contents).items())
        checked = self._recheck(base.checked, stale(base), overlay)
        self._last_tried = _State(checked, documents, state.steps)
        return self._last_tried


def _require_whole_checks(before: _State, after: _State, plans: list[Plan]) -> None:
    """A check that broke off has lost findings, which must not pass for a cure."""

    def broke_off(path: str) -> bool:
        old, new = before.checked.reports[path], after.checked.reports[path]
        return bool(new.failure or new.out_of_budget > old.out_of_budget)

    if broken := set(filter(broke_off, _scope(plans))):
        reason = f"{shown(min(broken))} can't be checked with the repair in place"
        raise _UnfitError(reason, (plan for plan in plans if broken & plan.scope))


def _contents(documents: dict[str, Document]) -> dict[str, bytes]:
    return {path: document.raw for path, document in documents.items()}


def _steps(plans: list[Plan], verdict: Verdict, shown_before: list[Finding]) -> Iterable[Step]:
    """Each finding that is gone counts once, for its own repair or for one in its program."""
    uncounted = set(shown_before) - {plan.finding for plan in plans}
    for plan in plans:
        gone = set().union(*(verdict.gone[path] for path in plan.scope))
        if plan.finding not in gone and plan.finding not in verdict.objections:
            raise _UnfitError("the repair lies outside the program that has the fault", [plan])
        yield Step(plan.paths, (plan.finding in gone) + len(gone & uncounted))
        uncounted -= gone


def _scope(plans: list[Plan]) -> list[str]:
    return sorted(frozenset().union(*(plan.scope for plan in plans)))


def _found(state: _State, path: str) -> list[Finding]:
    report: Report = state.checked.reports[path]
    return report.findings


def _all_found(state: _State, paths: Iterable[str]) -> list[Finding]:
    return [finding for path in sorted(paths) for finding in _found(state, path)]
