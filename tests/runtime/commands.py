"""Runs any tfdoctor command in a `lab`."""

import json


def tfdoctor(lab, command, arguments, *parts):
    report = lab.folder.parent / "report.json"
    report.write_text("")
    outcome = lab._execute(parts, ["tfdoctor", command, "--report", str(report), *arguments])
    outcome.findings = json.loads(report.read_text() or '{"findings": []}')["findings"]
    return outcome
