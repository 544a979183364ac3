"""Workflow commands, which GitHub Actions shows as annotations on the lines of a change."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

from tfdoctor.findings import Finding, Location
from tfdoctor.report.plain import details
from tfdoctor.report.repository import path_from_root, root_of, span_in_file
from tfdoctor.report.text import one_line, place, printable

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = {**_IN_MESSAGE, **str.maketrans({":": "%3A", ",": "%2C"})}


def render(findings: Sequence[Finding]) -> str:
    root = root_of(findings)
    return "".join(_command(finding, root) for finding in findings)


def _command(finding: Finding, root: Path) -> str:
    location = finding.location
    properties = {
        "title": f"tfdoctor ({finding.rule})",
        **(_span(location, root) if location else {}),
    }
    listed = ",".join(
        f"{key}={str(value).translate(_IN_PROPERTY)}" for key, value in properties.items() if value
    )
    # A job's log shows only the message, so that names the place too.
    headline = (f"{place(location)}: " if location else "") + one_line(finding.message)
    message = "\n".join([headline, *details(finding, lambda _, where: printable(str(where)))])
    return f"::{finding.severity} {listed}::{message.translate(_IN_MESSAGE)}\n"


def _span(location: Location, root: Path) -> dict[str, object]:
    span = span_in_file(location)
    # GitHub takes columns only for a span within one line.
    columns = {"col": span.column, "endColumn": span.end_column}
    return {
        "file": printable(path_from_root(location.path, root).as_posix()),
        "line": span.line,
        "endLine": span.end_line,
        **(columns if span.line == span.end_line else {}),
    }
