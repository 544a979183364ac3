"""The rules, as their pages in rules/ describe them. A page is all it takes to list a rule."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from tfdoctor.findings.names import pages_folder, rule_names, unknown_rule

_PAGE_HEAD = re.compile(
    r"# (?P<name>\S+)\n\n"
    r"(?P<summary>(?:.+\n)+)\n"
    r"- Severity: (?P<severity>.+(?:\n  .+)*)\n"
    r"- Found by: (?P<found_by>.+)\n"
    r"(?:- Repaired by: (?P<repaired_by>.+)\n)?"
)


class Rule(NamedTuple):
    name: str
    summary: str
    severity: str  # in words, as it may depend on the case
    found_by: tuple[str, ...]  # names of commands
    page: str  # Markdown
    repaired_by: str = ""  # a command with its flags, if the rule has a repair

    def section(self, heading: str) -> str:
        """The Markdown under a heading of the page."""
        return self.page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0].strip()


class UnknownRule(LookupError):
    """The message suggests the nearest name."""


def all_rules() -> list[Rule]:
    return [_load(name) for name in rule_names()]


def find_rule(name: str) -> Rule:
    if name not in rule_names():
        raise UnknownRule(unknown_rule(name))
    return _load(name)


def parse_page(page: str) -> Rule:
    head = _PAGE_HEAD.match(page)
    if head is None:
        title = page.partition("\n")[0]
        raise ValueError(f"the page {title!r} must open with a summary, `Severity` and `Found by`")
    return Rule(
        name=head["name"],
        summary=" ".join(head["summary"].split()),
        severity=" ".join(head["severity"].split()),
        found_by=tuple(head["found_by"].split(", ")),
        page=page,
        repaired_by=head["repaired_by"] or "",
    )


def _load(name: str) -> Rule:
    return parse_page(Path(pages_folder(), f"{name}.md").read_text(encoding="utf-8"))
