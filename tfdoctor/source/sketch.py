"""A file's statements, with each function, class and method left unparsed until it is needed.

The parts are told by their indentation alone, and each gets a syntax tree of its own. So a sketch
serves to look for faults, but not to repair them.
"""

from __future__ import annotations

import re
from collections import Counter
from functools import partial

from tree_sitter import Node

from tfdoctor.source import lowering
from tfdoctor.source import syntax as s
from tfdoctor.source.outline import Outline, Span
from tfdoctor.source.parsing import parse_parts

_KEYWORD = re.compile(rb"^[ \t]*(?:class|def|async) ", re.MULTILINE)
_INDENT = re.compile(rb"\n([ \t]+)(?:@|def )")


class NeedsWholeSyntaxError(Exception):
    """A part doesn't parse by itself, or a repair is wanted."""


def sketch(code: bytes, outline: Outline) -> list[s.Statement]:
    return _block(code, outline, outline.statements)


def _block(code: bytes, outline: Outline, parts: list[tuple[bytes, Span]]) -> list[s.Statement]:
    counts = Counter(name for name, _ in parts)
    # One that is defined twice, as a property with a setter is, depends on the order.
    once = {name for name, count in counts.items() if name and count == 1}
    root = _parsed(code, [span for name, span in parts if name not in once])
    parse = partial(_definition, code, outline)
    unread = [s.Unread(root, name.decode(), span, parse) for name, span in parts if name in once]
    return sorted([*lowering.block(root), *unread], key=s.start_of)


def _definition(code: bytes, outline: Outline, span: Span) -> s.Definition:
    start, end = span
    methods = _INDENT.finditer(code, start, end) if _is_class(code, span) else ()
    first_method = next((each for each in methods if not outline.is_prose(each.end())), None)
    head = (start, first_method.start() + 1) if first_method else span
    found = lowering.block(_parsed(code, [head]))
    if len(found) != 1 or not isinstance(found[0], s.Definition):
        raise NeedsWholeSyntaxError
    if first_method:
        members = outline.statements_in((head[1], end), first_method[1])
        found[0].code.body.statements.extend(_block(code, outline, members))
    return found[0]


def _is_class(code: bytes, span: Span) -> bool:
    """At the top level. One within another is parsed whole."""
    keyword = _KEYWORD.search(code, *span)
    return bool(keyword and keyword[0] == b"class ")


def _parsed(code: bytes, spans: list[Span]) -> Node:
    root = parse_parts(code, spans)
    if root is None:
        raise NeedsWholeSyntaxError
    return root
