"""Rules patterns out without compiling them, which is a fifth of the cost of a healthy program."""

from __future__ import annotations

import functools
import re

_TOKEN = re.compile(r"([^\\\[{()|.^$*+?]+)|(\\.|\[\^?\]?(?:\\.|[^\]])*\]|\{[\d,]*\}|.)", re.DOTALL)


def may_match(pattern: str, text: str) -> bool:
    return any(literal in text for literal in _needed(pattern))


@functools.lru_cache(maxsize=None)
def _needed(pattern: str) -> tuple[str, ...]:
    """For each alternative, the longest plain text that it has outside any group."""
    if re.search(r"\(\?[aiLux]|\\[xuUN\d]", pattern):  # flags and codes change what text means
        return ("",)
    alternatives, depth = [[""]], 0
    for plain, token in _TOKEN.findall(pattern):
        depth += (token == "(") - (token == ")")
        runs = alternatives[-1]
        if depth == 0 and token == "|":
            alternatives.append([""])
        elif depth == 0 and plain:
            runs[-1] += plain
        else:
            if token.startswith(("*", "?", "{")):  # what came last is optional
                runs[-1] = runs[-1][:-1]
            runs.append("")
    return tuple(max(runs, key=len) for runs in alternatives)
