"""The flags of `tfdoctor check` that repair what it finds."""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING, NamedTuple, Sequence

from tfdoctor.findings import counted
from tfdoctor.report.text import one_line, place, printable

if TYPE_CHECKING:
    from tfdoctor.findings import Finding
    from tfdoctor.fixes import Change
    from tfdoctor.fixes.rounds import Overlay, Recheck
    from tfdoctor.static import CheckResult


class Outcome(NamedTuple):
    result: CheckResult  # what remains
    remarks: list[str]  # for stderr
    has_changes: bool


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("repairs")
    group.add_argument(
        "--fix",
        action="store_true",
        help="make the repairs that only turn a certain crash or hang into what was meant",
    )
    group.add_argument(
        "--unsafe-fixes",
        action="store_true",
        help="with --fix or --diff: also those that can change the results of a program that ran",
    )
    group.add_argument(
        "--diff",
        action="store_true",
        help="print the repairs as a patch, write nothing, and exit with 1 if there are any",
    )


def is_wanted(args: argparse.Namespace) -> bool:
    return bool(args.fix or args.diff)


def fix(
    args: argparse.Namespace,
    result: CheckResult,
    recheck: Recheck[CheckResult],
    stdin: Overlay = (),
) -> Outcome:
    """Writes the files, or prints the diff, or prints the source that came from stdin."""
    from tfdoctor.fixes import Fixes

    will_save = not args.diff and not stdin
    given = [path for path, _ in stdin] or args.paths
    fixes = Fixes(
        result, recheck, given, unsafe=args.unsafe_fixes, overlay=stdin, will_save=will_save
    )
    if args.diff:
        _print_diff(fixes.changes, args.color)
    elif stdin:
        sys.stdout.buffer.write(fixes.changes[0].after if fixes.changes else stdin[0][1])
    else:
        fixes.save()
    declined = fixes.declined
    remarks = [
        f"warning: {place(finding.location)}: {finding.rule} is not fixed: {one_line(reason)}"
        for finding, reason in declined.items()
        if finding.location
    ]
    if fixes.changes:
        verb = "Would fix" if args.diff else "Fixed"
        files = counted(len(fixes.changes), "file")
        remarks.append(f"{verb} {counted(fixes.count, 'finding')} in {files}.")
    left = [f._replace(repair=None) if f in declined else f for f in fixes.checked.findings]
    return Outcome(fixes.checked._replace(findings=left), remarks, bool(fixes.changes))


def hint(findings: Sequence[Finding], unsafe_fixes: bool) -> list[str]:
    """The sentence, if any, that says how many of these findings a flag would repair."""
    repairs = [finding.repair for finding in findings if finding.repair]
    safe = sum(repair.is_safe for repair in repairs)
    unsafe = len(repairs) - safe
    if not repairs:
        return []
    if not unsafe:
        return [f"{safe:,} fixable with `--fix`."]
    if unsafe_fixes or not safe:
        return [f"{len(repairs):,} fixable with `--fix --unsafe-fixes`."]
    return [f"{safe:,} fixable with `--fix`, and {unsafe:,} more with `--unsafe-fixes`."]


def _print_diff(changes: list[Change], color: str) -> None:
    from tfdoctor.fixes import unified_diff
    from tfdoctor.report.prose import Piece
    from tfdoctor.report.terminal import print_lines

    lines = [line for change in changes for line in unified_diff(change)]
    if color != "always" and not sys.stdout.isatty():
        sys.stdout.buffer.writelines(lines)
        return
    # For a person, who must not be sent the escape sequences that a file may hold.
    texts = (line.decode(errors="replace").rstrip("\r\n").expandtabs() for line in lines)
    print_lines([[Piece(printable(text), _role(text))] for text in texts], sys.stdout, color)


def _role(line: str) -> str:
    if line.startswith(("--- ", "+++ ")):
        return "headline"
    return {"+": "help", "-": "error", "@": "code"}.get(line[:1], "")
