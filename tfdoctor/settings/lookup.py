"""Finds the table that governs a file. A project that has none pays for no TOML parser."""

from __future__ import annotations

import os
import re

from tfdoctor.settings import Choices, Settings

PROJECT_FILE = "pyproject.toml"
# As a header or a dotted key, or as a key under `[tool]` or in an inline table.
_MAY_HOLD_TABLE = rb"""(?mx)
    ^[^\#\n]* tool ["']? [ \t]* (?: \. [ \t]* ["']? tfdoctor\b | \] | =[ \t]*\{ )
"""
_NO_CHOICES = Choices()


class Lookup:
    """Each method raises `SettingsError` when it comes upon a faulty table."""

    def __init__(
        self, flags: Choices = _NO_CHOICES, config: str | None = None, *, is_isolated: bool = False
    ) -> None:
        self._flags = flags
        self._by_folder: dict[str, Settings] = {}
        self._without_table = Settings(flags, _NO_CHOICES)
        self._everywhere = self._without_table if is_isolated else None
        if config is not None:
            from tfdoctor.settings import table

            root = os.path.dirname(os.path.abspath(config))
            self._everywhere = Settings(flags, table.of_named_file(config), root)

    def for_file(self, path: str) -> Settings:
        return self.for_folder(os.path.dirname(path))

    def for_folder(self, folder: str) -> Settings:
        """`folder` is absolute."""
        if self._everywhere:
            return self._everywhere
        if folder not in self._by_folder:
            self._by_folder[folder] = self._find(folder)
        return self._by_folder[folder]

    def _find(self, folder: str) -> Settings:
        path = os.path.join(folder, PROJECT_FILE)
        if _may_hold_table(path):
            from tfdoctor.settings import table

            choices = table.of_project_file(path)
            if choices is not None:
                return Settings(self._flags, choices, folder)
        parent = os.path.dirname(folder)
        return self._without_table if parent == folder else self.for_folder(parent)


def _may_hold_table(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as stream:
            raw = stream.read()
    except OSError:  # such as someone else's, far above the project
        return False
    return b"tfdoctor" in raw and bool(re.search(_MAY_HOLD_TABLE, raw))
