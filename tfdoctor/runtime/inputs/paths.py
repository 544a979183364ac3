"""Says why a path or a pattern finds no file."""

from __future__ import annotations

import difflib
import glob
import itertools
import os
import unicodedata

_ENTRIES_COMPARED = 5000
_NAMES = {"\r": "a carriage return", "\n": "a newline", "\t": "a tab", " ": "a space"}


def is_local(path: str) -> bool:
    return "://" not in path


def shown(path: str) -> str:
    """In quotes, with every character that can't be seen spelled out."""
    return "`" + (repr(path) if invisible(path) else path) + "`"


def invisible(path: str) -> list[str]:
    """The names of the characters in a path that a reader would overlook."""
    found = [char for char in path if not char.isprintable()]
    if any(part != part.strip(" ") for part in path.split("/")):
        found.append(" ")
    return [
        _NAMES.get(char) or f"U+{ord(char):04X} {unicodedata.name(char, '')}".strip()
        for char in dict.fromkeys(found)
    ]


def without_invisible(path: str) -> str:
    visible = "".join(char for char in path if char.isprintable())
    return "/".join(part.strip() for part in visible.split("/"))


def nearest(path: str) -> str | None:
    """The path that was most likely meant, or else the deepest folder of it that exists."""
    if not is_local(path):
        return None
    wanted = os.path.expanduser(without_invisible(path).replace("\\", "/"))
    if os.path.exists(wanted):
        return wanted
    reached = "/" if wanted.startswith("/") else ""
    for part in filter(None, wanted.split("/")):
        step = part if os.path.exists(os.path.join(reached, part)) else _like(reached, part)
        if step is None:
            break
        reached = os.path.join(reached, step)
    return reached or None


def fixed_folder(pattern: str) -> str:
    folder = os.path.dirname(pattern)
    while glob.has_magic(folder):
        folder = os.path.dirname(folder)
    return folder


def beside(pattern: str) -> tuple[str | None, list[str]]:
    """The nearest folder to the fixed part of a pattern, and the first names in it."""
    found = nearest(fixed_folder(pattern) or os.getcwd())
    return found, sorted(_entries(found)) if found else []


def _like(folder: str, part: str) -> str | None:
    entries = _entries(folder)
    for entry in entries:  # joined with no separator
        joined = os.path.join(entry, part[len(entry) :])
        if part.startswith(entry) and os.path.exists(os.path.join(folder, joined)):
            return joined
    lowered = {entry.lower(): entry for entry in entries}
    close = difflib.get_close_matches(part.lower(), list(lowered), n=1, cutoff=0.7)
    return lowered[close[0]] if close else None


def _entries(folder: str) -> list[str]:
    try:
        with os.scandir(folder or ".") as entries:
            return [entry.name for entry in itertools.islice(entries, _ENTRIES_COMPARED)]
    except (OSError, ValueError):
        return []
