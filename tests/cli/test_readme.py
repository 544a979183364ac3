import re
from pathlib import Path

from tfdoctor.findings import catalogue

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_finding_shown_is_what_the_demo_prints(tfdoctor):
    shown = re.search(r"```text\n(.*?)```", README, re.DOTALL)[1]
    assert shown in tfdoctor("run", "train.py", cwd=ROOT / "fixtures" / "demo").stderr


def test_every_rule_is_listed():
    assert sorted(re.findall(r"\(rules/([a-z-]+)\.md\)", README)) == catalogue.rule_names()
