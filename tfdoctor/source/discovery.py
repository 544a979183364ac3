"""Expands the paths on the command line into files."""

from __future__ import annotations

import os
from collections.abc import Iterable

from tfdoctor.findings import Location, Problem
from tfdoctor.source.file import NOTEBOOK_SUFFIX, shown

_SUFFIXES = (".py", NOTEBOOK_SUFFIX)
_NOT_THE_USERS = {"__pycache__", "node_modules", "site-packages"}


def find_files(paths: Iterable[str]) -> tuple[list[str], list[Problem]]:
    """A path that isn't a folder is taken as it is, whatever its name."""
    files: list[str] = []
    problems: list[Problem] = []

    def unlistable(error: OSError) -> None:
        problems.append(Problem(Location(shown(error.filename)), (error.strerror or "").lower()))

    for path in map(os.path.abspath, paths):
        if not os.path.isdir(path):
            files.append(path)
            continue
        for folder, subfolders, names in os.walk(path, onerror=unlistable):
            subfolders[:] = sorted(name for name in subfolders if not _is_skipped(folder, name))
            files += (
                os.path.join(folder, n) for n in sorted(names) if n.lower().endswith(_SUFFIXES)
            )
    return list(dict.fromkeys(files)), problems


def _is_skipped(parent: str, name: str) -> bool:
    return (
        name.startswith(".")
        or name in _NOT_THE_USERS
        or os.path.exists(os.path.join(parent, name, "pyvenv.cfg"))
    )
