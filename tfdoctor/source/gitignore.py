"""What git would leave out, asked for one entry at a time as a walk goes down."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import cache

from tfdoctor.source.reading import UnreadableError, read_bytes

_MAX_MB = 8
# Ends both a pattern and a path. Without it, pathspec also matches all that lies in a matching
# folder, even one that a later `!` has taken back.
_END = "\0"
_WILDCARD = re.compile(r"\[.*\]|\\.|[*?\s]")


class _Line:
    def __init__(self, text: str, folder: str) -> None:
        self.ignores = not text.startswith("!")
        pattern = text.removeprefix("!")
        if not pattern.endswith("\\ "):
            pattern = pattern.rstrip()
        self.is_for_folders = pattern.endswith("/")
        pattern = pattern.rstrip("/")
        # Text that a name must hold. It spares most lines from ever being compiled.
        self.clue = max(_WILDCARD.split(pattern.rpartition("/")[2]), key=len)
        self._start = len(os.path.join(folder, ""))
        anchored = f"/{pattern.removeprefix('/')}" if "/" in pattern else f"**/{pattern}"
        self._pattern = anchored + ("/*" if anchored.endswith("/**") else "") + _END

    def fits(self, path: str) -> bool:
        return _matcher(self._pattern)(path[self._start :] + _END)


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
            if line.clue in name and line.fits(path):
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
