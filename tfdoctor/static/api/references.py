"""Confirms, in the syntax, where a file really refers to some TensorFlow names."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from tree_sitter import Node

from tfdoctor.source.file import SourceFile
from tfdoctor.source.lowering import text
from tfdoctor.source.nodes import IMPORTS, ancestors, enclosing
from tfdoctor.source.outline import Imported, mentions, occurrences
from tfdoctor.static.api.spelled import Spelled, binding_of

_SCOPES = ("function_definition", "lambda", "class_definition")
# An identifier is bound by a parent of the first kind, or as this field of the second.
_BINDERS = {
    *("parameters", "lambda_parameters", "pattern_list", "tuple_pattern", "list_pattern"),
    *("as_pattern_target", "list_splat_pattern", "dictionary_splat_pattern", "typed_parameter"),
}
_BINDING_FIELDS = {
    **dict.fromkeys(("assignment", "for_statement", "for_in_clause"), "left"),
    **dict.fromkeys(("default_parameter", "typed_default_parameter", "named_expression"), "name"),
    **dict.fromkeys(("function_definition", "class_definition"), "name"),
}


class Binding(NamedTuple):
    alias: str
    meaning: str  # a full name, or "" for anything else
    node: Node  # the import statement or the assignment


class Reference(NamedTuple):
    """An imported name, or an alias with the attributes that follow it."""

    nodes: list[Node]  # from the alias alone to the whole chain
    names: list[str]  # the full names that the whole may mean, the likeliest last
    binding: Binding

    @property
    def is_import(self) -> bool:
        return self.nodes[0].type != "identifier"

    def node_without(self, attributes: int) -> Node | None:
        """The chain short of its last attributes. None if that leaves nothing of its own."""
        if self.is_import:
            return self.nodes[0]
        return self.nodes[-1 - attributes] if attributes < len(self.nodes) - 1 else None


def identifiers(source: SourceFile, name: str) -> Iterator[Node]:
    """Where a name stands in code, on its own and not as an attribute."""
    for offset in mentions(source.code, name.encode()):
        if source.code[offset - 1 : offset] != b"." and (node := _identifier(source, offset, name)):
            yield node


def _identifier(source: SourceFile, offset: int, name: str) -> Node | None:
    node = source.root.descendant_for_byte_range(offset, offset + 1)
    return node if node and node.type == "identifier" and text(node) == name else None


class References:
    def __init__(self, source: SourceFile, spelled: Spelled) -> None:
        self._source = source
        self._spelled = spelled
        self._imports = list(self._find_imports())
        self._bindings = cache(self._find_bindings)

    def to(self, is_wanted: Callable[[str], object]) -> list[Reference]:
        """Those that mean a wanted name however their alias was bound, in the file's order."""
        found = [each for each in self._imports if is_wanted(each.names[0])]
        for alias, chains in self._spelled.chains.items():
            meanings = self._spelled.aliases[alias]
            offsets = {
                offset
                for written, chain in chains.items()
                if any(is_wanted(meaning + chain) for meaning in meanings)
                for offset in occurrences(self._source.code, alias.encode() + written)
            }
            for offset in offsets:
                node = _identifier(self._source, offset, alias)
                reference = self._reference(node) if node else None
                if reference and len(reference.nodes) > 1 and all(map(is_wanted, reference.names)):
                    found.append(reference)
        return sorted(found, key=lambda each: each.nodes[0].start_byte)

    def root_import(self) -> Binding | None:
        """The one that binds TensorFlow itself, or else its `compat.v1`."""
        for root in ("tensorflow.compat.v1", "tensorflow", "tensorflow.compat.v2"):
            for each in self._imports:
                if each.binding.meaning == root:
                    return each.binding
        return None

    def _reference(self, alias: Node) -> Reference | None:
        nodes = [alias]
        for outer in ancestors(alias):
            if outer.type != "attribute" or outer.child_by_field_name("object") != nodes[-1]:
                break
            nodes.append(outer)
        rest = "".join(f".{text(node.children[-1])}" for node in nodes[1:])
        bound = self._bindings(text(alias))
        scopes = [*(outer for outer in ancestors(alias) if outer.type in _SCOPES), None]
        bindings = next((bound[scope] for scope in scopes if scope in bound), [])
        if not bindings or not all(each.meaning for each in bindings):
            return None
        return Reference(nodes, [each.meaning + rest for each in bindings], bindings[-1])

    def _find_imports(self) -> Iterator[Reference]:
        for offset in mentions(self._source.code, b"import"):
            keyword = self._source.root.descendant_for_byte_range(offset, offset + 1)
            statement = keyword and keyword.type == "import" and keyword.parent
            if not statement or statement.type not in IMPORTS:
                continue
            origin = statement.child_by_field_name("module_name")
            stars = [each for each in statement.children if each.type == "wildcard_import"]
            for item in statement.children_by_field_name("name") or stars:
                name = item.child_by_field_name("name") or item
                parts = (origin, name, item.child_by_field_name("alias"))
                imported = Imported(*((each and each.text) or b"" for each in parts))
                alias, meaning, loaded = binding_of(imported)
                if loaded.partition(".")[0] != "tensorflow":
                    meaning = loaded = ""
                yield Reference(
                    [name], [loaded.removesuffix(".*")], Binding(alias, meaning, statement)
                )

    def _find_bindings(self, alias: str) -> dict[Node | None, list[Binding]]:
        """By scope, in the file's order."""
        found = [each.binding for each in self._imports if each.binding.alias == alias]
        code = self._source.code
        for offset in mentions(code, alias.encode()):
            after = offset + len(alias.encode())
            node = (
                None
                if code[after : after + 1] == b"."
                else _identifier(self._source, offset, alias)
            )
            if node and node.parent and is_bound(node, node.parent):
                value = node.parent.child_by_field_name("right")
                is_assigned = node.parent.type == "assignment"
                if not (is_assigned and value and value.type == "none"):  # a failed import
                    meaning = self._meaning(text(value)) if is_assigned and value else ""
                    found.append(Binding(alias, meaning, node.parent))
        by_scope: dict[Node | None, list[Binding]] = {}
        for each in sorted(found, key=lambda each: each.node.start_byte):
            scope = enclosing(each.node, *_SCOPES)
            is_member = scope is not None and scope.type == "class_definition"
            by_scope.setdefault(scope, []).append(each._replace(meaning="") if is_member else each)
        return by_scope

    def _meaning(self, expression: str) -> str:
        alias, dot, rest = expression.partition(".")
        meanings = {each.binding.meaning for each in self._imports if each.binding.alias == alias}
        if len(meanings) != 1 or "" in meanings or not rest.replace(".", "").isidentifier():
            return ""
        # Where the alias is itself assigned, only `compat.v1` means the same before and after.
        is_rebound = len(self._spelled.aliases.get(alias, ())) > 1
        return "" if is_rebound and "compat.v1" not in rest else meanings.pop() + dot + rest


def is_bound(name: Node, parent: Node) -> bool:
    field = _BINDING_FIELDS.get(parent.type)
    return parent.child_by_field_name(field) == name if field else parent.type in _BINDERS
