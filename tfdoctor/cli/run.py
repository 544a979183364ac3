"""`tfdoctor run`: runs a program under watch."""

from __future__ import annotations

import argparse
import os

from tfdoctor.cli import EXIT_TROUBLE, complain, numbers, watched


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTION ...] (SCRIPT | -m MODULE) [ARG ...]"
    watched.add_arguments(parser)
    parser.add_argument(
        "--steps",
        type=numbers.count,
        metavar="N",
        help="end after N training steps, and leave the program's checkpoints as they are",
    )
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
    at_end = None
    if args.steps:
        from tfdoctor.runtime.trial import Trial

        at_end = Trial(args.steps).begin().conclude
    script = None if args.is_module or os.path.isdir(program[0]) else program[0]
    return watched.execute(
        args, program, is_module=args.is_module, needed_file=script, at_end=at_end
    )
