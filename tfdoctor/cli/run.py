"""`tfdoctor run`: runs a program under watch."""

from __future__ import annotations

import argparse
import os
from typing import Sequence

from tfdoctor.cli import EXIT_TROUBLE, complain
from tfdoctor.findings import Finding
from tfdoctor.report import json_report
from tfdoctor.runtime.program import WatchedProgram


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--report FILE] (SCRIPT | -m MODULE) [ARG ...]"
    parser.add_argument("--report", metavar="FILE", help="also write the findings there, as JSON")
    parser.add_argument(
        "-m", dest="is_module", action="store_true", help="run a module, as `python -m` does"
    )
    parser.add_argument(
        "program",
        nargs=argparse.REMAINDER,
        metavar="SCRIPT [ARG ...]",
        help="the program; all that follows its name is its own",
    )


def execute(args: argparse.Namespace) -> int:
    program = args.program[1:] if args.program[:1] == ["--"] else args.program
    if not program:
        complain("run needs a script, or -m and a module")
        return EXIT_TROUBLE
    target, *arguments = program
    report = args.report and os.path.abspath(args.report)  # the program may change folder
    try:
        if not args.is_module and not os.path.isdir(target):
            open(target, "rb").close()
        if report:  # fail now, not after a night's training, and leave no earlier run's report
            open(report, "w").close()
    except OSError as error:
        complain(f"can't open {error.filename}: {error.strerror}")
        return EXIT_TROUBLE

    def deliver(findings: Sequence[Finding]) -> None:
        if report:
            with open(report, "w", encoding="utf-8") as file:
                file.write(json_report.render(findings))

    return WatchedProgram(deliver).run(target, arguments, is_module=args.is_module)
