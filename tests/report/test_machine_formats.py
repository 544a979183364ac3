import json

from tfdoctor.findings import ERROR, WARNING, Finding, Location, Note
from tfdoctor.findings.repairs import Repair
from tfdoctor.report import concise, json_report

PLACED = Finding(
    "a-rule",
    ERROR,
    "the cause",
    Location("n.ipynb", 3, 5, 4, 2, cell=7, source_line="secret = 1"),
    "here",
    (Note("evidence", Location("b.py", 12)),),
    "the repair",
    repair=Repair((), is_safe=False),
)
UNPLACED = Finding("b-rule", WARNING, "two\nlines \x1b 名 \udcff", None)
NOWHERE = dict.fromkeys(["path", "cell", "line", "column", "end_line", "end_column"])


def test_json_shape():
    assert json.loads(json_report.render([PLACED]))["findings"] == [
        {
            "rule": "a-rule",
            "severity": "error",
            "path": "n.ipynb",
            "cell": 7,
            "line": 3,
            "column": 5,
            "end_line": 4,
            "end_column": 2,
            "message": "the cause",
            "label": "here",
            "notes": [{**NOWHERE, "message": "evidence", "path": "b.py", "line": 12}],
            "help": "the repair",
            "repair": {"is_safe": False},
        }
    ]


def test_json_has_nulls_for_an_unknown_place_and_keeps_any_text():
    report = json_report.render([UNPLACED])
    (entry,) = json.loads(report.encode("ascii"))["findings"]
    assert {field: entry[field] for field in NOWHERE} == NOWHERE
    assert entry["message"] == UNPLACED.message


def test_concise_is_one_line_for_each_finding():
    findings = [
        PLACED._replace(location=Location("a.py", 3, 5)),
        PLACED._replace(location=Location("a.py", 3)),
        PLACED,
        UNPLACED,
    ]
    assert concise.render(findings) == (
        "a.py:3:5: a-rule the cause\n"
        "a.py:3: a-rule the cause\n"
        "n.ipynb:cell 7:3:5: a-rule the cause\n"
        "b-rule two lines \\x1b 名 \\udcff\n"
    )


def test_no_findings():
    assert concise.render([]) == ""
    assert json.loads(json_report.render([])) == {"findings": []}
