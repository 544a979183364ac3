"""All that a check may ask about a folder.

The questions are narrow, so that a new file changes the answers only where it matters.
"""

from __future__ import annotations

import os
import re
from functools import cache

from tfdoctor.source.ledger import Ledger


class Folders:
    def __init__(self, ledger: Ledger) -> None:
        self._listing = cache(_listing)
        self.has = ledger.question(self._has)
        self.has_entries = ledger.question(self._has_entries)
        self.has_code = ledger.question(self._has_code)
        self.matching = ledger.question(self._matching)
        self.submodule = ledger.question(self._submodule)

    def is_package(self, folder: str) -> bool:
        return self.has(folder, "__init__.py")

    def _has(self, folder: str, name: str) -> bool:
        return name in self._listing(folder)

    def _has_entries(self, folder: str) -> bool:
        return bool(self._listing(folder))

    def _has_code(self, folder: str) -> bool:
        return any(name.endswith(".py") for name in self._listing(folder))

    def _matching(self, folder: str, pattern: str) -> list[str]:
        return sorted(filter(re.compile(pattern).fullmatch, self._listing(folder)))

    def _submodule(self, folder: str, name: str) -> str | None:
        names = self._listing(folder)
        if name not in names and name + ".py" not in names:
            return None
        path = os.path.join(folder, name)
        if name in names and self._has(path, "__init__.py"):
            return path
        if name + ".py" in names:
            return path + ".py"
        return path if self._has_entries(path) else None


def _listing(folder: str) -> frozenset[str]:
    try:
        return frozenset(os.listdir(folder))
    except (OSError, ValueError):
        return frozenset()
