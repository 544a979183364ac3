"""Ways through the parser's tree, for code that needs a file as it is written."""

from __future__ import annotations

from collections.abc import Iterator

from tree_sitter import Node

BLOCKS = ("module", "block")
DEFINITIONS = ("function_definition", "class_definition", "decorated_definition")
IMPORTS = ("import_statement", "import_from_statement")
LOOPS = ("for_statement", "while_statement")


def parts(node: Node) -> list[Node]:
    """Its named children, without comments and backslashes."""
    return [child for child in node.named_children if not child.is_extra]


def lineage(node: Node | None) -> Iterator[Node]:
    """The node, and then its ancestors."""
    while node is not None:
        yield node
        node = node.parent


def ancestors(node: Node) -> Iterator[Node]:
    return lineage(node.parent)


def enclosing(node: Node, *kinds: str) -> Node | None:
    """The nearest ancestor of one of these kinds."""
    return next((each for each in ancestors(node) if each.type in kinds), None)


def descendants(node: Node) -> Iterator[Node]:
    """The node and the named ones within it, in the order of the text."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.named_children)


def is_within(node: Node, outer: Node) -> bool:
    return outer.start_byte <= node.start_byte and node.end_byte <= outer.end_byte


def last_token(node: Node) -> Node:
    """A block takes in the comments after it, which this leaves out."""
    while children := [child for child in node.children if not child.is_extra]:
        node = children[-1]
    return node
