"""Adds an import where a person would: beside its kin, and ahead of the code that needs it."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from tfdoctor.fixes.pages import DeclinedError, Page, Span, Splice
from tfdoctor.fixes.statements import Statement
from tfdoctor.source import lowering, syntax
from tfdoctor.source.nodes import IMPORTS, parts
from tfdoctor.source.parsing import parse


class _Binding(NamedTuple):
    name: str
    meaning: str  # the dotted name of what is bound
    loaded: str

    @property
    def package(self) -> str:
        return self.loaded.partition(".")[0]


def add_import(pages: Iterable[Page], code: str, uses: list[Span]) -> list[Splice]:
    pages = [page for page in pages if not page.root.has_error]
    wanted = list(_bindings(lowering.block(parse(code.encode()))))
    taken = [each for page in pages for each in _bindings(lowering.block(page.root))]
    for new in wanted:
        if any(old.name == new.name and old.meaning != new.meaning for old in taken):
            raise DeclinedError(f"the name `{new.name}` is taken by another import")
    ahead = list(_statements_ahead(pages, uses))
    imports = [(page, node, found) for page, node in ahead if (found := _imported_by(node))]
    if set(wanted) <= {each for _, _, found in imports for each in found}:
        return []
    if not imports:
        page = next(page for page in pages if parts(page.root))
        first = next((n for n in parts(page.root) if not page.is_magic(page.start(n))), None)
        return [Statement(page, first or parts(page.root)[-1]).add(code, after=first is None)]
    new = wanted[0]
    is_standard = new.package in sys.stdlib_module_names
    kin = [
        (page, node, found)
        for page, node, found in imports
        if found[0].package == new.package or (is_standard and _is_standard(found[0]))
    ]
    if is_standard:
        earlier = [each for each in _first_run(kin) if _order(each[1]) < _order_of(code)]
        page, node, _ = earlier[-1] if earlier else (kin or imports)[0]
        return [Statement(page, node).add(code, after=bool(earlier))]
    page, node, _ = kin[0] if kin else _first_run(imports)[-1]
    return [Statement(page, node).add(code, after=True)]


_Found = tuple[Page, Node, list[_Binding]]


def _first_run(imports: list[_Found]) -> list[_Found]:
    """Up to the first statement of another kind."""
    for count, (page, node, _) in enumerate(imports[1:], 1):
        siblings = parts(page.root)
        if page is not imports[0][0] or not _imported_by(siblings[siblings.index(node) - 1]):
            return imports[:count]
    return imports


def _statements_ahead(pages: list[Page], uses: list[Span]) -> Iterator[tuple[Page, Node]]:
    for page in pages:
        limit = min((use.start for use in uses if use.page is page), default=None)
        for node in parts(page.root):
            if not page.is_magic(page.start(node)) and (limit is None or page.end(node) <= limit):
                yield page, node
        if limit is not None:
            return


def _imported_by(node: Node) -> list[_Binding]:
    if node.type not in IMPORTS:
        return []
    return list(_bindings(lowering.block(parse(node.text or b""))))


def _bindings(statements: list[syntax.Statement]) -> Iterator[_Binding]:
    for node in syntax.walk(statements):
        if type(node) is syntax.Import:
            loaded = f"{node.module}.{node.member}" if node.member else node.module
            if name := node.alias or node.member:
                yield _Binding(name, loaded, loaded)
            else:
                package = loaded.partition(".")[0]
                yield _Binding(package, package, loaded)


def _is_standard(binding: _Binding) -> bool:
    return binding.package in sys.stdlib_module_names


def _order(node: Node) -> tuple[bool, str]:
    return _order_of(lowering.text(node))


def _order_of(code: str) -> tuple[bool, str]:
    """As isort has it: `import` before `from`, then by name."""
    return code.startswith("from"), code.lower()
