"""The JSON report. Its shape is public: fields may be added, but none renamed or removed."""

from __future__ import annotations

import json
from typing import Sequence

from tfdoctor.findings import Finding, Location

_PLACE_FIELDS = ("path", "cell", "line", "column", "end_line", "end_column")


def render(findings: Sequence[Finding]) -> str:
    """Pure ASCII, so it is valid in whatever encoding the stream has."""
    return json.dumps({"findings": [_entry(finding) for finding in findings]}, indent=2) + "\n"


def repair_entry(finding: Finding) -> dict[str, bool] | None:
    return {"is_safe": finding.repair.is_safe} if finding.repair else None


def _entry(finding: Finding) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        **_place(finding.location),
        "message": finding.message,
        "label": finding.label,
        "notes": [{"message": note.message, **_place(note.location)} for note in finding.notes],
        "help": finding.help,
        "repair": repair_entry(finding),
        **({"table": finding.table._asdict()} if finding.table else {}),
    }


def _place(location: Location | None) -> dict[str, object]:
    return {field: getattr(location, field) if location else None for field in _PLACE_FIELDS}
