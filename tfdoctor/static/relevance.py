"""Tells, from the bytes alone, which code can lead to a finding.

A definition is *hot* if it holds a trigger, such as `Session(`, or names a hot definition of its
own file or of one that it imports. Only hot code is worth interpreting as an entry point.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from tfdoctor.source.file import SourceFile
from tfdoctor.source.outline import Outline, mentions, occurrences
from tfdoctor.source.project import Project

MAX_IMPORT_DEPTH = 5


class Triggers:
    """Patterns that each begin with literal text, which is far quicker to search for."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = [
            (
                re.split(r"(?<!\\)[(\[]|.[?*]|\\\w", each)[0].replace("\\", "").encode(),
                each.encode(),
            )
            for each in dict.fromkeys(patterns)
        ]

    def offsets(self, code: bytes) -> Iterator[int]:
        for start, pattern in self._patterns:
            if start in code:
                match = re.compile(pattern).match
                yield from (offset for offset in occurrences(code, start) if match(code, offset))

    def occur_in(self, code: bytes) -> bool:
        return next(self.offsets(code), None) is not None


class Heat(NamedTuple):
    triggers: Triggers
    names: frozenset[bytes]

    def is_in(self, code: bytes) -> bool:
        return self.triggers.occur_in(code) or any(
            next(mentions(code, name), None) is not None for name in self.names if name in code
        )


class ImportGraph:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.outline = cache(lambda source: Outline(source.code))
        self.imported_by = cache(self._find_imported)

    def _find_imported(self, source: SourceFile) -> list[SourceFile]:
        project = self._project
        modules: set[str] = set()
        for origin, name, _ in self.outline(source).imports:
            chain = project.resolve((origin or name).decode(), source.path)
            modules.update(chain[-1:] if origin else chain)
            if origin and chain and (inner := project.submodule(chain[-1], name.decode())):
                modules.add(inner)
        return [found for module in modules if (found := project.source_of(module))]

    def visible(self, source: SourceFile, names: Iterable[bytes]) -> set[bytes]:
        """Of the names that its imports offer, those that a file can use, and their aliases."""
        imports = self.outline(source).imports
        passes_all_on = any(each.name == b"*" for each in imports)
        used = {name for name in names if passes_all_on or name in source.code}
        return used | {each.alias for each in imports if each.alias and each.name in used}


class Relevance:
    def __init__(self, imports: ImportGraph, triggers: Triggers) -> None:
        self._imports = imports
        self._triggers = triggers
        self._offsets = cache(lambda source: list(triggers.offsets(source.code)))
        self._hot_names = cache(self._find_hot_names)
        self._spread = cache(self._spread_within)

    def heat(self, source: SourceFile) -> Heat:
        """Through any chain of calls."""
        return Heat(self._triggers, self._hot_names(source, MAX_IMPORT_DEPTH))

    def near_heat(self, source: SourceFile) -> Heat | None:
        """Within one call of a trigger. None if nothing in the file is."""
        offered = {
            owners[0] for each in self._imports.imported_by(source) for owners in self._owners(each)
        }
        names = self._imports.visible(source, offered)
        names.update(name for owners in self._owners(source) for name in _callable(owners))
        return Heat(self._triggers, frozenset(names)) if names or self._offsets(source) else None

    def _owners(self, source: SourceFile) -> Iterator[list[bytes]]:
        return filter(None, map(self._imports.outline(source).owners, self._offsets(source)))

    def _find_hot_names(self, source: SourceFile, depth: int) -> frozenset[bytes]:
        imported = self._imports.imported_by(source) if depth else ()
        offered = frozenset().union(*(self._hot_names(each, depth - 1) for each in imported))
        return self._spread(source, offered)

    def _spread_within(self, source: SourceFile, offered: frozenset[bytes]) -> frozenset[bytes]:
        outline = self._imports.outline(source)
        new = self._imports.visible(source, offered)
        new.update(name for owners in self._owners(source) for name in _callable(owners))
        hot: set[bytes] = set()
        while new:
            hot |= new
            places = (offset for name in new for offset in mentions(source.code, name))
            new = {name for offset in places for name in _callable(outline.owners(offset))} - hot
        return frozenset(hot)


def _callable(owners: list[bytes]) -> list[bytes]:
    """The names by which code inside these definitions is reached."""
    return [name for name in owners if not name.startswith(b"__")]
