"""Entry points: a file as a script, and each of its functions as an unseen caller may call it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from tree_sitter import Node

from tfdoctor.source import syntax
from tfdoctor.source.file import SourceFile
from tfdoctor.source.sketch import NeedsWholeSyntaxError
from tfdoctor.static.engine.calls import Call, Site
from tfdoctor.static.engine.classes import Class, Instance
from tfdoctor.static.engine.effects import declared_names
from tfdoctor.static.engine.frames import Frame
from tfdoctor.static.engine.functions import Function, Generator, Wrapper
from tfdoctor.static.engine.logic import TRUE
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.modules import Imports
from tfdoctor.static.engine.values import NONE, Value, foreign, text_of
from tfdoctor.static.selection.relevance import Heat
from tfdoctor.static.selection.suites import is_a_suite
from tfdoctor.static.subject import Subject

# A lone function yields less than a script, and a test that is faulty fails by itself.
_MAX_WORK_ON_A_FUNCTION = 100_000
_MAX_WORK_ON_A_TEST = 20_000
_DEFINITIONS = (syntax.FunctionDefinition, syntax.ClassDefinition, syntax.Unread)
_ASSIGNED = re.compile(r"\b(\w+)(?=[\w, ]* = )")
_FIELD_WRITE = rb"\.(\w+)(?=[\w.,\s]*[-+*]?=[^=]|\.(?:append|update|extend)|\[)"


class FunctionEntry(NamedTuple):
    name: str
    start: int  # of its `def`, which is the same in a sketch and in the whole syntax
    is_test: bool


class _Hot(NamedTuple):
    definition: syntax.FunctionDefinition
    owner: syntax.ClassDefinition | None


def run_script(m: Machine, source: SourceFile) -> None:
    m.state(Imports).module(source.path).run(m, source, "__main__")


def function_entries(subject: Subject, heat: Heat) -> list[FunctionEntry]:
    """The hot ones, callers first: a function that a caller reaches needs no entry of its own."""
    source, hot = subject.source, None
    if not subject.is_small:
        with suppress(NeedsWholeSyntaxError):
            hot = list(_hot_functions(source.sketch, None, heat))
    if hot is None:
        source.require_valid_syntax()
        hot = list(_hot_functions(source.statements, None, heat))
    return sorted(
        (
            FunctionEntry(each.name, each.at.start_byte, _is_test(source, each.name))
            for each, _ in hot
        ),
        key=lambda entry: not entry.is_test and source.code.count(entry.name.encode()) > 1,
    )


def _is_test(source: SourceFile, name: str) -> bool:
    return name.lstrip("_").startswith("test") and is_a_suite(source)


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
            heat.is_in(_inside(node.code)) or heat.has_trigger(*_decorators(node.code))
        ):
            yield _Hot(node, owner)
        elif type(node) is syntax.ClassDefinition and not owner and heat.is_in(_inside(node.code)):
            yield from _hot_functions(node.code.body.statements, node, heat)


def _function_at(
    statements: list[syntax.Statement], start: int, owner: syntax.ClassDefinition | None = None
) -> _Hot:
    definitions = [each for each in syntax.walk(statements) if isinstance(each, _DEFINITIONS)]
    found = max(
        (each for each in definitions if syntax.start_of(each) <= start), key=syntax.start_of
    )
    definition = found.read() if isinstance(found, syntax.Unread) else found
    if isinstance(definition, syntax.ClassDefinition):
        return _function_at(definition.code.body.statements, start, definition)
    return _Hot(definition, owner)


def _inside(code: syntax.Code) -> Node:
    return code.at.child_by_field_name("body") or code.at


def _decorators(code: syntax.Code) -> tuple[int, int]:
    start, above = code.at.start_byte, code.at.prev_sibling
    while above and above.type in ("decorator", "comment"):
        start, above = above.start_byte, above.prev_sibling
    return start, code.at.start_byte


def run_function(m: Machine, source: SourceFile, entry: FunctionEntry) -> None:
    m.budget.limit = _MAX_WORK_ON_A_TEST if entry.is_test else _MAX_WORK_ON_A_FUNCTION
    frame = m.state(Imports).module(source.path).run(m, source, "imported")
    for rebound in _rebound_globals(source):
        if rebound in frame.names:
            frame.catch_up(m, rebound)  # defaults and class bodies saw its first value
    frame.blur(_rebound_globals(source))
    definition, owner = _function_at(m.statements_of(source), entry.start)
    m.path = m.alive = TRUE
    m.site = site = Site(frame, definition.at)
    unknown_arguments = Call(m, site, (), {}, incomplete=True)
    name = definition.name
    if owner is None:
        function = frame.find(m, name) if definition.decorators else None
        if not isinstance(function, Wrapper):
            function = Function(m, name, definition.code, frame)
        _call_unseen(unknown_arguments, function)
        return
    kind = _class_of(m, frame, owner)
    instance = kind.allocate(unknown_arguments)
    instance.may_be_derived = True
    if name != "__init__":
        _prepare(unknown_arguments, instance, owner)
    # A property runs as it is read.
    _call_unseen(unknown_arguments, kind.find(m, name, instance) or NONE)
    m.escape([instance], site)


@syntax.fact
def _rebound_globals(source: SourceFile) -> list[str]:
    """Those that a function, or the code under the main guard, may have set."""
    code = source.code.decode()
    return declared_names(code) + _ASSIGNED.findall(code.partition("\nif __name__")[2])


def run_inner_functions(m: Machine, source: SourceFile, heat: Heat) -> None:
    """Callbacks that were handed to unseen code, which may call them at any time."""
    for code, function in list(m.inner_functions.items()):
        if code not in m.reached and isinstance(function, Function):
            scope = function.scope
            if scope.source is source and heat.has_trigger(*_inside(code).byte_range):
                m.path, m.alive = scope.exists, TRUE
                _call_unseen(Call(m, Site(scope, code.at), (), {}, incomplete=True), function)


def _call_unseen(call: Call, function: Value) -> None:
    m = call.m
    m.forget_tracked(call.site)
    with m.installed(caller=foreign()):
        result = function.call(call)
        if isinstance(result, Generator):
            result.drive(m, lambda value: m.escape([value], call.site))
    m.escape([result], call.site)


def _class_of(m: Machine, frame: Frame, definition: syntax.ClassDefinition) -> Class:
    named = frame.find(m, definition.name)
    is_it = isinstance(named, Class) and named.code is definition.code
    return named if is_it and isinstance(named, Class) else Class(m, definition, frame)


def _prepare(call: Call, instance: Instance, definition: syntax.ClassDefinition) -> None:
    """Construct it, then forget what any other method may have changed since."""
    m = call.m
    with m.installed(caller=foreign()):
        instance.construct(call)
        if set_up := instance.kind.find(m, "setUp", instance):
            set_up.call(call.passing())
    m.path = m.alive = TRUE
    changed = _changed_fields(call.site.frame.source, definition)
    for key, value in instance.fields.entries.items():
        if value == NONE or text_of(key) in changed:
            instance.fields.entries[key] = foreign(text_of(key) or "")


def _changed_fields(source: SourceFile, of_class: syntax.ClassDefinition) -> set[str]:
    facts = of_class.code.facts
    if _changed_fields not in facts:
        methods = [
            source.code[slice(*(each.span if type(each) is syntax.Unread else each.at.byte_range))]
            for each in of_class.code.body.statements
            if isinstance(each, _DEFINITIONS) and each.name not in ("__init__", "setUp")
        ]
        facts[_changed_fields] = {
            field.decode() for text in methods for field in _written_fields(text)
        }
    changed: set[str] = facts[_changed_fields]
    return changed


def _written_fields(method: bytes) -> list[bytes]:
    receiver = re.search(rb"def \w+ *\(\s*(\w+)", method)  # what it calls `self`
    return re.findall(receiver[1] + _FIELD_WRITE, method) if receiver else []
