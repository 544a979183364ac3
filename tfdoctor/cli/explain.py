"""`tfdoctor explain`: diagnose a saved log."""

from __future__ import annotations

import argparse
import sys
from typing import Iterator

from tfdoctor.cli import EXIT_CLEAN, EXIT_FINDINGS, EXIT_TROUBLE, complain, options
from tfdoctor.cli.summary import background
from tfdoctor.findings import Finding, Location
from tfdoctor.logs import Explanation, UnreadableLog, explain
from tfdoctor.report import write_findings
from tfdoctor.report.terminal import print_remarks

_NEED_A_PLACE = ("github", "sarif")  # GitHub refuses a result that has none


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", metavar="LOG", help="a log or a pasted traceback; - reads stdin")
    options.add_output_format(parser)
    options.add_color(parser)


def execute(args: argparse.Namespace) -> int:
    is_stdin = args.log == "-"
    name = "<stdin>" if is_stdin else args.log
    try:
        with open(0 if is_stdin else name, "rb", closefd=not is_stdin) as stream:
            explanation = explain(stream, name)
    except OSError as error:
        complain(f"can't read {name}: {error.strerror}")
        return EXIT_TROUBLE
    except UnreadableLog as error:
        complain(f"{name} {error}")
        return EXIT_TROUBLE

    findings = explanation.findings
    if args.output_format in _NEED_A_PLACE:
        findings = [_anchored(finding, name) for finding in findings]
    write_findings(findings, sys.stdout, args.output_format, args.color)
    sys.stdout.flush()  # keeps the order when both streams go to one pipe
    remarks = list(_remarks(explanation))
    if findings and args.output_format == "full":
        remarks = ["", *remarks, background(findings[0])]
    print_remarks(remarks, sys.stderr, args.color)
    return EXIT_FINDINGS if findings else EXIT_CLEAN


def _anchored(finding: Finding, log_name: str) -> Finding:
    """Where the log names no line of the user's, a finding points at the log itself."""
    if finding.location:
        return finding
    quoted = next((place for place in finding.places if place.path == log_name), None)
    return finding._replace(location=quoted or Location(log_name), label="")


def _remarks(explanation: Explanation) -> Iterator[str]:
    for note, place in explanation.unknown:
        yield f"{note.location}: {note.message}{f', from {place}' if place else ''}"
    if explanation.omitted:
        yield f"Left out {explanation.omitted:,} more of the log's faults."
    if not explanation.is_complete:
        yield "The log has too many different errors to examine each; some were passed over."
    if explanation.findings:
        return
    for note in explanation.survived:
        yield f"{note.location}: {note.message}, so the program may have handled it"
    if explanation.unknown:
        yield "The log has an error, but its cause is unknown: it matches none of tfdoctor's rules."
    else:
        yield "No fault shows in the log. A hang leaves no trace there: `tfdoctor run` finds those."
