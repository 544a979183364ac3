"""How many findings each rule has, the most first."""

from __future__ import annotations

import json
from collections import Counter
from typing import Sequence, TextIO

from tfdoctor.findings import Finding
from tfdoctor.report import terminal
from tfdoctor.report.prose import Line, Piece


def write_statistics(
    findings: Sequence[Finding], stream: TextIO, output_format: str, color: str = "auto"
) -> None:
    counts = Counter(sorted(finding.rule for finding in findings)).most_common()
    fixable = Counter(finding.rule for finding in findings if finding.repair)
    if output_format == "json":
        rows = [{"rule": rule, "count": n, "fixable": fixable[rule]} for rule, n in counts]
        stream.write(json.dumps({"statistics": rows}, indent=2) + "\n")
        return
    digits = max((len(str(count)) for _, count in counts), default=0)
    name_width = max((len(rule) for rule, _ in counts), default=0)
    lines: list[Line] = []
    for rule, count in counts:
        lines.append([Piece(f"{count:>{digits}}  "), Piece(rule, "headline")])
        if fixable[rule]:
            gap = " " * (name_width - len(rule))
            lines[-1].append(Piece(f"{gap}  {fixable[rule]} fixable", "help"))
    terminal.print_lines(lines, stream, color)
