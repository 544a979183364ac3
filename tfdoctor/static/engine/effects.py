"""What the text of a function suggests that it does, for when it can't be followed."""

from __future__ import annotations

import re
from collections.abc import KeysView
from typing import NamedTuple

from tfdoctor.source.lowering import text
from tfdoctor.source.syntax import Code, fact

_DECLARATION = re.compile(r"(?:global|nonlocal) +([\w, ]+)")
_ATTRIBUTE_WRITE = re.compile(r"\.(\w+)(?= *[-+*/|]?=[^=]|, *[\w., ]+ = )")
_MUTATION = re.compile(r"\b(\w+)(?:\.(?:append|extend|insert|add|update)\(|\[[^\n=]*\] *=[^=])")


class Effects(NamedTuple):
    rebinds: list[str]  # names of outer scopes
    sets: frozenset[str]  # attributes
    mutates: frozenset[str]  # names and attributes that hold containers


@fact
def words_of(code: Code) -> KeysView[str]:
    return dict.fromkeys(re.findall(r"\w+", text(code.at))).keys()


@fact
def effects_of(code: Code) -> Effects:
    written = text(code.at)
    mutates = frozenset(_MUTATION.findall(written))
    return Effects(
        declared_names(written), mutates.union(_ATTRIBUTE_WRITE.findall(written)), mutates
    )


def declared_names(code: str) -> list[str]:
    """Those in `global` and `nonlocal` statements."""
    if "global" not in code and "nonlocal" not in code:
        return []
    return " ".join(_DECLARATION.findall(code)).replace(",", " ").split()
