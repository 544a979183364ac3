"""Tells, from the bytes alone, which code can lead to a finding.

A definition is *hot* if it holds a trigger, such as `Session(`, or names a hot definition of its
own file or of one that it imports. Only hot code is worth interpreting as an entry point.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from tree_sitter import Node

from tfdoctor.source.file import SourceFile
from tfdoctor.source.import_graph import ImportGraph
from tfdoctor.source.outline import Outline, is_class_name
from tfdoctor.source.syntax import fact
from tfdoctor.static.selection.search import Triggers, find

MAX_IMPORT_DEPTH = 5


class Heat(NamedTuple):
    """The places in one file that hold a trigger, or name hot code."""

    triggers: list[int]
    places: list[int]
    names: frozenset[bytes]

    @classmethod
    def of(cls, outline: Outline, triggers: list[int], names: Iterable[bytes]) -> Heat:
        names = frozenset(names)
        named = (offset for name in names for offset in outline.uses(name))
        return cls(sorted(triggers), sorted([*triggers, *named]), names)

    def is_in(self, node: Node) -> bool:
        return self.is_between(node.start_byte, node.end_byte)

    def is_between(self, start: int, end: int) -> bool:
        return _any_between(self.places, start, end)

    def has_trigger(self, start: int, end: int) -> bool:
        return _any_between(self.triggers, start, end)


_COLD = Heat([], [], frozenset())


def _any_between(offsets: list[int], start: int, end: int) -> bool:
    return bisect_left(offsets, start) < bisect_left(offsets, end)


def combined(heats: Sequence[Heat]) -> Heat | None:
    """None if nothing is hot."""
    if not any(heat.places for heat in heats):
        return None
    places = sorted(place for heat in heats for place in heat.places)
    triggers = sorted(place for heat in heats for place in heat.triggers)
    names = frozenset().union(*(heat.names for heat in heats))
    return Heat(triggers, places, names)


class Relevance:
    """What one set of triggers makes hot."""

    def __init__(self, imports: ImportGraph, triggers: Triggers) -> None:
        self._imports = imports
        self.offsets = cache(lambda source: find(source, triggers))
        self._owners = cache(self._find_owners)
        self._hot_names = imports.project.ledger.memoize(self._find_hot_names)
        self._spread = cache(self._spread_within)

    def heat(self, source: SourceFile, depth: int = MAX_IMPORT_DEPTH) -> Heat:
        """Through any chain of calls, across so many imports."""
        return Heat.of(source.outline, self.offsets(source), self._hot_names(source, depth))

    def own_heat(self, source: SourceFile) -> Heat:
        return self.heat(source, 0)

    def near_heat(self, source: SourceFile) -> Heat:
        """Within one call of a trigger."""
        offered = [*chain.from_iterable(map(self._owners, self._imports.imported_by(source)))]
        if not offered and not self.offsets(source):
            return _COLD
        return Heat.of(source.outline, self.offsets(source), self._near_names(source, offered))

    def shared_with(self, heat: Heat, source: SourceFile) -> Heat:
        """Of other heat, the part in top-level definitions that these triggers make hot too."""
        owners = source.outline.owners
        places = self.near_heat(source).places + self.own_heat(source).places
        hot = {owner for place in places for owner in owners(place)[:1]}
        kept = [place for place in heat.places if hot.issuperset(owners(place)[:1])]
        return heat._replace(places=kept)

    def _near_names(self, source: SourceFile, offered: list[list[bytes]]) -> set[bytes]:
        visible = _visible(source, {owners[0] for owners in offered})
        names = visible - {owners[0] for owners in offered}  # the aliases
        usable = [owners for owners in offered if owners[0] in visible] + self._owners(source)
        return names.union(*map(_direct, usable))

    def _find_owners(self, source: SourceFile) -> list[list[bytes]]:
        if not (offsets := self.offsets(source)):
            return []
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
        owners = map(outline.owners, outline.uses(name))
        return {user for each in owners for user in _callable(each)}

    return users_of


def _callable(owners: list[bytes]) -> list[bytes]:
    """The names by which code inside these definitions is reached."""
    return [name for name in owners if not name.startswith(b"__")]


def _direct(owners: list[bytes]) -> list[bytes]:
    """The same, but to name a class isn't yet to call its method."""
    names = _callable(owners)
    return names[1:] if len(names) > 1 and is_class_name(names[0]) else names
