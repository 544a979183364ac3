"""The full form of a finding, after rustc: headline, place, excerpt, notes and help."""

from __future__ import annotations

from typing import Callable, Sequence

from tfdoctor.findings import Finding, Location, Note
from tfdoctor.report.excerpt import ELLIPSIS, excerpt_of
from tfdoctor.report.prose import Line, Piece, line_width, paragraph
from tfdoctor.report.table import table_lines
from tfdoctor.report.text import display_width, one_line, place, printable

_UNWRAPPED_EXCERPT_WIDTH = 120
_INDENT = len("note: ")


def lay_out(
    findings: Sequence[Finding], width: int | None = None, spell: Callable[[str], str] = str
) -> list[Line]:
    """With no `width`, each message stays on one line, as logs and grep want it.

    `spell` gives source as the stream will show it, so that underlines stay in place.
    """
    lines: list[Line] = []
    for finding in findings:
        if lines:
            lines.append([])
        lines += _Layout(finding, width, spell).lines()
    return lines


def repair_offer(finding: Finding) -> str:
    if finding.repair is None:
        return ""
    if finding.repair.is_safe:
        return "`--fix` repairs this"
    return "`--fix --unsafe-fixes` repairs this, and may change what the program does"


class _Layout:
    def __init__(self, finding: Finding, width: int | None, spell: Callable[[str], str]) -> None:
        self.spell = spell
        self.finding = finding
        self.width = width
        self.excerpt_width = width or _UNWRAPPED_EXCERPT_WIDTH
        self.digits = max([2, *(len(str(each.line)) for each in finding.places if each.line)])

    def lines(self) -> list[Line]:
        finding = self.finding
        title = [Piece(f"{finding.severity}[{finding.rule}]", finding.severity), Piece(": ")]
        lines = paragraph(title, finding.message, self.width, _INDENT, "headline")
        if finding.location:
            lines += self._primary(finding.location)
        if finding.table:
            lines += table_lines(finding.table, self.width, _INDENT)
        for note in finding.notes:
            lines += self._note(note)
        if finding.help:
            lead = [Piece("help", "help"), Piece(": ")]
            lines += paragraph(lead, finding.help, self.width, _INDENT, is_for_copying=True)
        if finding.repair:
            lead = [Piece("fix", "help"), Piece(":  ")]
            lines += paragraph(lead, repair_offer(finding), self.width, _INDENT)
        return lines

    def _primary(self, location: Location) -> list[Line]:
        label, role = self.finding.label, self.finding.severity
        arrow = [Piece(" " * self.digits + "--> ", "gutter"), Piece(place(location))]
        if _has_source(location):
            return [arrow, *self._excerpt(location, "^", role, label)]
        if label and location.line:
            return paragraph([*arrow, Piece(": ")], label, self.width, _INDENT, role)
        return [arrow]

    def _note(self, note: Note) -> list[Line]:
        lead = [Piece("note", "note"), Piece(": ")]
        location = note.location
        if location:
            lead += [Piece(printable(str(location)), "gutter"), Piece(": ")]
        lines = paragraph(lead, note.message, self.width, _INDENT)
        if location and _has_source(location) and location != self.finding.location:
            source, underline = self._excerpt(location, "-", "note")
            lines += [source] if location.column is None else [source, underline]
        return lines

    def _excerpt(self, location: Location, mark: str, role: str, label: str = "") -> list[Line]:
        gutter = self._gutter("")
        room = self.excerpt_width - line_width([gutter])
        excerpt = excerpt_of(location, room, self.spell)
        source = [self._gutter(str(location.line)), Piece(excerpt.text)]
        tail = ELLIPSIS if excerpt.continues else ""
        marks = mark * max(1, min(excerpt.length, room - excerpt.offset - len(tail))) + tail
        underline = [gutter, Piece(" " * excerpt.offset), Piece(marks, role)]
        label = one_line(label)
        if not label:
            return [source, underline]
        if line_width(underline) + 1 + display_width(label) <= self.excerpt_width:
            return [source, [*underline, Piece(f" {label}", role)]]
        offset = max(0, min(excerpt.offset, room - display_width(label)))
        below = paragraph([Piece(" " * offset)], label, room, offset, role)
        return [source, underline, *([gutter, *line] for line in below)]

    def _gutter(self, line_number: str) -> Piece:
        return Piece(f"{line_number:>{self.digits}} | ", "gutter")


def _has_source(location: Location) -> bool:
    return location.line is not None and bool(location.source_line.strip())
