"""What is said on stderr beside the findings, mostly by `check`."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Iterator

from tfdoctor.findings import counted
from tfdoctor.report.text import one_line, place, printable

if TYPE_CHECKING:
    from tfdoctor.findings import Finding, Problem
    from tfdoctor.static import CheckResult, Trail


def stops_the_check(problem: Problem) -> bool:
    """A broken cell doesn't: tutorials leave exercises unfinished on purpose."""
    return problem.location.cell is None


def problem_lines(result: CheckResult, *, is_quiet: bool) -> Iterator[str]:
    """A skipped cell is left out when quiet. A faulty comment isn't, as it needs mending."""
    for problem in result.problems:
        if stops_the_check(problem):
            yield _line("error", problem)
        elif not is_quiet:
            yield _line("warning", problem)
    for problem in result.faulty_comments:
        yield _line("warning", problem)


def trail_lines(trails: list[Trail]) -> Iterator[str]:
    for trail in trails:
        if trail.lost_at is None:
            yield f"{place(trail.session)}: session followed to the end"
        else:
            where = printable(trail.lost_at.seen_from(trail.session))
            yield f"{place(trail.session)}: session lost at {where}: {one_line(trail.reason)}"
    followed = sum(trail.lost_at is None for trail in trails)
    yield f"Followed {followed:,} of {counted(len(trails), 'session')} to the end."


def totals(result: CheckResult) -> str:
    if not result.files_checked and not result.problems:
        return "No Python files to check."
    severities = Counter(finding.severity for finding in result.findings)
    found = " and ".join(counted(number, name) for name, number in sorted(severities.items()))
    sentences = []
    if result.files_checked:
        sentences.append(
            f"Checked {counted(result.files_checked, 'file')}: {found or 'no faults'}."
        )
    if result.left_out:
        sentences.append(f"Ignored {counted(result.left_out, 'finding')}.")
    unchecked = sum(map(stops_the_check, result.problems))
    skipped = len(result.problems) - unchecked
    if unchecked:
        sentences.append(f"Could not check {counted(unchecked, 'file')}.")
    if skipped:
        sentences.append(f"Skipped {counted(skipped, 'cell')}.")
    if result.out_of_budget:
        entry_points = counted(result.out_of_budget, "entry point")
        sentences.append(f"Followed {entry_points} only in part: past the limit on steps or size.")
    return " ".join(sentences)


def background(finding: Finding) -> str:
    return f"For background, run `tfdoctor rule {finding.rule}`."


def _line(level: str, problem: Problem) -> str:
    return f"{level}: {place(problem.location)}: {one_line(problem.message)}"
