"""What git would leave out, asked for one entry at a time as a walk goes down."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import cache

from tfdoctor.source.file import UnreadableError, read_bytes

_MAX_MB = 8
_WILDCARD = re.compile(r"\[.*\]|\\.|[*?\s]")


class _Line:
    def __init__(self, text: str, folder: str) -> None:
        self.ignores = not text.startswith("!")
        pattern = text.removeprefix("!")
        if not pattern.endswith("\\ "):
            pattern = pattern.rstrip()
        self.is_for_folders = pattern.endswith("/")
        self._pattern = pattern = pattern.rstrip("/")
        self._start = len(os.path.join(folder, ""))
        # Text that a name must hold. It spares most lines from ever being compiled.
        self.clue = max(_WILDCARD.split(pattern.rpartition("/")[2]), key=len)

    def fits(self, path: str, name: str) -> bool:
        pattern = self._pattern
        # pathspec also matches all that lies in a folder, which a later `!` may have taken back.
        if "/" not in pattern:
            return _matcher(f"/{pattern}")(name)
        relative = path[self._start :].replace(os.sep, "/")
        is_as_deep = "**" in pattern or relative.count("/") == pattern.lstrip("/").count("/")
        return is_as_deep and _matcher(pattern if pattern[0] == "/" else f"/{pattern}")(relative)


class Ignored:
    """The lines in force in one folder."""

    def __init__(self, lines: tuple[_Line, ...] = ()) -> None:
        self._for_folders = lines  # the one that decides comes first
        self._for_files = [line for line in lines if not line.is_for_folders]

    def within(self, folder: str) -> Ignored:
        """For a folder that lies in this one. Another repository starts afresh."""
        own = _read(folder, ".gitignore")
        if is_repository(folder):
            return Ignored(own + _read(folder, os.path.join(".git", "info", "exclude")))
        return Ignored(own + self._for_folders) if own else self

    def holds(self, path: str, *, is_folder: bool) -> bool:
        name = os.path.basename(path)
        for line in self._for_folders if is_folder else self._for_files:
            if line.clue in name and line.fits(path, name):
                return line.ignores
        return False


def is_repository(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, ".git"))


def _read(folder: str, name: str) -> tuple[_Line, ...]:
    try:
        raw = read_bytes(os.path.join(folder, name), _MAX_MB)
    except UnreadableError:
        return ()
    lines = raw.decode("utf-8-sig", "surrogateescape").splitlines()
    return tuple(
        _Line(text, folder) for text in reversed(lines) if text.strip("!/ \t") and text[0] != "#"
    )


@cache
def _matcher(pattern: str) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines([pattern]).match_file
    except (ValueError, re.error):  # git, too, passes over a malformed line
        return lambda _: False
