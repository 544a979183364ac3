"""Path patterns, as `exclude` and `per-file-ignores` take them."""

from __future__ import annotations

import fnmatch
import os
import re
from typing import Iterable, Iterator

from tfdoctor.settings import SettingsError

_MOST_SPELLINGS = 256
_ALTERNATIVES = re.compile(r"\{([^{}]*)\}")
_ANY_FOLDERS = re.compile(r"(?:^|(?<=[/{,]))\*\*/")


class Globs:
    """A pattern with no slash fits a name at any depth. One with a slash starts at `root`."""

    def __init__(self, patterns: Iterable[str], root: str) -> None:
        self._root = os.path.join(root, "")
        names, paths = [], []
        for pattern in patterns:
            if pattern.startswith("!"):
                raise SettingsError(f"`{pattern}`: a pattern can't be negated")
            is_anchored = "/" in pattern.replace(os.sep, "/").rstrip("/")
            for spelling in filter(None, _spellings(pattern)):
                if is_anchored:
                    paths.append(self._relative(os.path.normpath(os.path.join(root, spelling))))
                else:
                    names.append(spelling.rstrip("/"))
        self._fits_name = _compile(names).match
        self._fits_path = _compile(paths).match

    def fit(self, path: str) -> bool:
        """Whether a pattern fits this very file or folder."""
        return self._fit(self._relative(path))

    def cover(self, path: str) -> bool:
        """Whether a pattern fits it, or a folder between it and the root."""
        parts = self._relative(path).split("/")
        return any(
            self._fit("/".join(parts[:depth]))
            for depth, name in enumerate(parts, 1)
            if name != os.pardir
        )

    def _fit(self, relative: str) -> bool:
        return bool(self._fits_name(relative.rpartition("/")[2]) or self._fits_path(relative))

    def _relative(self, path: str) -> str:
        if path.startswith(self._root):
            path = path[len(self._root) :]
        elif os.path.splitdrive(path)[0] == os.path.splitdrive(self._root)[0]:
            path = os.path.relpath(path, self._root)
        return path.replace(os.sep, "/")


def _spellings(pattern: str) -> Iterator[str]:
    """Writes out what fnmatch lacks: `{a,b}`, and a `**/` that stands for no folder at all."""
    pending = [_ANY_FOLDERS.sub("{,*/}", pattern)]
    for count, text in enumerate(pending):
        if count > _MOST_SPELLINGS:
            raise SettingsError(f"`{pattern}` has too many alternatives; write several patterns")
        found = _ALTERNATIVES.search(text)
        if found:
            before, after = text[: found.start()], text[found.end() :]
            pending += [before + each + after for each in found[1].split(",")]
        else:
            yield text


def _compile(patterns: list[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)")
