"""Prints for a person: wrapped to the terminal, and in color where that is wanted."""

from __future__ import annotations

import os
from typing import Sequence, TextIO

from tfdoctor.findings import Finding
from tfdoctor.report.layout import lay_out
from tfdoctor.report.prose import Line, unstyled

_NARROWEST = 40  # below this, letting the terminal fold the lines reads better


def print_findings(findings: Sequence[Finding], stream: TextIO, color: str = "auto") -> None:
    print_lines(lay_out(findings, width_of(stream)), stream, color)


def print_lines(lines: list[Line], stream: TextIO, color: str) -> None:
    if not lines:
        return
    if wants_color(stream, color):
        from tfdoctor.report import colored  # rich is slow to import

        colored.print_lines(lines, stream)
    else:
        stream.write(unstyled(lines) + "\n")
    stream.flush()


def wants_color(stream: TextIO, color: str) -> bool:
    if color != "auto":
        return color == "always"
    if os.environ.get("NO_COLOR"):
        return False
    if os.environ.get("FORCE_COLOR"):
        return True
    return is_interactive(stream)


def is_interactive(stream: TextIO) -> bool:
    return hasattr(stream, "isatty") and stream.isatty() and os.environ.get("TERM") != "dumb"


def width_of(stream: TextIO) -> int | None:
    """The columns of the terminal behind `stream`, or None if there is none to measure."""
    try:
        columns = os.get_terminal_size(stream.fileno()).columns
    except (AttributeError, OSError, ValueError):  # programs put all sorts of things in sys.stderr
        return None
    # The pseudo-terminal that pre-commit gives a hook has no columns.
    return max(columns, _NARROWEST) if columns else None
