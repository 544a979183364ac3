"""The full form of a finding as bare text, for exception messages and logs."""

from __future__ import annotations

from typing import Callable, Iterator

from tfdoctor.findings import Finding, Location
from tfdoctor.report.layout import lay_out, repair_offer
from tfdoctor.report.prose import unstyled
from tfdoctor.report.table import table_lines
from tfdoctor.report.text import defused, one_line


def render(finding: Finding) -> str:
    """Several lines, with no newline after the last."""
    return defused(unstyled(lay_out([finding], spell=defused)))


def details(
    finding: Finding, refer: Callable[[int, Location], str], escape: Callable[[str], str] = str
) -> Iterator[str]:
    """The lines below the headline, for a viewer that shows the source itself.

    `refer` names the place of a note, given the note's number from 1.
    """
    if finding.table:
        yield escape(unstyled(table_lines(finding.table, None, 0)))
    for number, note in enumerate(finding.notes, 1):
        where = f"{refer(number, note.location)}: " if note.location else ""
        yield f"note: {where}{escape(one_line(note.message))}"
    if finding.help:
        yield f"help: {escape(one_line(finding.help))}"
    if finding.repair:
        yield f"fix: {repair_offer(finding)}"
