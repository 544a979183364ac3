"""`tfdoctor check`: lint source files."""

from __future__ import annotations

import argparse
import contextlib
import functools
import os
import sys
from typing import TYPE_CHECKING, ContextManager, Iterator, TextIO

from tfdoctor.cli import (
    EXIT_CLEAN,
    EXIT_FINDINGS,
    EXIT_TROUBLE,
    check_flags,
    complain,
    discard_output,
    fixing,
    summary,
)
from tfdoctor.report import terminal, write_findings
from tfdoctor.settings import SettingsError

if TYPE_CHECKING:
    from tfdoctor.static import CheckResult
    from tfdoctor.static.linter import Tracker
    from tfdoctor.static.options import Overlay

OLDEST_PYTHON = (3, 10)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    fixing.add_arguments(parser)
    check_flags.add_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    if sys.version_info < OLDEST_PYTHON:
        complain(
            "`check` needs Python 3.10 or newer, but reads code written for any version:"
            " install tfdoctor in a newer Python too and run `python3 -m tfdoctor check` there;"
            " it needs no TensorFlow"
        )
        return EXIT_TROUBLE
    try:
        status = _check(args)
    except SettingsError as error:
        complain(str(error))
        return EXIT_TROUBLE
    except BrokenPipeError:
        discard_output()
        status = EXIT_FINDINGS
    return EXIT_CLEAN if status == EXIT_FINDINGS and args.exit_zero else status


def _check(args: argparse.Namespace) -> int:
    from tfdoctor.static import Linter

    lookup = check_flags.settle(args)
    stdin = _read_stdin(args.stdin_filename) if args.stdin_filename else ()
    linter = Linter(lookup, wants_trails=args.verbose, cache_folder=_cache_folder(args))
    with _open_output(args, stdin) as output:
        result = found = linter.check(args.paths, stdin, _tracker(args))
        outcome = fixing.Outcome(result, [], has_changes=False)
        if fixing.is_wanted(args):
            outcome = fixing.fix(args, result, linter.recheck, stdin)
            result = outcome.result
        if output:
            _write_report(args, result, output)
    sys.stdout.flush()  # keeps the order when both streams go to one pipe
    remarks = _remarks(args, found if args.diff else result, outcome)
    # Color takes a slow import, which the formats for programs are spared.
    color = args.color if args.output_format == "full" else "never"
    terminal.print_remarks(remarks, sys.stderr, color)
    if found.has_crashed or result.has_crashed:
        return EXIT_TROUBLE
    has_news = outcome.has_changes if args.diff else bool(result.findings)
    has_failed = has_news or any(map(summary.stops_the_check, result.problems))
    return EXIT_FINDINGS if has_failed else EXIT_CLEAN


def _cache_folder(args: argparse.Namespace) -> str | None:
    if args.no_cache:
        return None
    from tfdoctor.static.cache.store import default_folder

    return os.path.abspath(args.cache_dir) if args.cache_dir else default_folder()


def _read_stdin(name: str) -> Overlay:
    from tfdoctor.source.reading import MAX_NOTEBOOK_MB, MAX_SOURCE_MB, NOTEBOOK_SUFFIX

    limit_mb = MAX_NOTEBOOK_MB if name.lower().endswith(NOTEBOOK_SUFFIX) else MAX_SOURCE_MB
    raw = sys.stdin.buffer.read((limit_mb << 20) + 1)
    if len(raw) > limit_mb << 20:
        raise SettingsError(f"standard input is larger than the limit of {limit_mb} MB")
    return ((os.path.abspath(name), raw),)


def _open_output(args: argparse.Namespace, stdin: Overlay) -> ContextManager[TextIO | None]:
    """Where the findings go. A file is opened first, so that no earlier report outlives a check."""
    from tfdoctor.source.discovery import SUFFIXES

    path = args.output_file
    if not path:
        # A patch, or the repaired source, has stdout to itself.
        stream = sys.stderr if stdin and args.fix else sys.stdout
        return contextlib.nullcontext(None if args.diff else stream)
    if path.lower().endswith(SUFFIXES):  # as in `check -o *.py`
        raise SettingsError(f"won't write the report to {path}, which is the name of a source file")
    try:
        os.makedirs(os.path.dirname(path) or os.curdir, exist_ok=True)
        return open(path, "w", encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise SettingsError(f"can't open {path}: {error.strerror}") from None


def _tracker(args: argparse.Namespace) -> Tracker | None:
    if args.quiet or not terminal.is_interactive(sys.stderr):
        return None
    from tfdoctor.report import progress

    return functools.partial(progress.tracked, color=args.color)


def _write_report(args: argparse.Namespace, result: CheckResult, stream: TextIO) -> None:
    color = "never" if args.output_file and args.color == "auto" else args.color
    if args.statistics:
        from tfdoctor.report.statistics import write_statistics

        write_statistics(result.findings, stream, args.output_format, color)
    else:
        write_findings(result.findings, stream, args.output_format, color)


def _remarks(
    args: argparse.Namespace, result: CheckResult, outcome: fixing.Outcome
) -> Iterator[str]:
    is_elsewhere = args.output_file or args.statistics or args.diff
    is_full = args.output_format == "full" and not is_elsewhere
    follows_findings = is_full and result.findings and not args.quiet
    if follows_findings:
        yield ""
    if args.verbose:
        yield from summary.trail_lines(result.trails)
    yield from summary.problem_lines(result, is_quiet=args.quiet)
    if args.quiet:
        return
    yield from outcome.remarks
    yield summary.totals(result)
    yield from fixing.hint(outcome.result.findings, args.unsafe_fixes)
    if follows_findings:
        yield summary.background(result.findings[0])
