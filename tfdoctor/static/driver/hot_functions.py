"""Finds the functions and methods of a file that are entry points."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from tree_sitter import Node

from tfdoctor.source import syntax
from tfdoctor.source.file import SourceFile
from tfdoctor.source.sketch import NeedsWholeSyntaxError
from tfdoctor.static.selection.relevance import Heat
from tfdoctor.static.selection.suites import is_a_suite
from tfdoctor.static.subject import Subject

DEFINITIONS = (syntax.FunctionDefinition, syntax.ClassDefinition, syntax.Unread)


class FunctionEntry(NamedTuple):
    name: str
    start: int  # of its `def`, which is the same in a sketch and in the whole syntax
    is_test: bool


class _Hot(NamedTuple):
    definition: syntax.FunctionDefinition
    owner: syntax.ClassDefinition | None


def function_entries(subject: Subject, heat: Heat) -> list[FunctionEntry]:
    """The hot ones, callers first: a function that a caller reaches needs no entry of its own."""
    source, hot = subject.source, None
    if not subject.is_small:
        with suppress(NeedsWholeSyntaxError):
            hot = list(_hot_functions(source.sketch, None, heat))
    if hot is None:
        source.require_valid_syntax()
        hot = list(_hot_functions(source.statements, None, heat))
    entries = (_entry(source, definition) for definition, _ in hot)
    return sorted(entries, key=lambda each: not each.is_test and _is_called(source, each.name))


def _entry(source: SourceFile, function: syntax.FunctionDefinition) -> FunctionEntry:
    is_test = function.name.lstrip("_").startswith("test") and is_a_suite(source)
    return FunctionEntry(function.name, function.at.start_byte, is_test)


def _is_called(source: SourceFile, name: str) -> bool:
    return source.code.count(name.encode()) > 1


def _hot_functions(
    statements: list[syntax.Statement], owner: syntax.ClassDefinition | None, heat: Heat
) -> Iterator[_Hot]:
    for node in syntax.walk(statements):
        if type(node) is syntax.Unread and heat.is_between(*node.span):
            node = node.read()
            if type(node) is syntax.ClassDefinition and not owner:
                yield from _hot_functions(node.code.body.statements, node, heat)
                continue
        if type(node) is syntax.FunctionDefinition and (
            heat.is_in(body_of(node.code)) or heat.has_trigger(*_decorators(node.code))
        ):
            yield _Hot(node, owner)
        elif type(node) is syntax.ClassDefinition and not owner and heat.is_in(body_of(node.code)):
            yield from _hot_functions(node.code.body.statements, node, heat)


def function_at(
    statements: list[syntax.Statement], start: int, owner: syntax.ClassDefinition | None = None
) -> _Hot | None:
    definitions = (each for each in syntax.walk(statements) if isinstance(each, DEFINITIONS))
    before = [each for each in definitions if syntax.start_of(each) <= start]
    found = max(before, key=syntax.start_of, default=None)
    definition = found.read() if isinstance(found, syntax.Unread) else found
    if isinstance(definition, syntax.ClassDefinition):
        return function_at(definition.code.body.statements, start, definition)
    return _Hot(definition, owner) if definition and definition.at.start_byte == start else None


def body_of(code: syntax.Code) -> Node:
    return code.at.child_by_field_name("body") or code.at


def _decorators(code: syntax.Code) -> tuple[int, int]:
    start, above = code.at.start_byte, code.at.prev_sibling
    while above and above.type in ("decorator", "comment"):
        start, above = above.start_byte, above.prev_sibling
    return start, code.at.start_byte
