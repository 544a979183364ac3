"""Runs the programs in fixtures/ and the examples on the rule pages."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib  # comes with pytest

ROOT = Path(__file__).parents[2]
CASES = {
    path.parent: tomllib.loads(path.read_text()) for path in ROOT.glob("fixtures/*/*/case.toml")
}
PAGES = [
    page
    for page in sorted(ROOT.glob("rules/*.md"))
    if re.search(r"^- Found by:.*\brun\b", page.read_text("utf-8"), re.MULTILINE)
]
WATCHED = {page.stem for page in PAGES}
RUNNABLE = sorted(
    case
    for case, spec in CASES.items()
    if not spec.get("python2") and (not spec["rule"] or spec["rule"] in WATCHED)
)
FAULTY = [case for case in RUNNABLE if CASES[case]["rule"] and CASES[case].get("run", True)]


def case_id(case):
    return f"{case.parent.name}/{case.name}"


def run_side(lab, case, side, tf_version):
    if tf_version not in CASES[case]["tf"]:
        pytest.skip(f"not a program for TensorFlow {tf_version}")
    shutil.copytree(case / side, lab.folder)
    return lab.run()


def run_example(lab, page, heading):
    pattern = rf"^## {heading}\n.*?^```python\n(.*?)^```"
    lab.prelude = ""
    return lab.run(re.search(pattern, page.read_text("utf-8"), re.MULTILINE | re.DOTALL).group(1))


def test_there_are_examples():
    assert FAULTY
    assert PAGES


@pytest.mark.parametrize("case", FAULTY, ids=case_id)
def test_faulty_program(lab, case, tf_version):
    spec = CASES[case]
    finding = run_side(lab, case, "bad", tf_version).only(spec["rule"])
    places = {f"{place['path']}:{place['line']}" for place in [finding, *finding["notes"]]}
    assert places.intersection(spec["sites"])
    assert [word for word in spec["mentions"] if word not in json.dumps(finding)] == []


@pytest.mark.parametrize("case", RUNNABLE, ids=case_id)
def test_correct_program(lab, case, tf_version):
    outcome = run_side(lab, case, "good", tf_version)
    assert outcome.is_clean
    if CASES[case].get("same_output"):
        assert outcome.stdout == lab.python().stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_bad_example_on_rule_page(lab, page):
    outcome = run_example(lab, page, "Bad")
    assert outcome.rules[:1] == [page.stem], outcome


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_good_example_on_rule_page(lab, page):
    assert run_example(lab, page, "Good").is_clean
