"""`# tfdoctor: ignore[name, name]`, and the lines that it covers."""

from __future__ import annotations

import functools
import re
from typing import Callable, Iterator, NamedTuple

from tfdoctor.findings import Finding, Location
from tfdoctor.findings.names import rule_names, unknown_rule
from tfdoctor.settings import EVERY_RULE

# The module `tokenize` reads only its own version of Python, and stops at a notebook's magics.
_TOKEN = re.compile(
    r"""(?msx)
      (?P<comment> \#[^\n]* )
    | (?P<newline> \n )
    | (?P<opening> [(\[{] )
    | (?P<closing> [)\]}] )
    | (?P<joint> \\\n )
    | "{3} (?:[^\\]|\\.)*? (?:"{3}|\Z) | '{3} (?:[^\\]|\\.)*? (?:'{3}|\Z)
    | " (?:[^\\"\n]|\\.)* "? | ' (?:[^\\'\n]|\\.)* '?
    | ^[ \t]*!(?!=)[^\n]*  # a shell command, whose brackets need not pair
    | [^\s\#()\[\]{}\\"']+
    """
)
_DIRECTIVE = re.compile(r"#\s*tfdoctor\s*:\s*(?P<verb>\w[\w-]*)(?P<rest>[^#]*)")
_OTHER_LINTERS_VERBS = ("ignor", "disable", "noqa", "skip", "off", "suppress")
_NAME = re.compile(r"\w[\w-]*")
_BRACKETED = re.compile(r"(?:\s*\[|\()([^\])]*)")
_LISTED = re.compile(r"\s*(?P<sign>[:=]?)\s*(?P<names>(?:\w[\w-]*(?:\s*,\s*\w[\w-]*)*)?)")


class Directive(NamedTuple):
    line: int  # of the comment
    covers: range
    rules: tuple[str, ...]
    mistakes: tuple[str, ...]


def is_suppressed(finding: Finding, text_at: Callable[[Location], str]) -> bool:
    """Whether a comment names the rule at any line that the finding points to.

    `text_at` gives the file, or the notebook's cell, in which a place lies.
    """
    return any(
        place.line in directive.covers
        and not {finding.rule, EVERY_RULE}.isdisjoint(directive.rules)
        for place in finding.places
        for directive in directives_in(text_at(place))
    )


@functools.lru_cache(maxsize=32)
def directives_in(text: str) -> tuple[Directive, ...]:
    if not _DIRECTIVE.search(text):
        return ()
    return tuple(
        Directive(line, covers, *_read(found["verb"], found["rest"]))
        for line, comment, covers in _comments(text)
        for found in _DIRECTIVE.finditer(comment)
        if found["verb"].lower().startswith(_OTHER_LINTERS_VERBS)
    )


def _comments(text: str) -> Iterator[tuple[int, str, range]]:
    """Each comment, with the lines of the statement or clause header that it is in, or above."""
    waiting: list[tuple[int, str]] = []
    line, depth = 1, 0
    first = None  # the line on which the present statement began
    for token in _TOKEN.finditer(text + "\n"):
        kind = token.lastgroup
        if kind == "comment":
            waiting.append((line, token[0]))
        elif kind != "newline":
            first = first or line
            depth = max(0, depth + (kind == "opening") - (kind == "closing"))
        elif first and not depth:
            yield from ((at, comment, range(first, line + 1)) for at, comment in waiting)
            waiting, first = [], None
        line += token[0].count("\n")
    yield from ((at, comment, range(at, at + 1)) for at, comment in waiting)


def _read(verb: str, rest: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The rules that a comment names, and what is wrong with it."""
    if verb != "ignore":
        return (), (f"`{verb}` means nothing here; did you mean `# tfdoctor: ignore[RULE]`?",)
    names = _names(rest)
    if not names:
        return (), ("this comment names no rule; write `# tfdoctor: ignore[RULE]`",)
    known = (*rule_names(), EVERY_RULE)
    return tuple(names), tuple(unknown_rule(name) for name in names if name not in known)


def _names(rest: str) -> list[str]:
    bracketed = _BRACKETED.match(rest)
    if bracketed:
        return _NAME.findall(bracketed[1])
    listed = _LISTED.match(rest)
    assert listed
    names = _NAME.findall(listed["names"])
    # Without commas, the names end where the reason begins.
    for word in rest[listed.end() :].replace(",", " ").split():
        if word not in rule_names():
            break
        names.append(word)
    is_bare = not names and not listed["sign"] and not set(_NAME.findall(rest)) & {*rule_names()}
    return [EVERY_RULE] if is_bare else names
