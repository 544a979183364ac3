"""The one parser, which reads Python 2 and 3 alike."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec

from tree_sitter import Language, Node, Parser, Range, Tree

from tfdoctor.source.time_limit import stopping_by_itself


def _grammar() -> Language:
    """Loads the binding alone. Its package's own imports would take a sixth of a short check."""
    package = find_spec("tree_sitter_python")
    assert package
    binding = PathFinder.find_spec(f"{package.name}._binding", package.submodule_search_locations)
    assert binding
    return Language(module_from_spec(binding).language())


_PARSER = Parser(_grammar())
_PARSER_OF_PARTS = Parser(_PARSER.language)
# A form feed takes up a column, but indentation is counted from after it.
RESET_INDENT = "\f"
_MIXED_INDENT = re.compile(rb"^\t* +\t[ \t]*", re.MULTILINE)
_TAB_STOP = 8
_LONG = 32 << 10  # bytes
_PIECE = 4 << 10
_MANY = 500
_SLOW = 0.5  # seconds
_COMMENT_LINES = rb"(?:\n[ \t]*(?:#.*|(?=\n)))+"


def parse(code: bytes) -> Node:
    if b" \t" in code:
        code = _MIXED_INDENT.sub(_tabs_first, code)
    root = _PARSER.parse(code).root_node if len(code) < _LONG else _parse_long(code)
    return _parse_around_gaps(code) or root if root.has_error else root


def parse_parts(code: bytes, spans: list[tuple[int, int]]) -> Node | None:
    """Whole lines, as though the rest weren't there. None unless that is quick and plain to do.

    Its nodes have their true offsets, but not their true rows.
    """
    text = b"".join(code[start:end] for start, end in spans)
    if len(text) > _LONG or b" \t" in text:
        return None
    ranges, row = [], 0
    for start, end in spans or [(0, 0)]:
        first, row = row, row + code.count(b"\n", start, end)
        ranges.append(Range((first, 0), (row, 0), start, end))
    _PARSER_OF_PARTS.included_ranges = ranges
    root = _PARSER_OF_PARTS.parse(code).root_node
    return None if root.has_error else root


def _parse_around_gaps(code: bytes) -> Node | None:
    from tfdoctor.source.continuations import readable_ranges

    ranges = readable_ranges(code)
    if len(ranges) == 1:
        return None
    parser = Parser(_PARSER.language, included_ranges=ranges)
    if _in_pieces(parser, lambda: code).root_node.has_error:
        return None
    return parser.parse(code).root_node


def _parse_long(code: bytes) -> Node:
    shown = re.sub(_COMMENT_LINES, _blanked_if_many, code) if code.count(b"#") > _MANY else code
    began = time.process_time()
    tree = _in_pieces(_PARSER, lambda: shown)
    shown = code  # the nodes ask the same function for their text
    if tree.root_node.has_error or time.process_time() - began > _SLOW:
        return tree.root_node
    # Text comes quicker from bytes. Most of the tree is reused, but this parse can't be stopped.
    return _PARSER.parse(code, tree).root_node


def _in_pieces(parser: Parser, text: Callable[[], bytes]) -> Tree:
    """Between the pieces, the limit on time can stop a slow parse."""
    with stopping_by_itself() as is_up:
        return parser.parse(lambda offset, _: b"" if is_up() else text()[offset : offset + _PIECE])


def _blanked_if_many(lines: re.Match[bytes]) -> bytes:
    """At each comment, the grammar scans past all those that follow it."""
    if lines[0].count(b"\n") < _MANY:
        return lines[0]
    return re.sub(rb"""(?m)^(?!.*(?:\"\"\"|''')).+""", lambda line: b" " * len(line[0]), lines[0])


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
