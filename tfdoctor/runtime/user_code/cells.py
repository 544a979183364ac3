"""What the user typed, for code that IPython compiled under a file name of its own."""

from __future__ import annotations

import linecache
from typing import NamedTuple


class Cell(NamedTuple):
    name: str  # as the prompt shows it; `linecache` has the typed text under it
    skipped: int  # typed lines above the compiled code: blank ones, or a magic


_by_path: dict[str, Cell] = {}


def add(path: str, number: int, typed: str, code: str) -> None:
    """`code` is the part of the cell that was compiled as `path`."""
    name = f"In[{number}]"
    remember_source(name, typed)
    _by_path.pop(path, None)  # a cell that runs again becomes the latest
    _by_path[path] = Cell(name, typed[: max(0, typed.rfind(code.strip()))].count("\n"))


def remember_source(path: str, source: str) -> None:
    lines = [f"{line}\n" for line in source.split("\n")]
    linecache.cache[path] = len(source), None, lines, path


def at(path: str) -> Cell | None:
    return _by_path.get(path)


def sharing_names_with(path: str) -> list[str]:
    """This file, and if it is a cell, all the others, latest first."""
    return [path, *reversed(list(_by_path))] if path in _by_path else [path]
