"""Whether code runs only on some versions of TensorFlow, or is ready for a name to be absent."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise

from tree_sitter import Node

from tfdoctor.source.file import SourceFile
from tfdoctor.source.lowering import text
from tfdoctor.source.nodes import IMPORTS, ancestors, enclosing, lineage
from tfdoctor.static.api.references import identifiers

_ASKS_THE_VERSION = re.compile(
    r"(?i:version|tf_?v?[12](?!\w*\.(?!enabled))|(?:is|new|old|legacy)_(?:tf|tensorflow)"
    r"|(?:tf|tensorflow)_?(?:ver|major|minor))|executing_eagerly|TYPE_CHECKING|^(?:False|0)$"
    r"|(?:hasattr|getattr|dir|vars) *\(\s*(?!self|cls|args|FLAGS)|__dict__|find_spec"
)
_IMPORT_ERRORS = re.compile(r"ImportError|ModuleNotFoundError")
_ATTRIBUTE_ERRORS = re.compile("AttributeError")
_ANY_ERROR = re.compile(r"except\s*:|\b(?:Base)?Exception\b")
_LOOP = re.compile(r"^\s*(?:for|while) ", re.MULTILINE)
_LONGEST_TEST = 400  # characters
_CALLERS_FOLLOWED = 16
_NAMES_FOLLOWED = 2  # from a condition to the definitions of its names, and of theirs


class Guards:
    def __init__(self, source: SourceFile, imported: Iterable[SourceFile] = ()) -> None:
        """A flag that a condition tests may be defined in one of the imported files."""
        self._source = source
        self._imported = [Guards(each) for each in imported]
        self._asks = cache(self._asks_the_version)
        self._is_from_version = cache(self._find_from_version)
        self._ways_out = cache(self._first_way_out)
        self._is_only_used_guarded = cache(self._find_only_used_guarded)

    def cover(self, node: Node, *, is_import: bool = False) -> bool:
        if self._cover_directly(node, _IMPORT_ERRORS if is_import else _ATTRIBUTE_ERRORS):
            return True
        return self._cover_callers(node, _CALLERS_FOLLOWED)

    def keep_from_running(self, node: Node) -> bool:
        """Whether it runs only on some versions. To be tried, and fail, doesn't count."""
        return self._cover_directly(node, None)

    def _cover_callers(self, node: Node, depth: int) -> bool:
        definitions = (each for each in ancestors(node) if each.type.endswith("_definition"))
        return depth > 0 and any(self._is_only_used_guarded(each, depth) for each in definitions)

    def _cover_directly(self, node: Node, errors: re.Pattern[str] | None) -> bool:
        """`errors` are those that it may raise, if catching them is enough."""
        for outer in ancestors(node):
            if any(self._asks(test, _NAMES_FOLLOWED) for test in _tests_before(node, outer)):
                return True
            is_tried = errors or node.type in ("except_clause", "else_clause")
            if outer.type == "try_statement" and is_tried:
                if _is_attempt(node, outer, errors or _ATTRIBUTE_ERRORS):
                    return True
            elif outer.type == "with_statement" and errors:
                if errors.search(text(outer.named_children[0])):
                    return True
            elif outer.type == "block" and self._ways_out(outer) < node.start_byte:
                return True
            node = outer
        return False

    def _first_way_out(self, block: Node) -> int:
        """Where a block first returns on some versions. To raise instead only states a demand."""
        for each in block.named_children:
            if each.type in ("if_statement", "try_statement") and re.search(
                r"\b(?:return|continue|skipTest|skip)\b", text(each)
            ):
                test = each.child_by_field_name("condition")
                if self._asks(test, _NAMES_FOLLOWED) if test else "AttributeError" in text(each):
                    return each.end_byte - 1
        return block.end_byte

    def _asks_the_version(self, code: Node, depth: int) -> bool:
        if _ASKS_THE_VERSION.search(text(code)):
            return True
        names = set(re.findall(r"\b[A-Za-z_]\w*", text(code))) if depth else ()
        files = (self, *self._imported)
        return any(each._is_from_version(name, depth - 1) for name in names for each in files)

    def _find_from_version(self, name: str, depth: int) -> bool:
        """Whether a flag or a short function of this name stands for a test of the version."""
        quoted = name.encode()
        if quoted not in self._source.code:
            return False
        definitions = rb"%b(?:(?<=def %b) *\(|[\w, ]*=(?!=))" % (quoted, quoted)
        for match in re.finditer(definitions, self._source.code):
            node = self._source.root.descendant_for_byte_range(match.start(), match.start() + 1)
            owner = node.parent if node and text(node) == name else None
            if owner and owner.type == "pattern_list":
                owner = owner.parent
            if owner and owner.type in ("assignment", "function_definition"):
                value = owner.children[-1]
                if value.type in ("true", "false"):
                    if self._is_set_under_guard(owner, depth):
                        return True
                elif len(text(value)) < _LONGEST_TEST and self._asks(value, depth):
                    return True
        return False

    def _is_set_under_guard(self, flag: Node, depth: int) -> bool:
        for outer in ancestors(flag):
            if outer.type == "try_statement" and _is_attempt(flag, outer, _ATTRIBUTE_ERRORS):
                return True
            if any(self._asks(test, depth) for test in _tests_before(flag, outer)):
                return True
            flag = outer
        return False

    def _find_only_used_guarded(self, definition: Node, depth: int) -> bool:
        name = definition.child_by_field_name("name")
        uses = (
            [each for each in identifiers(self._source, text(name)) if each != name] if name else []
        )
        return bool(uses) and all(
            self._cover_directly(each, _ATTRIBUTE_ERRORS) or self._cover_callers(each, depth - 1)
            for each in uses
        )


def _tests_before(inner: Node, outer: Node) -> list[Node]:
    """The conditions in a node that decide whether its child runs."""
    if outer.type == "conditional_expression":
        tests = outer.named_children[1:2]
    elif outer.type == "boolean_operator":
        tests = outer.named_children[:1]
    elif outer.type == "decorated_definition":  # such as `skipIf`
        tests = [each for each in outer.named_children[:-1] if "skip" in text(each).lower()]
    elif outer.type in ("if_statement", "elif_clause"):
        clauses = [outer, *outer.children_by_field_name("alternative")]
        tests = [
            test
            for each in clauses
            if each.start_byte < inner.start_byte
            and (test := each.child_by_field_name("condition"))
        ]
    else:
        return []
    return [test for test in tests if test != inner]


def is_caught(node: Node, *, is_import: bool) -> bool:
    """Whether a `try` around it is ready for an import, or else an attribute, to be absent."""
    errors = _IMPORT_ERRORS if is_import else _ATTRIBUTE_ERRORS
    caught = " ".join(
        _caught_by(outer)
        for inner, outer in pairwise(lineage(node))
        if outer.type == "try_statement" and inner.type == "block"
    )
    # A catch-all around a call is there for anything but a missing name.
    return bool(errors.search(caught) or (enclosing(node, *IMPORTS) and _ANY_ERROR.search(caught)))


def _caught_by(statement: Node) -> str:
    handlers = (each for each in statement.named_children if each.type == "except_clause")
    return " ".join(text(each).partition(":")[0] + ":" for each in handlers)


def _is_attempt(inner: Node, statement: Node, errors: re.Pattern[str]) -> bool:
    """A fallback counts too. A catch-all around a whole loop isn't there for a missing name."""
    body, caught = statement.child_by_field_name("body"), _caught_by(statement)
    if inner.type == "finally_clause" or body is None:
        return False
    # After a failed import, nothing more of the body runs; and either error leads to a fallback.
    if inner != body or re.search(r"\bimport\b", text(body)):
        errors = re.compile(f"{_IMPORT_ERRORS.pattern}|{errors.pattern}|AttributeError")
    return bool(
        errors.search(caught) or (_ANY_ERROR.search(caught) and not _LOOP.search(text(body)))
    )
