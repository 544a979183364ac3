"""The names of the rules. Unlike the catalogue, this is cheap enough for any start-up."""

from __future__ import annotations

import functools
import os
from typing import Sequence

_PACKAGE = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))


def pages_folder() -> str:
    """A wheel holds the pages inside the package; a checkout keeps them beside it."""
    packaged = os.path.join(_PACKAGE, "rules")
    return packaged if os.path.isdir(packaged) else os.path.join(os.path.dirname(_PACKAGE), "rules")


@functools.lru_cache(maxsize=None)
def rule_names() -> tuple[str, ...]:
    pages = map(os.path.splitext, os.listdir(pages_folder()))
    # Capitals mark a file that is not a rule, such as README.md.
    return tuple(sorted(stem for stem, suffix in pages if suffix == ".md" and stem.islower()))


def unknown_rule(name: str) -> str:
    hint = suggestion(name, rule_names()) or "`tfdoctor rule` lists them all"
    return f"no rule is named `{name}`; {hint}"


def suggestion(word: str, known: Sequence[str]) -> str:
    """A question that offers the nearest known word, or nothing if none is near."""
    import difflib

    typed = word.lower()
    near = difflib.get_close_matches(typed, known, n=1) or [
        each for each in known if typed and typed in each
    ]
    return f"did you mean `{near[0]}`?" if near else ""
