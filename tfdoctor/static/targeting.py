"""Decides which TensorFlow a file is meant for: by the option, or by its project's pin."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cache

from tfdoctor.source.file import UnreadableError, read_bytes, shown
from tfdoctor.versions.pins import is_requirements_file, pinned_target
from tfdoctor.versions.targets import Release, Target

_MAX_REQUIREMENTS_MB = 1
_MARKS_OF_A_ROOT = {".git", "pyproject.toml", "setup.py"}


class Targeting:
    def __init__(self, chosen: str | None) -> None:
        self._chosen = Target.of_version(chosen) if chosen else None
        self._pin = cache(self._find_pin)
        self._names_in = cache(_names_in)

    def target_of(self, path: str) -> Target:
        pin, chosen = self._pin(os.path.dirname(path)), self._chosen
        # A pin that stays below Keras 3 says which TensorFlow 2 is meant.
        if chosen is None or (chosen.starts_eager and pin.releases == {Release.EARLY_TWO}):
            return pin
        return chosen._replace(has_tf_keras=pin.has_tf_keras)

    def requirement_files(self, folder: str) -> Iterator[list[str]]:
        """All the files that a target can depend on, by folder, up to the top of the project."""
        while True:
            names = self._names_in(folder)
            inner = os.path.join(folder, "requirements")
            yield [
                *(os.path.join(folder, name) for name in names if is_requirements_file(name)),
                *(
                    os.path.join(inner, name)
                    for name in self._names_in(inner)
                    if name.endswith(".txt")
                ),
            ]
            parent = os.path.dirname(folder)
            is_installed = os.path.basename(parent) in ("site-packages", "dist-packages")
            is_root = not _MARKS_OF_A_ROOT.isdisjoint(names) and "__init__.py" not in names
            if parent == folder or is_installed or is_root or ".git" in names:
                return
            folder = parent

    def _find_pin(self, folder: str) -> Target:
        pins = (pinned_target(requirement_texts(paths)) for paths in self.requirement_files(folder))
        return next(filter(None, pins), Target())


def requirement_texts(paths: list[str]) -> Iterator[tuple[str, str]]:
    for path in paths:
        try:
            raw = read_bytes(path, _MAX_REQUIREMENTS_MB)
        except UnreadableError:
            continue
        yield shown(path), "\n".join(raw.decode("utf-8-sig", "replace").splitlines())


def _names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
