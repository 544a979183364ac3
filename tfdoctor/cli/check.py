"""`tfdoctor check`: lint source files."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from typing import TYPE_CHECKING

from tfdoctor.cli import EXIT_CLEAN, EXIT_FINDINGS, EXIT_TROUBLE, complain, options
from tfdoctor.report import write_findings
from tfdoctor.report.text import one_line, place, printable

if TYPE_CHECKING:
    from tfdoctor.findings import Problem
    from tfdoctor.static import CheckResult, Trail

OLDEST_PYTHON = (3, 10)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        default=["."],
        metavar="PATH",
        help="files or directories (default: the current directory)",
    )
    parser.add_argument(
        "-v",
        "--verbose",
        action="store_true",
        help="say how far each session was followed",
    )
    parser.add_argument(
        "--target-tf",
        choices=("1.15", "2"),
        help="the TensorFlow that the code must run on (default: the project's pin; without one,"
        " only what fails on both is reported)",
    )
    options.add_output_format(parser)
    options.add_color(parser)


def execute(args: argparse.Namespace) -> int:
    if sys.version_info < OLDEST_PYTHON:
        complain(
            "`check` needs Python 3.10 or newer, but reads code written for any version:"
            " install tfdoctor in a newer Python too and run `python3 -m tfdoctor check` there;"
            " it needs no TensorFlow"
        )
        return EXIT_TROUBLE
    from tfdoctor.static import Options, check_paths

    result = check_paths(args.paths, Options(wants_trails=args.verbose, target_tf=args.target_tf))
    write_findings(result.findings, sys.stdout, args.output_format, args.color)
    sys.stdout.flush()  # keeps the order when both streams go to one pipe
    if result.findings and args.output_format == "full":
        print(file=sys.stderr)
    if args.verbose:
        for trail in result.trails:
            print(_trail_line(trail), file=sys.stderr)
        followed = sum(trail.lost_at is None for trail in result.trails)
        sessions = _count(len(result.trails), "session")
        print(f"Followed {followed:,} of {sessions} to the end.", file=sys.stderr)
    for problem in result.problems:
        level = "error" if _stops_the_check(problem) else "warning"
        print(f"{level}: {place(problem.location)}: {one_line(problem.message)}", file=sys.stderr)
    print(_summary(result), file=sys.stderr)
    if result.findings and args.output_format == "full":
        print(f"For background, run `tfdoctor rule {result.findings[0].rule}`.", file=sys.stderr)
    has_failed = result.findings or any(map(_stops_the_check, result.problems))
    return EXIT_FINDINGS if has_failed else EXIT_CLEAN


def _stops_the_check(problem: Problem) -> bool:
    """A broken cell doesn't: tutorials leave exercises unfinished on purpose."""
    return problem.location.cell is None


def _trail_line(trail: Trail) -> str:
    if trail.lost_at is None:
        return f"{place(trail.session)}: session followed to the end"
    where = printable(trail.lost_at.seen_from(trail.session))
    return f"{place(trail.session)}: session lost at {where}: {one_line(trail.reason)}"


def _summary(result: CheckResult) -> str:
    if not result.files_checked and not result.problems:
        return "No Python files to check."
    severities = Counter(finding.severity for finding in result.findings)
    found = " and ".join(_count(number, name) for name, number in sorted(severities.items()))
    sentences = []
    if result.files_checked:
        sentences.append(f"Checked {_count(result.files_checked, 'file')}: {found or 'no faults'}.")
    unchecked = sum(map(_stops_the_check, result.problems))
    skipped = len(result.problems) - unchecked
    if unchecked:
        sentences.append(f"Could not check {_count(unchecked, 'file')}.")
    if skipped:
        sentences.append(f"Skipped {_count(skipped, 'cell')}.")
    if result.out_of_budget:
        entry_points = _count(result.out_of_budget, "entry point")
        sentences.append(f"Followed {entry_points} only in part: the step budget ran out.")
    return " ".join(sentences)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
