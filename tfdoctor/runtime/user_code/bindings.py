"""Traces a value back through the user's source. It looks names up, and runs no code."""

from __future__ import annotations

import ast
import inspect
import sys
from types import FrameType
from typing import Any, Iterator, NamedTuple, Sequence

from tfdoctor.findings import Location
from tfdoctor.runtime.user_code import cells, locations
from tfdoctor.runtime.user_code.stack import Site
from tfdoctor.runtime.user_code.syntax import FUNCTIONS, dotted, enclosing, last_name, tree_of

UNKNOWN = object()


class Binding(NamedTuple):
    """An assignment to a name or an attribute."""

    name: str
    value: ast.expr  # all of the right-hand side, if it is unpacked
    site: Site

    @property
    def callee(self) -> str:
        return callee_of(self.value)

    @property
    def location(self) -> Location | None:
        return locations.locate((self.site,), [self.callee])


def callee_of(node: ast.AST) -> str:
    """The function whose result an expression is, or is an item of."""
    while isinstance(node, ast.Subscript):
        node = node.value
    return last_name(node.func) if isinstance(node, ast.Call) else ""


def is_none(node: ast.AST | None) -> bool:
    return type(node).__name__ in ("Constant", "NameConstant") and vars(node)["value"] is None


def names_in(node: ast.AST) -> list[str]:
    """The whole dotted names that an expression reads."""
    name = dotted(node)
    return [name] if name else [n for part in ast.iter_child_nodes(node) for n in names_in(part)]


def scope_of(site: Site) -> ast.AST:
    functions = (node for node in enclosing(site) if isinstance(node, FUNCTIONS))
    return next(functions, None) or tree_of(site.path)


def own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """In source order, without those of inner functions and classes."""
    for child in ast.iter_child_nodes(scope):
        if not isinstance(child, (*FUNCTIONS, ast.ClassDef)):
            yield child
            yield from own_nodes(child)


def bindings_in(nodes: Iterator[ast.AST], path: str) -> list[Binding]:
    found = [
        Binding(name, value, Site(path, node.lineno))
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        for name, value in _pairs(target, node.value)
    ]
    return sorted(found, key=lambda binding: binding.site.line)


def _pairs(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
    if isinstance(target, (ast.Tuple, ast.List)):
        values = getattr(value, "elts", ())
        if len(values) != len(target.elts):
            values = [value] * len(target.elts)
        for part, given in zip(target.elts, values):
            yield from _pairs(part, given)
    else:
        name = dotted(target)
        if name:
            yield name, value


def bindings_of(name: str, frame: FrameType, site: Site) -> list[Binding]:
    """Those that may give a name its value at a line. An attribute's are sought in its class."""
    owner, _, attribute = name.rpartition(".")
    if not owner:
        for scope in (scope_of(site), tree_of(site.path)):
            found = [each for each in bindings_in(own_nodes(scope), site.path) if each.name == name]
            if found or name in frame.f_code.co_varnames:
                return found
        return []
    in_file = [] if owner == "self" else bindings_in(ast.walk(tree_of(site.path)), site.path)
    found = [each for each in in_file if each.name == name]
    for kind in type(look_up(owner, frame)).__mro__:
        for method in filter(inspect.isfunction, vars(kind).values()):
            path, body = definition(method)
            inside = bindings_in(own_nodes(body), path) if body else []
            found.extend(each for each in inside if each.name == f"self.{attribute}")
    return found


def in_other_cells(name: str, frame: FrameType, site: Site) -> list[Binding]:
    """Those of a notebook's global name, latest cell first."""
    if name in frame.f_code.co_varnames:
        return []
    paths = (path for path in cells.sharing_names_with(site.path) if path != site.path)
    found = (each for path in paths for each in bindings_in(own_nodes(tree_of(path)), path))
    return [each for each in found if each.name == name]


def look_up(name: str, frame: FrameType) -> Any:
    first, *attributes = name.split(".")
    value = frame.f_locals.get(first, frame.f_globals.get(first, UNKNOWN))
    for attribute in attributes:
        value = inspect.getattr_static(value, attribute, UNKNOWN)
    return value


def definition(function: Any) -> tuple[str, ast.FunctionDef | None]:
    code = function.__code__
    found = (
        node
        for node in ast.walk(tree_of(code.co_filename))
        if isinstance(node, ast.FunctionDef)
        and node.name == code.co_name
        and code.co_firstlineno in [part.lineno for part in node.decorator_list] + [node.lineno]
    )
    return code.co_filename, next(found, None)


def function_called(call: ast.Call, path: str, frames: Sequence[FrameType]) -> tuple[str, Any]:
    """The file and the definition of the user's function that a call in `path` names."""
    name = dotted(call.func) or ""
    spaces = [frame.f_globals for frame in frames if frame.f_code.co_filename == path]
    spaces += [
        vars(module)
        for module in list(sys.modules.values())
        if inspect.ismodule(module) and vars(module).get("__file__") == path
    ]
    first, *attributes = name.split(".")
    value = spaces[0].get(first) if spaces else None
    for attribute in attributes:
        value = inspect.getattr_static(value, attribute, None)
    if inspect.isfunction(value):
        return definition(value)
    namesakes = [
        node
        for node in ast.walk(tree_of(path))
        if isinstance(node, ast.FunctionDef) and node.name == last_name(call.func)
    ]
    is_own = first == "self" or not attributes
    return path, namesakes[0] if is_own and len(namesakes) == 1 else None
