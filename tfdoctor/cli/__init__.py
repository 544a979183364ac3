"""The `tfdoctor` command.

Each command is the module of that name, with `add_arguments(parser)` and `execute(args)`, which
returns the exit status. Only the chosen one is imported, as a commit hook pays for every import.
"""

from __future__ import annotations

import argparse
import contextlib
import errno
import gc
import importlib
import io
import os
import sys
from typing import Sequence

EXIT_CLEAN = 0
EXIT_FINDINGS = 1
EXIT_TROUBLE = 2  # bad usage, or our own crash
EXIT_INTERRUPTED = 130

COMMANDS = {
    "check": "find faults in source files, without running them",
    "run": "run a program, and diagnose its errors and hangs",
    "probe": "build one input pipeline, and pull batches from it",
    "explain": "diagnose a saved log or a pasted traceback",
    "rule": "list the rules, or explain one",
}

_HELP_WIDTH = 80
_DISK_IS_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def console() -> int:
    """The installed command. A short `check` would spend a sixth of its time on freeing memory."""
    if sys.argv[1:2] != ["check"]:
        return main()
    gc.disable()
    status = main()
    with contextlib.suppress(OSError):
        sys.stderr.flush()
    os._exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        if arguments[:1] == ["run"]:  # stdout belongs to the user's program
            return _dispatch(arguments)
        _replace_closed_streams()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return _dispatch(arguments)
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        discard_output()
        return EXIT_FINDINGS
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _DISK_IS_FULL:
            complain(f"can't write: {error.strerror}")
            discard_output()
        else:
            _report_crash(error)
        return EXIT_TROUBLE


def complain(message: str) -> None:
    """Say on one line of stderr why a command can't do what was asked."""
    from tfdoctor.report.text import one_line

    print(f"tfdoctor: {one_line(message)}", file=sys.stderr)


def _dispatch(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in COMMANDS:
        return _answer_without_command(arguments)
    name, *rest = arguments
    command = importlib.import_module(f"{__name__}.{name}")
    parser = _parser(f"tfdoctor {name}", f"{COMMANDS[name].capitalize()}.")
    command.add_arguments(parser)
    args, left_over = parser.parse_known_args(rest)
    if left_over:
        # Paths may stand on both sides of a flag. `run` keeps all that follows its script.
        args = parser.parse_args(rest) if name == "run" else parser.parse_intermixed_args(rest)
    status: int = command.execute(args)
    return status


def _answer_without_command(arguments: list[str]) -> int:
    """`--help`, `--version`, or a usage error."""
    parser = _parser(
        "tfdoctor", "Find initialization and input-pipeline faults in TensorFlow graph programs."
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    if parser.parse_args(arguments).version:
        from tfdoctor.version import __version__

        print(f"tfdoctor {__version__}")
        return EXIT_CLEAN
    parser.print_help(sys.stderr)
    return EXIT_TROUBLE


def _parser(program: str, description: str) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        program, description=description, formatter_class=_help_formatter, allow_abbrev=False
    )


def _help_formatter(prog: str) -> argparse.HelpFormatter:
    """Left to measure the terminal, argparse imports shutil and three compression libraries."""
    width = _HELP_WIDTH
    if not {"-h", "--help"}.isdisjoint(sys.argv):
        from tfdoctor.report.terminal import width_of

        width = min(width, width_of(sys.stdout) or width)
    return argparse.RawDescriptionHelpFormatter(prog, width=width)


def _replace_closed_streams() -> None:
    """Python has None for a stream that the shell closed, as with `>&-`."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


def discard_output() -> None:
    """Python flushes both streams at exit, and would complain about the closed pipe then."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(nowhere, stream.fileno())


def _report_crash(error: Exception) -> None:
    import traceback

    from tfdoctor.findings.crashes import describe_crash, wants_tracebacks

    if wants_tracebacks():
        traceback.print_exc()
    complain(describe_crash(error))
