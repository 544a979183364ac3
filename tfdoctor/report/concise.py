"""One line for each finding: `path:line:column: rule message`."""

from __future__ import annotations

from typing import Sequence

from tfdoctor.findings import Finding
from tfdoctor.report.text import defused, one_line, place


def render(findings: Sequence[Finding]) -> str:
    return defused("".join(map(_line, findings)))


def _line(finding: Finding) -> str:
    where = f"{place(finding.location)}: " if finding.location else ""
    return f"{where}{finding.rule} {one_line(finding.message)}\n"
