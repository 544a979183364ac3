"""The one parser, which reads Python 2 and 3 alike."""

from __future__ import annotations

import tree_sitter_python
from tree_sitter import Language, Node, Parser

_PARSER = Parser(Language(tree_sitter_python.language()))


def parse(code: bytes) -> Node:
    return _PARSER.parse(code).root_node


def first_error(root: Node) -> Node | None:
    if not root.has_error:
        return None
    node = root
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return node
