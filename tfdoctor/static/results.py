"""Puts the reports on single files together."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from tfdoctor.findings import Finding, Location, Problem
from tfdoctor.static.reports import FileReport, Trail


class CheckResult(NamedTuple):
    findings: list[Finding]  # those that the user is shown
    left_out: int  # findings that a comment or a setting hides
    reports: Mapping[str, FileReport]  # all that was found, by the absolute path that was checked
    unlisted: list[Problem]  # folders that couldn't be read

    @property
    def problems(self) -> list[Problem]:
        return self.unlisted + [
            each for report in self.reports.values() for each in report.problems
        ]

    @property
    def faulty_comments(self) -> list[Problem]:
        return [each for report in self.reports.values() for each in report.faulty_comments]

    @property
    def files_checked(self) -> int:
        return sum(report.was_checked for report in self.reports.values())

    @property
    def has_crashed(self) -> bool:
        return any(report.failure == "crash" for report in self.reports.values())

    @property
    def out_of_budget(self) -> int:
        """How many entry points were followed only in part."""
        return sum(report.out_of_budget for report in self.reports.values())

    @property
    def trails(self) -> list[Trail]:
        best: dict[Location, Trail] = {}
        for trail in (trail for report in self.reports.values() for trail in report.trails):
            if trail.session not in best or (best[trail.session].lost_at and not trail.lost_at):
                best[trail.session] = trail
        return sorted(best.values(), key=lambda trail: _order(trail.session))


def merge(
    reports: Mapping[str, FileReport],
    unlisted: list[Problem],
    is_shown: Callable[[Finding, str], bool] = lambda finding, checked: True,
) -> CheckResult:
    """Each is judged before its like is dropped: two programs may differ in the cause."""
    shown: dict[tuple[str, Location | None], Finding] = {}
    found = set()
    silenced = {(path, each) for path, report in reports.items() for each in report.silenced}
    # A whole program knows more than a lone function, so its wording is preferred.
    for path, finding in [
        *((path, each) for path, report in reports.items() for each in report.from_script),
        *((path, each) for path, report in reports.items() for each in report.from_functions),
    ]:
        key = finding.rule, finding.location
        found.add(key)
        if key not in shown and (path, finding) not in silenced and is_shown(finding, path):
            shown[key] = finding
    findings = sorted(shown.values(), key=lambda each: (_order(each.location), each.rule))
    return CheckResult(findings, len(found) - len(shown), reports, unlisted)


def _order(place: Location | None) -> tuple[str, int, int, int]:
    place = place or Location("")
    return place.path, place.cell or 0, place.line or 0, place.column or 0
