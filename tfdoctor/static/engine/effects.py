"""What the text of a function suggests that it does, for when it can't be followed."""

from __future__ import annotations

import re
from collections.abc import KeysView
from typing import NamedTuple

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
    return dict.fromkeys(re.findall(r"\w+", _text(code))).keys()


@fact
def effects_of(code: Code) -> Effects:
    text = _text(code)
    mutates = frozenset(_MUTATION.findall(text))
    return Effects(declared_names(text), mutates.union(_ATTRIBUTE_WRITE.findall(text)), mutates)


def declared_names(text: str) -> list[str]:
    """Those in `global` and `nonlocal` statements."""
    if "global" not in text and "nonlocal" not in text:
        return []
    return " ".join(_DECLARATION.findall(text)).replace(",", " ").split()


def _text(code: Code) -> str:
    return (code.at.text or b"").decode()
