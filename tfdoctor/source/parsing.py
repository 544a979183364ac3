"""The one parser, which reads Python 2 and 3 alike."""

from __future__ import annotations

import re
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec

from tree_sitter import Language, Node, Parser


def _grammar() -> Language:
    """Loads the binding alone. Its package's own imports would take a sixth of a short check."""
    package = find_spec("tree_sitter_python")
    assert package
    binding = PathFinder.find_spec(f"{package.name}._binding", package.submodule_search_locations)
    assert binding
    return Language(module_from_spec(binding).language())


_PARSER = Parser(_grammar())
# A form feed takes up a column, but indentation is counted from after it.
RESET_INDENT = "\f"
_MIXED_INDENT = re.compile(rb"^\t* +\t[ \t]*", re.MULTILINE)
_TAB_STOP = 8


def parse(code: bytes) -> Node:
    if b" \t" in code:
        code = _MIXED_INDENT.sub(_tabs_first, code)
    return _PARSER.parse(code).root_node


def _tabs_first(indent: re.Match[bytes]) -> bytes:
    """Python takes a tab to the next stop, where the grammar adds eight. Offsets don't move."""
    tabs, spaces = divmod(len(indent[0].expandtabs(_TAB_STOP)), _TAB_STOP)
    return (b"\t" * tabs + b" " * spaces).rjust(len(indent[0]), RESET_INDENT.encode())


def first_error(root: Node) -> Node | None:
    if not root.has_error:
        return None
    node = root
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return node
