"""Which of the user's files import which, as far as their bytes tell."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate

from tfdoctor.source.file import SourceFile
from tfdoctor.source.project import Project

_MOST_FILES_SEARCHED = 400  # in one folder, for the importers of a module


class ImportGraph:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.imported_by = project.ledger.memoize(self._find_imported)
        self.importers_of = project.ledger.memoize(self._find_importers)
        self._sources_in = project.ledger.memoize(self._read_folder)

    def program_of(self, source: SourceFile) -> Iterator[SourceFile]:
        """The file, and all that it imports by any chain."""
        return closure(source, self.imported_by)

    def reaches_more_than(self, source: SourceFile, size: int) -> bool:
        """Whether a file's program has more bytes than this."""
        totals = accumulate(len(each.code) for each in self.program_of(source))
        return any(total > size for total in totals)

    def _find_imported(self, source: SourceFile) -> list[SourceFile]:
        project = self.project
        modules: set[str] = set()
        for origin, name, _ in source.outline.imports:
            chain = project.resolve((origin or name).decode(), source.path)
            modules.update(chain[-1:] if origin else chain)
            if origin and chain and (inner := project.submodule(chain[-1], name.decode())):
                modules.add(inner)
        return [found for module in sorted(modules) if (found := project.source_of(module))]

    def _find_importers(self, source: SourceFile) -> list[SourceFile]:
        """Only those beside it or above it are looked for, as a whole tree would take long."""
        name = module_name(source).encode()
        return [
            other
            for folder in self._folders_around(os.path.dirname(source.path))
            for other in self._sources_in(folder)
            if other is not source and name in other.code and source in self.imported_by(other)
        ]

    def _folders_around(self, folder: str) -> Iterator[str]:
        """The folder, its parent, and so on until the packages end."""
        folders = self.project.folders
        yield folder
        while (parent := os.path.dirname(folder)) != folder and not folders.has(folder, ".git"):
            yield parent
            if not folders.is_package(parent):
                return
            folder = parent

    def _read_folder(self, folder: str) -> list[SourceFile]:
        names = self.project.folders.matching(folder, r".*\.py")[:_MOST_FILES_SEARCHED]
        sources = (self.project.source_of(os.path.join(folder, name)) for name in names)
        return list(filter(None, sources))


def closure(
    source: SourceFile, neighbours: Callable[[SourceFile], Iterable[SourceFile]]
) -> Iterator[SourceFile]:
    """The file, its neighbours, theirs, and so on."""
    pending, seen = [source], {source}
    while pending:
        yield (source := pending.pop())
        new = [each for each in neighbours(source) if each not in seen]
        seen.update(new)
        pending += new


def module_name(source: SourceFile) -> str:
    """The last part of the name that it is imported by."""
    return os.path.basename(source.path.removesuffix(f"{os.sep}__init__.py")).removesuffix(".py")
