"""Writes docs/rules.md from the head of each page in rules/. It needs tfdoctor installed."""

from __future__ import annotations

from pathlib import Path

from tfdoctor.findings.catalogue import Rule, all_rules

INDEX = Path(__file__).resolve().parent.parent / "docs" / "rules.md"
COMMANDS = ("check", "run", "explain")
OPENING = """\
<!-- Generated from rules/ by scripts/rules_index.py. -->

# Rules

Each name links to the rule's page, which `tfdoctor rule NAME` also shows. A tick marks each command
that can report the rule. Repair gives the flags with which `check` [repairs it](fixes.md), where
one repair is certainly right. Some cases of a rule marked `--fix` need `--unsafe-fixes` too.

"""


def index() -> str:
    head = ["Rule", "The fault", "Severity", *(f"`{name}`" for name in COMMANDS), "Repair"]
    rows = [head, ["---"] * len(head), *map(row, all_rules())]
    return OPENING + "".join(f"| {' | '.join(cells)} |\n" for cells in rows)


def row(rule: Rule) -> list[str]:
    return [
        f"[`{rule.name}`](../rules/{rule.name}.md)",
        rule.summary,
        rule.severity,
        *("\N{CHECK MARK}" if name in rule.found_by else "" for name in COMMANDS),
        " ".join(f"`{flag}`" for flag in rule.repaired_by.split()[1:]),
    ]


if __name__ == "__main__":
    INDEX.write_bytes(index().encode())
