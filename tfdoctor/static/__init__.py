"""Finds faults in source, without importing or running it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from tfdoctor.findings import Finding, Location, Problem
from tfdoctor.source.discovery import find_files
from tfdoctor.static.analysis import FileReport
from tfdoctor.static.options import Options
from tfdoctor.static.trails import Trail
from tfdoctor.static.workers import check_files

__all__ = ["CheckResult", "Options", "Trail", "check_paths"]


class CheckResult(NamedTuple):
    findings: list[Finding]
    problems: list[Problem]
    files_checked: int
    out_of_budget: int  # entry points that were followed only in part
    trails: list[Trail]


_DEFAULTS = Options()


def check_paths(paths: Iterable[str], options: Options = _DEFAULTS) -> CheckResult:
    files, problems = find_files(paths)
    return _merge(list(check_files(files, options)), problems)


def _merge(reports: list[FileReport], unlisted: list[Problem]) -> CheckResult:
    findings: dict[tuple[str, Location | None], Finding] = {}
    # A whole program knows more than a lone function, so its wording is preferred.
    for finding in [
        *(finding for report in reports for finding in report.from_script),
        *(finding for report in reports for finding in report.from_functions),
    ]:
        findings.setdefault((finding.rule, finding.location), finding)
    trails: dict[Location, Trail] = {}
    for trail in (trail for report in reports for trail in report.trails):
        if trail.session not in trails or (trails[trail.session].lost_at and not trail.lost_at):
            trails[trail.session] = trail
    problems = unlisted + [problem for report in reports for problem in report.problems]
    return CheckResult(
        sorted(findings.values(), key=lambda f: (_order(f.location), f.rule)),
        problems,
        sum(report.was_checked for report in reports),
        sum(report.out_of_budget for report in reports),
        sorted(trails.values(), key=lambda trail: _order(trail.session)),
    )


def _order(place: Location | None) -> tuple[str, int, int, int]:
    place = place or Location("")
    return place.path, place.cell or 0, place.line or 0, place.column or 0
