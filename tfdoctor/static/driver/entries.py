"""Entry points: a file as a script, and each of its functions as an unseen caller may call it."""

from __future__ import annotations

import re

from tfdoctor.source import syntax
from tfdoctor.source.file import SourceFile
from tfdoctor.static.driver.hot_functions import DEFINITIONS, FunctionEntry, body_of, function_at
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

# A lone function yields less than a script, and a test that is faulty fails by itself.
_MAX_WORK_ON_A_FUNCTION = 100_000
_MAX_WORK_ON_A_TEST = 20_000
_ASSIGNED = re.compile(r"\b(\w+)(?=[\w, ]* = )")
_FIELD_WRITE = rb"\.(\w+)(?=[\w.,\s]*[-+*]?=[^=]|\.(?:append|update|extend)|\[)"


def run_script(m: Machine, source: SourceFile) -> None:
    m.state(Imports).module(source.path).run(m, source, "__main__")


def run_function(m: Machine, source: SourceFile, entry: FunctionEntry) -> None:
    m.budget.limit = _MAX_WORK_ON_A_TEST if entry.is_test else _MAX_WORK_ON_A_FUNCTION
    frame = m.state(Imports).module(source.path).run(m, source, "imported")
    for rebound in _rebound_globals(source):
        if rebound in frame.names:
            frame.catch_up(m, rebound)  # defaults and class bodies saw its first value
    frame.blur(_rebound_globals(source))
    if not (found := function_at(m.statements_of(source), entry.start)):
        return  # only a sketch took it for a function
    definition, owner = found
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
            if scope.source is source and heat.has_trigger(*body_of(code).byte_range):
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
            if isinstance(each, DEFINITIONS) and each.name not in ("__init__", "setUp")
        ]
        facts[_changed_fields] = {
            field.decode() for text in methods for field in _written_fields(text)
        }
    changed: set[str] = facts[_changed_fields]
    return changed


def _written_fields(method: bytes) -> list[bytes]:
    receiver = re.search(rb"def \w+ *\(\s*(\w+)", method)  # what it calls `self`
    return re.findall(receiver[1] + _FIELD_WRITE, method) if receiver else []
