"""Entry points: a file as a script, and each of its functions as an unseen caller may call it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from tfdoctor.source import syntax
from tfdoctor.source.file import SourceFile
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
_DEFINITIONS = {"function_definition", "class_definition", "decorated_definition"}
_INERT = _DEFINITIONS | {"comment", "import_statement", "import_from_statement"}
_TOP_LEVEL_CALL = re.compile(rb"\n(?:if|for|while|with|try|(?!def |class |from )[\w\[(].*[(\\])")
_RUNS_TESTS = re.compile(rb"^(?:[^\n]*__main__[^\n]*\n)\s*[\w.]*test\.main\(\)$")
_ASSIGNED = re.compile(r"\b(\w+)(?=[\w, ]* = )")
_FIELD_WRITE = rb"\.(\w+)(?=[\w.,\s]*[-+*]?=[^=]|\.(?:append|update|extend)|\[)"


class FunctionEntry(NamedTuple):
    definition: syntax.FunctionDefinition
    owner: syntax.ClassDefinition | None

    @property
    def is_test(self) -> bool:
        return self.definition.name.lstrip("_").startswith("test")


def script_of(source: SourceFile) -> list[Node]:
    """The statements of the top level that call something."""
    if not _TOP_LEVEL_CALL.search(b"\n" + source.code):
        return []
    return [
        node
        for node in source.root.named_children
        if node.type not in _INERT
        and b"(" in (text := node.text or b"")
        and not _RUNS_TESTS.search(text)
    ]


def may_reach(script: list[Node], heat: Heat) -> bool:
    return any(
        heat.is_in(node) or (b"main" in heat.names and b"run" in (node.text or b""))
        for node in script
    )


def steers_imports(source: SourceFile) -> bool:
    """Whether what a script imports can't be told without interpreting it."""
    return any(word in source.code for word in (b"sys.path", b"import_module", b"_init_paths"))


def run_script(m: Machine, source: SourceFile) -> None:
    m.state(Imports).module(source.path).run(m, source, "__main__")


def function_entries(source: SourceFile, heat: Heat) -> list[FunctionEntry]:
    """The hot ones, callers first: a function that a caller reaches needs no entry of its own."""
    entries = list(_hot_functions(source.statements, None, heat))
    return sorted(
        entries,
        key=lambda entry: (
            not entry.is_test and source.code.count(entry.definition.name.encode()) > 1
        ),
    )


def _hot_functions(
    statements: list[syntax.Statement], owner: syntax.ClassDefinition | None, heat: Heat
) -> Iterator[FunctionEntry]:
    for node in syntax.walk(statements):
        if type(node) is syntax.FunctionDefinition and (
            heat.is_in(_inside(node.code)) or heat.has_trigger(*_decorators(node.code))
        ):
            yield FunctionEntry(node, owner)
        elif type(node) is syntax.ClassDefinition and not owner and heat.is_in(_inside(node.code)):
            yield from _hot_functions(node.code.body.statements, node, heat)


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
    m.path = m.alive = TRUE
    m.site = site = Site(frame, entry.definition.at)
    unknown_arguments = Call(m, site, (), {}, incomplete=True)
    name = entry.definition.name
    if entry.owner is None:
        function = frame.find(m, name) if entry.definition.decorators else None
        if not isinstance(function, Wrapper):
            function = Function(m, name, entry.definition.code, frame)
        _call_unseen(unknown_arguments, function)
        return
    kind = _class_of(m, frame, entry.owner)
    instance = kind.allocate(unknown_arguments)
    instance.may_be_derived = True
    if name != "__init__":
        _prepare(unknown_arguments, instance, entry.owner)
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
    changed = _changed_fields(definition.code)
    for key, value in instance.fields.entries.items():
        if value == NONE or text_of(key) in changed:
            instance.fields.entries[key] = foreign(text_of(key) or "")


@syntax.fact
def _changed_fields(of_class: syntax.Code) -> set[str]:
    return {
        field.decode()
        for method in of_class.body.statements
        if type(method) is syntax.FunctionDefinition and method.name not in ("__init__", "setUp")
        for field in re.findall(
            _receiver(method.code) + _FIELD_WRITE, _inside(method.code).text or b""
        )
    }


def _receiver(method: syntax.Code) -> bytes:
    """What it calls `self`."""
    parameters = method.at.child_by_field_name("parameters")
    first = re.match(rb"\(\s*(\w+)", (parameters and parameters.text) or b"")
    return first[1] if first else b"self"
