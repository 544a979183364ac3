"""A finding's table: aligned columns, or a paragraph for each row where those don't fit."""

from __future__ import annotations

from tfdoctor.findings import Table
from tfdoctor.report.prose import Line, Piece, paragraph
from tfdoctor.report.text import display_width, printable

_GAP = "  "


def table_lines(table: Table, width: int | None, indent: int) -> list[Line]:
    margin = Piece(" " * indent)
    head, *rows = ([printable(cell) for cell in row] for row in (table.columns, *table.rows))
    widths = [max(map(display_width, column)) for column in zip(head, *rows)]
    lines: list[Line] = []
    if width is None or indent + sum(widths) + len(_GAP) * (len(widths) - 1) <= width:
        lines.append([margin, Piece(_aligned(head, widths), "headline")])
        lines.append([margin, Piece(_GAP.join("-" * each for each in widths), "gutter")])
        lines += ([margin, Piece(_aligned(row, widths))] for row in rows)
    else:  # a name that is cut short could hide the very part that differs
        for row in rows:
            text = "; ".join(f"{title}: {cell}" for title, cell in zip(head, row) if cell)
            lines += paragraph([margin], text, width, indent + len(_GAP))
    if table.omitted:
        lines.append([margin, Piece(f"and {table.omitted} more")])
    return lines


def _aligned(row: list[str], widths: list[int]) -> str:
    padded = (cell + " " * (width - display_width(cell)) for cell, width in zip(row, widths))
    return _GAP.join(padded).rstrip()
