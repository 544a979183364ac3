"""Shows findings to people and to programs."""

from __future__ import annotations

import importlib
from typing import Sequence, TextIO

from tfdoctor.findings import Finding

# The formats that look the same on any stream, and the module whose `render` writes each.
_RENDERERS = {"concise": "concise", "json": "json_report", "github": "github", "sarif": "sarif"}


def write_findings(
    findings: Sequence[Finding], stream: TextIO, output_format: str, color: str = "auto"
) -> None:
    """Write a report in one of `settings.FORMATS`, importing no more than that takes."""
    if output_format in _RENDERERS:
        renderer = importlib.import_module(f"{__name__}.{_RENDERERS[output_format]}")
        report = renderer.render(findings)
        if output_format in ("json", "sarif"):  # GitHub Actions obeys `##[` anywhere in a line
            report = report.replace("##[", "##\\u005b")
        stream.write(report)
    elif findings:
        from tfdoctor.report import terminal

        terminal.print_findings(findings, stream, color)
