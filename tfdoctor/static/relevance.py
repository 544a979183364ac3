"""Tells, from the bytes alone, which code can lead to a finding.

A definition is *hot* if it holds a trigger, such as `Session`, or names a hot definition of its
own file or of one that it imports. Only hot code is worth interpreting as an entry point. A lone
function knows little of its arguments, so it must be within one call of a trigger.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from tfdoctor.source.file import SourceFile
from tfdoctor.source.project import Project

MAX_IMPORT_DEPTH = 5
_DEFINITION = re.compile(rb"\n([ \t]*)(?:async )?(?:def|class)[ \t]+(\w+)")
_GLOBAL = re.compile(rb"\n(\w+) ?= ?([\w.]+\()")
_IMPORT = re.compile(rb"import[ \t]+(\([^)]*|(?:[^\n#;\\]+|\\\n)*)")
_ORIGIN = re.compile(rb"(?:^|[ \t;:])from[ \t]+([\w.]+)[ \t]*$")
_IMPORTED = re.compile(rb"([\w.*]+)(?:\s+as\s+(\w+))?")
_WORD = re.compile(rb"\w+")
# With these, what a script imports can't be told without interpreting it.
_STEERS_IMPORTS = (b"sys.path", b"import_module", b"_init_paths")


class Heat(NamedTuple):
    triggers: re.Pattern[bytes]
    names: frozenset[bytes]

    def is_in(self, code: bytes) -> bool:
        return bool(self.triggers.search(code)) or not self.names.isdisjoint(_WORD.findall(code))


class _Imports(NamedTuple):
    sources: list[SourceFile]
    aliases: list[tuple[bytes, bytes]]
    has_star: bool


class _Definition(NamedTuple):
    names: list[bytes]  # those of the definitions around it, then its own
    words: set[bytes]
    has_trigger: bool


class Relevance:
    def __init__(self, project: Project, triggers: re.Pattern[bytes]) -> None:
        self._project = project
        self._triggers = triggers
        self._hot_names = cache(self._find_hot_names)
        self._imports = cache(self._find_imports)
        self._definitions = cache(self._find_definitions)
        self._has_trigger = cache(lambda source: bool(triggers.search(source.code)))
        self._spread = cache(self._spread_within)

    def heat(self, source: SourceFile) -> Heat | None:
        """None if nothing in the file can matter."""
        names = self._hot_names(source, MAX_IMPORT_DEPTH)
        if names or self._has_trigger(source) or steers_imports(source):
            return Heat(self._triggers, names)
        return None

    def near_heat(self, source: SourceFile) -> Heat:
        """Only the definitions that hold a trigger themselves."""
        imports = self._imports(source)
        names = {
            name
            for each in (source, *imports.sources)
            if self._has_trigger(each)
            for definition in self._definitions(each)
            if definition.has_trigger and (each is source or definition.names[0] in source.code)
            for name in (definition.names if each is source else definition.names[:1])
        }
        names.update(alias for name, alias in imports.aliases if name in names)
        return Heat(self._triggers, frozenset(names))

    def _find_hot_names(self, source: SourceFile, depth: int) -> frozenset[bytes]:
        inherited: set[bytes] = set()
        if depth:
            imports = self._imports(source)
            for imported in imports.sources:
                inherited |= self._hot_names(imported, depth - 1)
            if not imports.has_star:
                inherited = {name for name in inherited if name in source.code}
            inherited.update(alias for name, alias in imports.aliases if name in inherited)
        if not inherited and not self._has_trigger(source):
            return frozenset()
        return self._spread(source, frozenset(inherited))

    def _spread_within(self, source: SourceFile, inherited: frozenset[bytes]) -> frozenset[bytes]:
        hot, cold = set(inherited), self._definitions(source)
        while warm := [each for each in cold if each.has_trigger or hot & each.words]:
            cold = [each for each in cold if not (each.has_trigger or hot & each.words)]
            hot.update(*(each.names for each in warm))
        return frozenset(hot)

    def _find_definitions(self, source: SourceFile) -> list[_Definition]:
        """Each is taken to reach to the next one, which errs on the hot side."""
        code = b"\n" + source.code
        matches = list(_DEFINITION.finditer(code))
        ends = [match.start() for match in matches[1:]] + [len(code)]
        indents: list[int] = []
        around: list[bytes] = []
        found = []
        for match, end in zip(matches, ends, strict=False):
            level = bisect_right(indents, len(match[1]) - 1)
            indents[level:], around[level:] = [len(match[1])], [match[2]]
            body = code[match.end() : end]
            names = around[:1] + [name for name in around[1:] if not name.startswith(b"__")]
            found.append(
                _Definition(names, set(_WORD.findall(body)), bool(self._triggers.search(body)))
            )
        for name, value in _GLOBAL.findall(code):
            found.append(
                _Definition([name], set(_WORD.findall(value)), bool(self._triggers.search(value)))
            )
        return found

    def _find_imports(self, source: SourceFile) -> _Imports:
        modules: set[str] = set()
        aliases = []
        has_star = False
        for origin, name, alias in _import_statements(source.code):
            has_star = has_star or name == b"*"
            if alias:
                aliases.append((name, alias))
            chain = self._project.resolve((origin or name).decode(), source.path)
            modules.update(chain[-1:] if origin else chain)
            if origin and chain and (inner := self._project.submodule(chain[-1], name.decode())):
                modules.add(inner)
        sources = [found for module in modules if (found := self._project.source_of(module))]
        return _Imports(sources, aliases, has_star)


def steers_imports(source: SourceFile) -> bool:
    return any(word in source.code for word in _STEERS_IMPORTS)


def _import_statements(code: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    for match in _IMPORT.finditer(code):
        before = code[max(0, match.start() - 200) : match.start()].rpartition(b"\n")[2]
        origin = _ORIGIN.search(before)
        if origin or not before.strip() or before.rstrip().endswith((b":", b";")):
            for name, alias in _IMPORTED.findall(match[1]):
                yield origin[1] if origin else b"", name, alias
