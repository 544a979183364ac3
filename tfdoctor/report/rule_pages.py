"""The list of rules, and the page of one."""

from __future__ import annotations

from typing import Sequence, TextIO

from tfdoctor.findings.catalogue import Rule
from tfdoctor.report import terminal
from tfdoctor.report.prose import Line, Piece, line_width, paragraph
from tfdoctor.report.text import encodable

_PAGE_WIDTH = 100
_NARROWEST_SUMMARY = 40  # with less room beside a name, the summary goes below it


def print_index(rules: Sequence[Rule], stream: TextIO, color: str) -> None:
    column = max(len(rule.name) for rule in rules) + len(" [fix]  ")
    width = terminal.width_of(stream)
    lines: list[Line] = []
    for rule in rules:
        name = [Piece(rule.name, "headline")]
        if rule.repaired_by:
            name += [Piece(" "), Piece("[fix]", "help")]
        if width is not None and width - column < _NARROWEST_SUMMARY:
            lines += [name, *paragraph([Piece("  ")], rule.summary, width, 2)]
        else:
            gap = Piece(" " * (column - line_width(name)))
            lines += paragraph([*name, gap], rule.summary, width, column)
    terminal.print_lines(lines, stream, color)


def print_page(rule: Rule, stream: TextIO, color: str) -> None:
    """Typeset for a terminal that can show bullets; elsewhere the Markdown itself reads well."""
    has_color = terminal.wants_color(stream, color)
    has_bullets = encodable("\N{BULLET}", stream) == "\N{BULLET}"
    if not has_bullets or not (has_color or terminal.is_interactive(stream)):
        stream.write(rule.page)
        return
    from tfdoctor.report.colored import ColorConsole
    from tfdoctor.report.markdown import print_markdown

    width = min(terminal.width_of(stream) or _PAGE_WIDTH, _PAGE_WIDTH)
    print_markdown(rule.page, ColorConsole(stream, width, has_color))
