"""Tells, from the bytes alone, which code can lead to a finding.

A definition is *hot* if it holds a trigger, such as `Session(`, or names a hot definition of its
own file or of one that it imports. Only hot code is worth interpreting as an entry point.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from tree_sitter import Node

from tfdoctor.source.file import SourceFile
from tfdoctor.source.import_graph import ImportGraph
from tfdoctor.source.outline import Outline, occurrences
from tfdoctor.source.syntax import fact

MAX_IMPORT_DEPTH = 5


@cache
def _compiled(pattern: str) -> tuple[bytes, bytes]:
    """A pattern, and the literal text that it begins with, which is far quicker to search for.

    Spaces may stand before any parenthesis that the pattern asks for. Before a leading one they
    would change nothing, and leave no literal text.
    """
    pattern = pattern[:1] + pattern[1:].replace(r"\(", r" *\(")
    start = re.split(r"(?<!\\)[(\[]|.[?*]|\\\w", pattern)[0].replace("\\", "")
    return start.encode(), pattern.encode()


def matches(code: bytes, patterns: Iterable[str]) -> Iterator[int]:
    for start, pattern in map(_compiled, patterns):
        if start in code:
            match = re.compile(pattern).match
            yield from (offset for offset in occurrences(code, start) if match(code, offset))


def occur(code: bytes, patterns: Iterable[str]) -> bool:
    return next(matches(code, patterns), None) is not None


def find(source: SourceFile, patterns: Iterable[str]) -> Iterator[int]:
    """Where a file matches, whatever names it imports libraries under."""
    return map(source.usual.offset_in_file, matches(source.usual.text, patterns))


def holds(source: SourceFile, patterns: Iterable[str]) -> bool:
    return occur(source.usual.text, patterns)


class Heat(NamedTuple):
    """The places in one file that hold a trigger, or name hot code."""

    triggers: list[int]
    places: list[int]
    names: frozenset[bytes]

    @classmethod
    def of(cls, outline: Outline, triggers: list[int], names: Iterable[bytes]) -> Heat:
        names = frozenset(names)
        named = (offset for name in names for offset in outline.mentions(name))
        return cls(sorted(triggers), sorted([*triggers, *named]), names)

    def is_in(self, node: Node) -> bool:
        return _any_between(self.places, node.start_byte, node.end_byte)

    def has_trigger(self, start: int, end: int) -> bool:
        return _any_between(self.triggers, start, end)


def _any_between(offsets: list[int], start: int, end: int) -> bool:
    return bisect_left(offsets, start) < bisect_left(offsets, end)


def combined(heats: Sequence[Heat]) -> Heat | None:
    """None if nothing is hot."""
    places = sorted(place for heat in heats for place in heat.places)
    triggers = sorted(place for heat in heats for place in heat.triggers)
    names = frozenset().union(*(heat.names for heat in heats))
    return Heat(triggers, places, names) if places else None


class Relevance:
    """What one set of triggers makes hot."""

    def __init__(self, imports: ImportGraph, triggers: tuple[str, ...]) -> None:
        self._imports = imports
        self.offsets = cache(lambda source: list(find(source, triggers)))
        self._owners = cache(self._find_owners)
        self._hot_names = imports.project.ledger.memoize(self._find_hot_names)
        self._spread = cache(self._spread_within)

    def heat(self, source: SourceFile, depth: int = MAX_IMPORT_DEPTH) -> Heat:
        """Through any chain of calls, across so many imports."""
        return Heat.of(source.outline, self.offsets(source), self._hot_names(source, depth))

    def near_heat(self, source: SourceFile) -> Heat:
        """Within one call of a trigger."""
        return Heat.of(source.outline, self.offsets(source), self._near_names(source))

    def shared_with(self, heat: Heat, source: SourceFile) -> Heat:
        """Of other heat, the part in top-level definitions that these triggers make hot too."""
        if not heat.places:
            return heat
        owners = source.outline.owners
        hot = {owner for place in self.heat(source, 1).places for owner in owners(place)[:1]}
        kept = [place for place in heat.places if hot.issuperset(owners(place)[:1])]
        return heat._replace(places=kept)

    def _near_names(self, source: SourceFile) -> set[bytes]:
        offered = [
            each for other in self._imports.imported_by(source) for each in self._owners(other)
        ]
        visible = _visible(source, {owners[0] for owners in offered})
        names = visible - {owners[0] for owners in offered}  # the aliases
        usable = [owners for owners in offered if owners[0] in visible] + self._owners(source)
        return names.union(*map(_direct, usable))

    def _find_owners(self, source: SourceFile) -> list[list[bytes]]:
        offsets = self.offsets(source)
        found = map(source.outline.owners, offsets)
        return [list(owners) for owners in dict.fromkeys(map(tuple, found)) if owners]

    def _find_hot_names(self, source: SourceFile, depth: int) -> frozenset[bytes]:
        imported = self._imports.imported_by(source) if depth else ()
        offered = frozenset().union(*(self._hot_names(each, depth - 1) for each in imported))
        return self._spread(source, offered)

    def _spread_within(self, source: SourceFile, offered: frozenset[bytes]) -> frozenset[bytes]:
        new = _visible(source, offered)
        new.update(name for owners in self._owners(source) for name in _callable(owners))
        hot: set[bytes] = set()
        while new:
            hot |= new
            new = {user for name in new for user in _users(source)(name)} - hot
        return frozenset(hot)


def _visible(source: SourceFile, names: Iterable[bytes]) -> set[bytes]:
    """Of the names that its imports offer, those that a file can use, and their aliases."""
    imports = source.outline.imports
    passes_all_on = any(each.name == b"*" for each in imports)
    used = {name for name in names if passes_all_on or name in source.code}
    return used | {each.alias for each in imports if each.alias and each.name in used}


@fact
def _users(source: SourceFile) -> Callable[[bytes], set[bytes]]:
    """Gives the definitions in a file that mention a name."""
    outline = source.outline

    @cache
    def users_of(name: bytes) -> set[bytes]:
        owners = map(outline.owners, outline.mentions(name))
        return {user for each in owners for user in _callable(each)}

    return users_of


def _callable(owners: list[bytes]) -> list[bytes]:
    """The names by which code inside these definitions is reached."""
    return [name for name in owners if not name.startswith(b"__")]


def _direct(owners: list[bytes]) -> list[bytes]:
    """The same, but to name a class, whose name is capitalized, isn't yet to call its method."""
    names = _callable(owners)
    return names[1:] if len(names) > 1 and names[0].lstrip(b"_")[:1].isupper() else names
