"""What the commands that run the user's code have in common."""

from __future__ import annotations

import argparse
import os
from typing import Callable, Sequence

from tfdoctor.cli import EXIT_TROUBLE, complain, numbers, options
from tfdoctor.findings import Finding
from tfdoctor.runtime.entries.program import WatchedProgram
from tfdoctor.runtime.reporting.monitor import monitor
from tfdoctor.runtime.reporting.suppression import Suppression
from tfdoctor.settings import SettingsError
from tfdoctor.settings.lookup import Lookup


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", metavar="FILE", help="also write the findings there, as JSON")
    parser.add_argument(
        "--stall-timeout",
        type=numbers.seconds,
        default=monitor.stall_timeout_s,
        metavar="SECONDS",
        help="when to speak of a wait that may yet end (default: %(default)g)",
    )
    options.add_configuration(parser)


def execute(
    args: argparse.Namespace,
    program: Sequence[str],
    *,
    is_module: bool,
    needed_file: str | None,
    at_end: Callable[[], None] | None = None,
) -> int:
    report = args.report and os.path.abspath(args.report)  # the program may change folder
    try:
        if needed_file is not None:
            open(needed_file, "rb").close()
        monitor.suppression = _suppression(args, needed_file)
        if report:  # fail now, not after a night's training, and leave no earlier run's report
            open(report, "w").close()
    except OSError as error:
        complain(f"can't open {error.filename}: {error.strerror}")
        return EXIT_TROUBLE
    except SettingsError as error:
        complain(str(error))
        return EXIT_TROUBLE

    def deliver(findings: Sequence[Finding]) -> None:
        if report:
            from tfdoctor.report import json_report

            with open(report, "w", encoding="utf-8") as file:
                file.write(json_report.render(findings))
        if at_end:
            at_end()

    monitor.stall_timeout_s = args.stall_timeout
    return WatchedProgram(deliver).run(program[0], list(program[1:]), is_module=is_module)


def _suppression(args: argparse.Namespace, script: str | None) -> Suppression:
    lookup = Lookup(config=args.config, is_isolated=args.isolated)
    script = script and os.path.abspath(script)
    lookup.for_folder(os.path.dirname(script) if script else os.getcwd())  # a mistake shows now
    return Suppression(lookup, script)
