"""The full form of a finding as bare text, for exception messages and logs."""

from __future__ import annotations

from tfdoctor.findings import Finding
from tfdoctor.report.layout import lay_out
from tfdoctor.report.prose import unstyled


def render(finding: Finding) -> str:
    """Several lines, with no newline after the last."""
    return unstyled(lay_out([finding]))
