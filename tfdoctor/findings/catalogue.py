"""The rules, as their pages in rules/ describe them. A page is all it takes to list a rule."""

from __future__ import annotations

import difflib
import re
from pathlib import Path
from typing import NamedTuple

_PACKAGE = Path(__file__).resolve().parent.parent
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


class UnknownRule(LookupError):
    """The message suggests the nearest name."""


def rule_names() -> list[str]:
    # Capitals mark a file that is not a rule, such as README.md.
    return sorted(page.stem for page in _pages_folder().glob("*.md") if page.stem.islower())


def all_rules() -> list[Rule]:
    return [_load(name) for name in rule_names()]


def find_rule(name: str) -> Rule:
    names = rule_names()
    if name in names:
        return _load(name)
    typed = name.lower()
    near = difflib.get_close_matches(typed, names, n=1) or [
        known for known in names if typed and typed in known
    ]
    hint = f"did you mean `{near[0]}`?" if near else "`tfdoctor rule` lists them all"
    raise UnknownRule(f"no rule is named `{name}`; {hint}")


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
    return parse_page((_pages_folder() / f"{name}.md").read_text(encoding="utf-8"))


def _pages_folder() -> Path:
    """A wheel holds the pages inside the package; a checkout keeps them beside it."""
    packaged = _PACKAGE / "rules"
    return packaged if packaged.is_dir() else _PACKAGE.parent / "rules"
