"""Whether the files that import a module keep its code from failing on another TensorFlow."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache, cached_property

from tree_sitter import Node

from tfdoctor.source.file import SourceFile
from tfdoctor.source.import_graph import ImportGraph, closure, module_name
from tfdoctor.source.lowering import text
from tfdoctor.source.nodes import IMPORTS, ancestors, enclosing, is_within
from tfdoctor.source.outline import mentions
from tfdoctor.source.syntax import fact
from tfdoctor.static.api.guards import Guards, is_caught
from tfdoctor.static.api.references import identifiers

_STEPS_FOLLOWED = 8  # from code to what calls or imports it
# A guard here silences other files, so the word "version" in a test isn't enough.
_KNOWS_THE_VERSION = (
    *(b"__version__", b".VERSION", b"hasattr", b"tf2.enabled", b"executing_eagerly"),
    *(b"get_distribution", b"importlib"),
)
_CATCHES = re.compile(rb"except[^:\n]*(?:Import|NotFound|Attribute)Error|import .*\s+except\b")


class _Failure(Enum):
    """What importing a module raises."""

    NONE = auto()
    OF_AN_IMPORT = auto()
    OF_AN_ATTRIBUTE = auto()


class Importers:
    def __init__(self, source: SourceFile, graph: ImportGraph) -> None:
        self._source = source
        self._graph = graph
        self._guards = cache(self._make_guards)
        self._is_imported_guarded = cache(self._find_imported_guarded)
        self._is_used_guarded = cache(self._find_used_guarded)

    def cover(self, node: Node, *, is_import: bool) -> bool:
        failure = _Failure.OF_AN_IMPORT if is_import else _Failure.OF_AN_ATTRIBUTE
        return self._may_guard and self._cover_ways_to(self._source, node, failure, _STEPS_FOLLOWED)

    @cached_property
    def _may_guard(self) -> bool:
        """From the bytes, which spares parsing the importers of most modules."""
        _, *importers = closure(self._source, self._importers_of)
        return any(_catches(each) or self._can_ask(each) for each in importers)

    def _importers_of(self, source: SourceFile) -> list[SourceFile]:
        """A script has none that count, as it also runs by itself."""
        is_module = source.path.endswith(".py") and b"__main__" not in source.code
        return self._graph.importers_of(source) if is_module else []

    def _can_ask(self, source: SourceFile) -> bool:
        return any(map(_knows_the_version, [source, *self._graph.imported_by(source)]))

    def _make_guards(self, source: SourceFile) -> Guards | None:
        may_guard = self._can_ask(source) or (_catches(source) and b"tensorflow" in source.code)
        return Guards(source, self._graph.imported_by(source)) if may_guard else None

    def _cover(self, source: SourceFile, node: Node, failure: _Failure, steps: int) -> bool:
        guards = self._guards(source)
        if guards and guards.keep_from_running(node):
            return True
        is_import = failure is _Failure.OF_AN_IMPORT
        if failure is not _Failure.NONE and is_caught(node, is_import=is_import):
            return True
        return steps > 0 and self._cover_ways_to(source, node, failure, steps)

    def _cover_ways_to(self, source: SourceFile, node: Node, failure: _Failure, steps: int) -> bool:
        if not enclosing(node, "function_definition", "lambda"):
            return self._is_imported_guarded(source, failure, steps - 1)
        definitions = [each for each in ancestors(node) if each.type.endswith("_definition")]
        return self._is_imported_guarded(source, _Failure.NONE, steps - 1) or any(
            self._is_used_guarded(source, outermost, failure, steps - 1)
            for outermost in definitions[-1:]
        )

    def _find_imported_guarded(self, source: SourceFile, failure: _Failure, steps: int) -> bool:
        imports = [
            (importer, node)
            for importer in self._importers_of(source)
            for node in self._mentions(importer, module_name(source))
            if enclosing(node, *IMPORTS)
        ]
        return bool(imports) and all(self._cover(*each, failure, steps) for each in imports)

    def _find_used_guarded(
        self, source: SourceFile, definition: Node, failure: _Failure, steps: int
    ) -> bool:
        name = text(definition.child_by_field_name("name") or definition)
        own = (each for each in identifiers(source, name) if not is_within(each, definition))
        uses = [*((source, each) for each in own), *self._uses_elsewhere(source, name)]
        return bool(uses) and all(self._cover(*each, failure, steps) for each in uses)

    def _uses_elsewhere(self, source: SourceFile, name: str) -> Iterator[tuple[SourceFile, Node]]:
        def passed_on_to(each: SourceFile) -> list[SourceFile]:
            passes_on = each is source or each.path.endswith("__init__.py")
            return self._importers_of(each) if passes_on else []

        _, *users = closure(source, passed_on_to)
        for user in users:
            aliases = (each.alias for each in user.outline.imports if each.name == name.encode())
            for spelling in {name, *map(bytes.decode, filter(None, aliases))}:
                for node in self._mentions(user, spelling):
                    if not enclosing(node, *IMPORTS):
                        yield user, node

    def _mentions(self, source: SourceFile, name: str) -> Iterator[Node]:
        """Attributes too, as in `module.name`."""
        for offset in mentions(source.code, name.encode()):
            self._graph.project.keep_syntax(source)
            node = source.root.descendant_for_byte_range(offset, offset + 1)
            if node and node.type == "identifier":
                yield node


@fact
def _knows_the_version(source: SourceFile) -> bool:
    return b"tensorflow" in source.code and any(sign in source.code for sign in _KNOWS_THE_VERSION)


@fact
def _catches(source: SourceFile) -> bool:
    return bool(_CATCHES.search(source.code))
