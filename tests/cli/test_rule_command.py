import re
from pathlib import Path

import pytest

from tfdoctor.findings import catalogue
from tfdoctor.findings.names import rule_names

RULES = Path(__file__).parents[2] / "rules"


def test_lists_every_rule_with_its_summary(tfdoctor):
    done = tfdoctor("rule")
    rows = dict(line.split(maxsplit=1) for line in done.stdout.splitlines())
    assert done.returncode == 0
    assert list(rows) == sorted(page.stem for page in RULES.glob("[a-z]*.md"))
    assert rows["feed-shape"] == catalogue.find_rule("feed-shape").summary
    assert rows["missing-local-init"].startswith("[fix] ")


def test_a_page_for_an_ascii_terminal_is_its_markdown(tfdoctor):
    done = tfdoctor("rule", "gfile-zip", "--color", "always", env={"PYTHONIOENCODING": "ascii"})
    assert done.stdout == catalogue.find_rule("gfile-zip").page


def test_a_piped_page_is_its_markdown(tfdoctor):
    done = tfdoctor("rule", "missing-local-init")
    page = (RULES / "missing-local-init.md").read_text(encoding="utf-8")
    assert (done.returncode, done.stdout) == (0, page)


def test_a_colored_page_is_typeset(tfdoctor):
    done = tfdoctor("rule", "missing-local-init", "--color", "always")
    text = re.sub(r"\x1b\[[\d;]*m", "", done.stdout)
    assert text != done.stdout
    assert "sess.run(tf.local_variables_initializer())" in text
    assert "```" not in text


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("mising-local-init", "did you mean `missing-local-init`?"),
        ("MISSING_LOCAL_INIT", "did you mean `missing-local-init`?"),
        ("local", "did you mean `missing-local-init`?"),
        ("qqq", "`tfdoctor rule` lists them all"),
        ("", "`tfdoctor rule` lists them all"),
        ("../README", "`tfdoctor rule` lists them all"),
    ],
)
def test_an_unknown_name_gets_a_hint(tfdoctor, typed, hint):
    done = tfdoctor("rule", typed)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == f"tfdoctor: no rule is named `{typed}`; {hint}\n"


@pytest.mark.parametrize("name", rule_names())
def test_each_page_is_complete(name):
    rule = catalogue.find_rule(name)
    assert rule.name == name
    assert re.match("error|warning", rule.severity)
    assert set(rule.found_by) <= {"check", "run", "explain"}
    assert rule.repaired_by in ("", "check --fix", "check --fix --unsafe-fixes")
    headings = re.findall(r"^## (.+)", rule.page, re.MULTILINE)
    assert {"What goes wrong", "Bad", "Good", "Exceptions"} <= set(headings)


def test_the_head_of_a_page_may_wrap():
    page = "# a-rule\n\nOne\ntwo.\n\n- Severity: error,\n  or warning\n- Found by: check, run\n"
    assert catalogue.parse_page(page) == catalogue.Rule(
        "a-rule", "One two.", "error, or warning", ("check", "run"), page
    )


def test_a_malformed_page_is_named():
    with pytest.raises(ValueError, match="a-rule"):
        catalogue.parse_page("# a-rule\n\nNo severity follows.\n")
