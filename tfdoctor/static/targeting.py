"""Decides which TensorFlow a file is meant for: by the option, or by its project's pin."""

from __future__ import annotations

import os
from collections.abc import Iterator

from tfdoctor.source.project import Project
from tfdoctor.source.reading import UnreadableError, shown
from tfdoctor.versions.pins import REQUIREMENTS_FILES, pinned_target
from tfdoctor.versions.targets import Release, Target

_MAX_REQUIREMENTS_MB = 1
_MARKS_OF_A_ROOT = ("pyproject.toml", "setup.py")


class Targeting:
    def __init__(self, project: Project, chosen: str | None = None) -> None:
        self._project = project
        self._chosen = Target.of_version(chosen) if chosen else None
        self._pin = project.ledger.memoize(self._find_pin)

    def target_of(self, path: str) -> Target:
        pin, chosen = self._pin(os.path.dirname(path)), self._chosen
        # A pin that stays below Keras 3 says which TensorFlow 2 is meant.
        if chosen is None or (chosen.starts_eager and pin.releases == {Release.EARLY_TWO}):
            return pin
        return chosen._replace(has_tf_keras=pin.has_tf_keras)

    def requirements(self, folder: str) -> Iterator[Iterator[tuple[str, str]]]:
        """The paths and texts that a target can depend on, by folder, up to the project's top."""
        folders = self._project.folders
        while True:
            names = folders.matching(folder, REQUIREMENTS_FILES)
            inner = os.path.join(folder, "requirements")
            paths = [os.path.join(folder, name) for name in names]
            paths += (os.path.join(inner, name) for name in folders.matching(inner, r".*\.txt"))
            yield self._texts(paths)
            parent = os.path.dirname(folder)
            is_installed = os.path.basename(parent) in ("site-packages", "dist-packages")
            is_root = any(n in names for n in _MARKS_OF_A_ROOT) and not folders.is_package(folder)
            if parent == folder or is_installed or is_root or folders.has(folder, ".git"):
                return
            folder = parent

    def _find_pin(self, folder: str) -> Target:
        return next(filter(None, map(pinned_target, self.requirements(folder))), Target())

    def _texts(self, paths: list[str]) -> Iterator[tuple[str, str]]:
        for path in paths:
            try:
                raw = self._project.read_bytes(path, _MAX_REQUIREMENTS_MB)
            except UnreadableError:
                continue
            yield shown(path), "\n".join(raw.decode("utf-8-sig", "replace").splitlines())
