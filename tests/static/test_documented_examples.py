"""Checks the programs in fixtures/ and the examples on the rule pages."""

import re
import sys
from pathlib import Path

import pytest

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib  # comes with pytest

ROOT = Path(__file__).parents[2]
CASES = {
    path.parent: tomllib.loads(path.read_text())
    for path in sorted(ROOT.glob("fixtures/*/*/case.toml"))
}
PAGES = [
    page
    for page in sorted(ROOT.glob("rules/*.md"))
    if re.search(r"^- Found by:.*\bcheck\b", page.read_text("utf-8"), re.MULTILINE)
]


def case_id(case):
    return f"{case.parent.name}/{case.name}"


def files_of(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.py")}


def target_of(case):
    return "2" if CASES[case]["tf"] == ["2"] else None


def example(page, heading):
    pattern = rf"^## {heading}\n.*?^```python\n(.*?)^```"
    return re.search(pattern, page.read_text("utf-8"), re.MULTILINE | re.DOTALL)[1]


@pytest.mark.parametrize("case", [c for c in CASES if CASES[c].get("static")], ids=case_id)
def test_faulty_program(check, case):
    findings = check(files_of(case / "bad"), target_tf=target_of(case)).findings
    assert {finding.rule for finding in findings} == {CASES[case]["rule"]}
    places = {str(each.location) for finding in findings for each in (finding, *finding.notes)}
    assert places.intersection(CASES[case]["sites"])


@pytest.mark.parametrize("case", CASES, ids=case_id)
def test_correct_program(check, case):
    assert check(files_of(case / "good"), target_tf=target_of(case)).findings == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_on_rule_page(check, page):
    assert {finding.rule for finding in check(example(page, "Bad")).findings} == {page.stem}
    assert check(example(page, "Good")).findings == []
