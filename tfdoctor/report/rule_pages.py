"""The list of rules, and the page of one."""

from __future__ import annotations

from typing import Sequence, TextIO

from tfdoctor.findings.catalogue import Rule
from tfdoctor.report import terminal
from tfdoctor.report.prose import Line, Piece, paragraph

_PAGE_WIDTH = 100


def print_index(rules: Sequence[Rule], stream: TextIO, color: str) -> None:
    indent = max(len(rule.name) for rule in rules) + 2
    width = terminal.width_of(stream)
    lines: list[Line] = []
    for rule in rules:
        lines += paragraph(
            [Piece(rule.name.ljust(indent), "headline")], rule.summary, width, indent
        )
    terminal.print_lines(lines, stream, color)


def print_page(rule: Rule, stream: TextIO, color: str) -> None:
    """Typeset where there is color; elsewhere the Markdown itself reads well enough."""
    if not terminal.wants_color(stream, color):
        stream.write(rule.page)
        return
    from rich.markdown import Markdown

    from tfdoctor.report.colored import ColorConsole

    width = min(terminal.width_of(stream) or _PAGE_WIDTH, _PAGE_WIDTH)
    ColorConsole(stream, width).print(Markdown(rule.page, code_theme="ansi_dark"))
