"""Which of the checked files a change in one file can matter to."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from tfdoctor.source.outline import Outline
from tfdoctor.source.project import Project
from tfdoctor.source.reading import UnreadableError


class Dependents:
    def __init__(self, files: Iterable[str], project: Project) -> None:
        self._files = set(files)
        self._project = project
        self._paths: dict[str, set[str]] = defaultdict(set)  # the ways to a real path
        self._importers: dict[str, set[str]] = defaultdict(set)
        # An import that `sys.path` may steer could mean any module of its name.
        self._importers_by_name: dict[str, set[str]] = defaultdict(set)
        self.of = cache(self._find)
        seen = set(self._files)
        pending = list(seen)
        while pending:
            new = self._note_imports(pending.pop()) - seen
            seen |= new
            pending += new

    def _find(self, real_path: str) -> frozenset[str]:
        reached = set(self._paths[real_path])
        pending = list(reached)
        while pending:
            path = pending.pop()
            name = os.path.basename(path.removesuffix(f"{os.sep}__init__.py")).removesuffix(".py")
            new = (self._importers[path] | self._importers_by_name[name]) - reached
            reached |= new
            pending += new
        return frozenset(reached & self._files)

    def _note_imports(self, path: str) -> set[str]:
        self._paths[os.path.realpath(path)].add(path)
        try:
            source = self._project.read(path)
        except UnreadableError:
            return set()
        modules: set[str] = set()
        steers = b"sys.path" in source.code
        for origin, name, _ in Outline(source.code).imports:
            found = self._project.modules_of(origin.decode(), name.decode(), path)
            modules.update(found)
            dotted = (origin + b"." + name).decode().strip(".").split(".")
            if (steers or not found) and self._project.may_be_local(dotted[0]):
                for part in dotted:
                    self._importers_by_name[part].add(path)
        imported = {each.path for each in map(self._project.source_of, modules) if each}
        for each in imported:
            self._importers[each].add(path)
        return imported
