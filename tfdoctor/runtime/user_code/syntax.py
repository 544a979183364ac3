"""Reads and parses the user's files, and finds the nodes around a line."""

from __future__ import annotations

import ast
import functools
import itertools
import linecache
import os
import warnings
from typing import Collection, Iterator

from tfdoctor.runtime.user_code.stack import START_FOLDER, Site

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
FUNCTIONS = (*DEFINITIONS, ast.Lambda)
LOOPS = (ast.For, ast.While)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def lines_of(path: str) -> list[str]:
    return linecache.getlines(os.path.join(START_FOLDER, path)) or linecache.getlines(path)


@functools.lru_cache(maxsize=16)
def _parse(source: str) -> ast.AST:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python gave them once already
            return ast.parse(source)
    except (SyntaxError, ValueError):  # a notebook's magics, or a file edited since
        return ast.parse("")


def text_of(path: str) -> str:
    return "".join(lines_of(path))


def tree_of(path: str) -> ast.AST:
    return _parse(text_of(path))


def spans(node: ast.AST, line: int) -> bool:
    first = getattr(node, "lineno", None)
    if first is None or line < first:
        return False
    # Python 3.7 records no ends.
    last = getattr(node, "end_lineno", None) or max(getattr(n, "lineno", 0) for n in ast.walk(node))
    return line <= last


def enclosing(site: Site) -> list[ast.AST]:
    """The nodes that span a line, innermost first."""

    def under(parent: ast.AST) -> Iterator[ast.AST]:
        for child in ast.iter_child_nodes(parent):
            is_around = spans(child, site.line)
            if is_around or not hasattr(child, "lineno"):
                yield from under(child)
            if is_around:
                yield child

    return list(under(tree_of(site.path)))


def enclosing_in_function(site: Site) -> Iterator[ast.AST]:
    """Those inside the innermost function. What is around a definition isn't around its calls."""
    return itertools.takewhile(lambda node: not isinstance(node, FUNCTIONS), enclosing(site))


def call_at(site: Site, callees: Collection[str]) -> ast.Call | None:
    calls = [node for node in enclosing(site) if isinstance(node, ast.Call)]
    named = [call for call in calls if last_name(call.func) in callees]
    candidates = named or calls
    return candidates[0] if len(candidates) == 1 else None


def last_name(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def dotted(node: ast.AST | None) -> str | None:
    if isinstance(node, ast.Attribute):
        owner = dotted(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None
