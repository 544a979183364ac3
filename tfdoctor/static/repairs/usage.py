"""How a value is named and used, as far as the syntax of one file tells."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from tree_sitter import Node

from tfdoctor.source.file import SourceFile
from tfdoctor.source.lowering import text
from tfdoctor.source.nodes import BLOCKS, IMPORTS, ancestors, enclosing, parts
from tfdoctor.static.api.references import identifiers, is_bound

_STRING = re.compile(r"""[rRuU]?(['"])([^'"\n]*)\1""")


def literal(node: Node | None) -> str | None:
    """The text of a plain string."""
    match = _STRING.fullmatch(text(node)) if node else None
    return match[2] if match else None


def quoted(word: str, source: SourceFile, near: Node) -> str:
    """In the quotes that the nearest code prefers."""
    around = (each.text or b"" for each in (near, scope_of(near), source.root))
    for code in (re.sub(rb'(?s)""".*?"""|#[^\n]*', b"", each) for each in around):
        if b"'" in code or b'"' in code:
            mark = "'" if code.count(b"'") > code.count(b'"') else '"'
            break
    else:
        mark = '"'
    if (outer := enclosing(near, "string")) and mark not in text(near):  # an f-string
        mark = "'" if text(outer).endswith('"') else '"'
    return f"{mark}{word}{mark}"


def callee(call: Node) -> str:
    return text(call.children[0]) if call.type == "call" else ""


def arguments(call: Node) -> list[Node]:
    listed = call.child_by_field_name("arguments")
    return parts(listed) if listed else []


def keyword(call: Node, name: str) -> Node | None:
    """What is passed by this name."""
    for each in arguments(call):
        if each.type == "keyword_argument" and text(each.children[0]) == name:
            return each.children[-1]
    return None


def keywords(call: Node) -> set[str]:
    """With `*` for any that are unpacked."""
    return {
        "*" if each.type.endswith("splat") else text(each.children[0])
        for each in arguments(call)
        if each.type in ("keyword_argument", "list_splat", "dictionary_splat")
    }


def argument(call: Node, position: int, *names: str) -> Node | None:
    for index, each in enumerate(arguments(call)):
        if each.type == "keyword_argument":
            if text(each.children[0]) in names:
                return each.children[-1]
        elif each.type.endswith("splat"):
            return None
        elif index == position:
            return each
    return None


def call_of(function: Node) -> Node | None:
    parent = function.parent
    return parent if parent and parent.type == "call" and parent.children[0] == function else None


def call_taking(value: Node) -> Node | None:
    outer = value.parent
    if outer and outer.type == "keyword_argument":
        outer = outer.parent
    return outer.parent if outer and outer.type == "argument_list" else None


def member_of(value: Node) -> str:
    """The attribute that is taken of a value, if one is."""
    outer = value.parent
    is_owner = outer is not None and outer.type == "attribute" and outer.children[0] == value
    return text(outer.children[-1]) if outer and is_owner else ""


def scope_of(node: Node) -> Node:
    """The function or the file."""
    return next(each for each in ancestors(node) if each.type in ("function_definition", "module"))


def block_managed_by(value: Node) -> Node | None:
    """The `with` statement that has this value as one of its items."""
    for outer in ancestors(value):
        if outer.type == "with_statement":
            return outer
        if outer.type not in ("as_pattern", "with_item", "with_clause"):
            break
    return None


def target_of(value: Node) -> Node | None:
    """The name or attribute that a value gets, by `=` or `as`."""
    outer = value.parent
    if outer is None or outer.type not in ("assignment", "as_pattern"):
        return None
    target = outer.children[0] if outer.type == "assignment" else outer.children[-1].children[0]
    return target if target != value and target.type in ("identifier", "attribute") else None


def mentions_of(source: SourceFile, name: Node) -> list[Node]:
    """A local name in its function. A global name, or one like `self.file`, anywhere."""
    by_home = _mentions_by_home(source, source.root, text(name))
    return list(by_home.get(next((each for each in ancestors(name) if each in by_home), None), ()))


@lru_cache(maxsize=8)  # each of hundreds of functions may have its own `f`
def _mentions_by_home(source: SourceFile, root: Node, name: str) -> dict[Node | None, list[Node]]:
    """By the scope that binds them. Under None are those that belong to no one scope.

    `root` is there for the memo: a file may be parsed again, and its old nodes equal no new one.
    """
    first, *rest = name.split(".")
    found = []
    for node in identifiers(source, first):
        if node.parent and node.parent.type == "keyword_argument" and not node.prev_sibling:
            continue
        for part in rest:
            if node.parent and member_of(node) == part:
                node = node.parent
        if text(node) == name:
            found.append(node)
    if rest or any(each.parent and each.parent.type.endswith("al_statement") for each in found):
        return {None: found}
    by_home: dict[Node | None, list[Node]] = {scope_of(n): [] for n in found if is_target(n)}
    for node in found:
        home = next((each for each in ancestors(node) if each in by_home), None)
        by_home.setdefault(home, []).append(node)
    return by_home


def is_target(name: Node) -> bool:
    parent = name.parent
    if parent and parent.type == "augmented_assignment":
        return parent.children[0] == name
    return parent is not None and is_bound(name, parent)


def value_given_to(target: Node) -> Node | None:
    """What stands after `=`, or before `as`. None for a parameter and the like."""
    outer = target.parent
    if outer and outer.type == "as_pattern_target" and outer.parent:
        return outer.parent.children[0]
    return outer.children[-1] if outer and outer.type == "assignment" else None


def uses_of(source: SourceFile, value: Node) -> list[Node]:
    """The value itself, or else the mentions of its name until that is bound anew."""
    target = target_of(value)
    if target is None:
        return [value]
    found = mentions_of(source, target)
    block = block_managed_by(value) or value
    home = enclosing(block, *BLOCKS) or source.root
    is_local = target.type == "identifier"
    end = home.end_byte + 1
    for each in found if is_local else ():
        given = value_given_to(each) if is_target(each) else None
        if given and given.start_byte > block.end_byte:
            inside = block_managed_by(given) or given
            if enclosing(inside, *BLOCKS) == home:
                end = min(end, given.end_byte)
    is_rebound = end <= home.end_byte

    def sees_it(use: Node) -> bool:
        if not is_local or scope_of(use) != scope_of(target):
            return True
        return use.start_byte > target.start_byte and not (is_rebound and use.start_byte > end)

    return [each for each in found if not is_target(each) and sees_it(each)]


def count_calls(sources: Iterable[SourceFile], name: str, *, with_arguments: bool = False) -> int:
    """Of any function, class or method that has this name."""
    opening = r"\((?!\))" if with_arguments else r"\("
    call = re.compile(rf"(?<!def )(?<!class )\b{re.escape(name)}{opening}".encode())
    return sum(len(call.findall(each.code)) for each in sources)


def is_mentioned(name: str, node: Node) -> bool:
    return bool(re.search(rf"(?<![\w.]){re.escape(name)}\b", text(node)))


def unused_name(source: SourceFile, *wishes: str) -> str | None:
    return next((each for each in wishes if not any(identifiers(source, each))), None)


def is_free_for_module(source: SourceFile, name: str) -> bool:
    """Whether the name means nothing in this file, or else the module that it names."""
    for each in identifiers(source, name):
        statement = enclosing(each, *IMPORTS)
        if statement is None:
            if is_target(each):
                return False
        elif _binds_another(statement, each):
            return False
    return True


def _binds_another(statement: Node, name: Node) -> bool:
    for item in statement.children_by_field_name("name"):
        if item.child_by_field_name("alias") == name:
            return True
        if statement.type == "import_from_statement" and text(item) == text(name):
            return True
    return False
