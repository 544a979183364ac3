"""SARIF 2.1.0, with all that GitHub's code scanning asks of it."""

from __future__ import annotations

import json
import os
import re
import textwrap
from pathlib import Path, PurePath
from typing import Sequence
from urllib.parse import quote

from tfdoctor.findings import ERROR, WARNING, Finding, Location
from tfdoctor.findings.catalogue import Rule, find_rule
from tfdoctor.report.json_report import repair_entry
from tfdoctor.report.plain import details
from tfdoctor.report.repository import path_from_root, root_of, span_in_file
from tfdoctor.report.text import one_line, place, printable
from tfdoctor.version import __version__

SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LONGEST_DESCRIPTION = 1024


def render(findings: Sequence[Finding]) -> str:
    """Pure ASCII, so it is valid in whatever encoding the stream has."""
    names = sorted({finding.rule for finding in findings})
    rules = [_rule(find_rule(name)) for name in names]
    root = root_of(findings)
    run = {
        "tool": {"driver": {"name": "tfdoctor", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding, names.index(finding.rule), root) for finding in findings],
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(rule: Rule) -> dict[str, object]:
    background = rule.section("What goes wrong")
    opening = background.partition("\n\n")[0]
    advice = _without_placeholders(
        f"{background}\n\nFor examples, run `tfdoctor rule {rule.name}`."
    )
    return {
        "id": rule.name,
        "shortDescription": _description(rule.summary),
        "fullDescription": _description(f"{rule.summary} {opening}"),
        "help": {"text": advice, "markdown": advice},
        "defaultConfiguration": {"level": ERROR if rule.severity.startswith(ERROR) else WARNING},
    }


def _description(text: str) -> dict[str, str]:
    return {"text": textwrap.shorten(_without_placeholders(text), _LONGEST_DESCRIPTION)}


def _result(finding: Finding, rule_index: int, root: Path) -> dict[str, object]:
    location = finding.location
    related = [
        {"id": number, **_location(note.location, note.message, root)}
        for number, note in enumerate(finding.notes, 1)
        if note.location
    ]
    headline = one_line(finding.message)
    if location and location.cell is not None:  # the region can't say so
        headline = f"{place(location)}: {headline}"
    lines = [_as_text(headline), *details(finding, _link, _as_text)]
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": {"text": "\n".join(lines)},
        "locations": [_location(location, finding.label, root)] if location else [],
        "relatedLocations": related,
        "properties": {"repair": repair_entry(finding)},
    }


def _location(location: Location, message: str, root: Path) -> dict[str, object]:
    span = span_in_file(location)
    region = {
        "startLine": span.line,
        "startColumn": span.column,
        "endLine": span.end_line,
        "endColumn": span.end_column,
    }
    physical = {
        "artifactLocation": _artifact(path_from_root(location.path, root)),
        "region": {key: value for key, value in region.items() if value},
    }
    text = _as_text(one_line(message))
    return {"physicalLocation": physical, **({"message": {"text": text}} if text else {})}


def _artifact(file: PurePath) -> dict[str, str]:
    if file.is_absolute():
        return {"uri": file.as_uri()}
    return {"uri": quote(os.fsencode(file.as_posix())), "uriBaseId": "%SRCROOT%"}


def _link(number: int, location: Location) -> str:
    text = re.sub(r"[\\\[\]]", r"\\\g<0>", printable(str(location)))
    return f"[{_without_placeholders(text)}]({number})"


def _as_text(text: str) -> str:
    """In a message `[a](1)` is a link. Backslashes matter only before a bracket."""
    escaped = re.sub(r"(?<!\\)(\\*)([\[\]])", r"\1\1\\\2", text)
    return _without_placeholders(escaped)


def _without_placeholders(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
