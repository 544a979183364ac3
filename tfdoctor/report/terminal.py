"""Prints for a person: wrapped to the terminal, and in color where that is wanted."""

from __future__ import annotations

import os
from typing import Iterable, Sequence, TextIO

from tfdoctor.findings import ERROR, WARNING, Finding
from tfdoctor.report.layout import lay_out
from tfdoctor.report.prose import Line, Piece, paragraph, unstyled
from tfdoctor.report.text import defused, encodable

_NARROWEST = 40  # below this, letting the terminal fold the lines reads better
_REMARK_INDENT = 2


def print_findings(findings: Sequence[Finding], stream: TextIO, color: str = "auto") -> None:
    lines = lay_out(findings, width_of(stream), lambda text: _spelled(text, stream))
    print_lines(lines, stream, color)


def print_remarks(remarks: Iterable[str], stream: TextIO, color: str = "auto") -> None:
    """What a command says beside its findings, such as a summary. An empty one is a blank line."""
    width = width_of(stream)
    lines: list[Line] = []
    for remark in remarks:
        level, _, rest = remark.partition(": ")
        if level in (ERROR, WARNING):
            lines += paragraph([Piece(level, level), Piece(": ")], rest, width, _REMARK_INDENT)
        else:
            lines += paragraph([], remark, width, 0)
    print_lines(lines, stream, color)


def print_lines(lines: list[Line], stream: TextIO, color: str) -> None:
    if not lines:
        return
    lines = [[Piece(_spelled(text, stream), role) for text, role in line] for line in lines]
    if wants_color(stream, color) and any(piece.role for line in lines for piece in line):
        from tfdoctor.report import colored  # rich is slow to import

        colored.print_lines(lines, stream)
    else:
        stream.write(unstyled(lines) + "\n")
    stream.flush()


def _spelled(text: str, stream: TextIO) -> str:
    return defused(encodable(text, stream))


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
