"""Expands the paths on the command line into files, and says which files are excluded."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from tfdoctor.findings import Location, Problem
from tfdoctor.settings import Settings
from tfdoctor.settings.lookup import Lookup
from tfdoctor.source.gitignore import Ignored, is_repository
from tfdoctor.source.reading import NOTEBOOK_SUFFIX, shown

SUFFIXES = (".py", NOTEBOOK_SUFFIX)
_NOT_THE_USERS = {"__pycache__", ".ipynb_checkpoints", "node_modules", "site-packages"}
_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta", os.path.join("bin", "activate_this.py"))


def find_files(paths: Iterable[str], lookup: Lookup) -> tuple[list[str], list[Problem]]:
    """A path that isn't a folder is taken as it is, whatever its name."""
    files: list[str] = []
    problems: list[Problem] = []
    for path in map(os.path.abspath, paths):
        is_folder = os.path.isdir(path)
        settings = lookup.for_folder(path) if is_folder else lookup.for_file(path)
        if settings.chosen.force_exclude and is_excluded(path, settings):
            continue
        files += _walk(path, lookup, problems) if is_folder else [path]
    return list(dict.fromkeys(files)), problems


def is_excluded(path: str, settings: Settings) -> bool:
    """Whether a walk of its project would leave it out, `.gitignore` aside."""
    if any(globs.cover(path) for globs in settings.exclusions):
        return True
    folders = list(_upwards(path if os.path.isdir(path) else os.path.dirname(path)))
    top = next((each for each in folders if each == settings.root or is_repository(each)), None)
    if top is None:  # then a hidden folder may well be what holds the project
        return any(map(_is_not_the_users, folders))
    return any(map(_is_skipped, folders[: folders.index(top)]))


def _walk(top: str, lookup: Lookup, problems: list[Problem]) -> Iterator[str]:
    def unlistable(error: OSError) -> None:
        problems.append(Problem(Location(shown(error.filename)), (error.strerror or "").lower()))

    inherited = {top: _ignored_above(top, lookup)}
    for folder, subfolders, names in os.walk(top, onerror=unlistable):
        settings = lookup.for_folder(folder)
        ignored = inherited.pop(folder)
        if ".gitignore" in names or ".git" in names or ".git" in subfolders:
            ignored = ignored.within(folder)
        heeded = Ignored() if settings.chosen.respect_gitignore is False else ignored
        kept = []
        entries = [(name, True) for name in subfolders]
        entries += [(name, False) for name in names if name.lower().endswith(SUFFIXES)]
        for name, is_folder in sorted(entries):
            path = os.path.join(folder, name)
            if any(globs.fit(path) for globs in settings.exclusions):
                continue
            if (is_folder and _is_skipped(path)) or heeded.holds(path, is_folder=is_folder):
                continue
            if is_folder:
                kept.append(name)
                inherited[path] = ignored
            else:
                yield path
        subfolders[:] = kept


def _ignored_above(start: str, lookup: Lookup) -> Ignored:
    """What the folders above say, from the top of the repository, or else of the project."""
    folders = list(_upwards(start))
    top = next(filter(is_repository, folders), lookup.for_folder(start).root)
    ignored = Ignored()
    for index in range(folders.index(top) if top in folders else 0, 0, -1):
        ignored = ignored.within(folders[index])
        if ignored.holds(folders[index - 1], is_folder=True):
            ignored = Ignored()  # it was named outright, so its files are wanted
    return ignored


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def _is_skipped(folder: str) -> bool:
    return os.path.basename(folder).startswith(".") or _is_not_the_users(folder)


def _is_not_the_users(folder: str) -> bool:
    return os.path.basename(folder) in _NOT_THE_USERS or any(
        os.path.exists(os.path.join(folder, mark)) for mark in _MARKS_OF_AN_ENVIRONMENT
    )
