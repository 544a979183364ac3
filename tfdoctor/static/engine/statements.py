"""Runs statements."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from tfdoctor.source import syntax as s
from tfdoctor.static.engine.calls import Call, Site
from tfdoctor.static.engine.classes import Class, Descriptor, Instance
from tfdoctor.static.engine.containers import Dict, Seq
from tfdoctor.static.engine.exceptions import execute_raise, execute_try
from tfdoctor.static.engine.expressions import assign, evaluate
from tfdoctor.static.engine.frames import Frame
from tfdoctor.static.engine.functions import Function, Partial
from tfdoctor.static.engine.logic import FALSE, Doubt, Guard
from tfdoctor.static.engine.loops import execute_for, execute_while
from tfdoctor.static.engine.modules import execute_import
from tfdoctor.static.engine.operators import binary
from tfdoctor.static.engine.values import Choice, Const, Deferred, Native, Unknown, Value

if TYPE_CHECKING:
    from tfdoctor.static.engine.machine import Machine

_CALLABLE = (Function, Class, Instance, Descriptor, Partial, Native)


def execute(m: Machine, frame: Frame, statements: list[s.Statement]) -> None:
    m.spend(len(statements))
    for statement in statements:
        if m.path == FALSE:
            return
        m.site = Site(frame, statement.at)
        _EXECUTORS[type(statement)](m, frame, statement)


def _aside(m: Machine, frame: Frame, node: s.Aside) -> None:
    if not m.is_hurried:
        execute(m, frame, node.code.body.statements)


def _assign(m: Machine, frame: Frame, node: s.Assign) -> None:
    value = evaluate(m, frame, node.value)
    for target in node.targets if m.path != FALSE else ():
        counts = type(node.value) is s.Binary and node.value.left == target
        assign(m, frame, target, _counted(m, frame, target, value) if counts else value)


def _update(m: Machine, frame: Frame, node: s.Update) -> None:
    old, change = evaluate(m, frame, node.target), evaluate(m, frame, node.value)
    if node.operator == "+" and all(
        isinstance(v, Seq) and v.kind is list for _, v in m.options(old)
    ):
        for each in m.cases(old):
            each.attribute(m, "extend").call(m.passing(change))
        return
    new = binary(m, node.operator, old, change)
    assign(m, frame, node.target, _counted(m, frame, node.target, new))


def _counted(m: Machine, frame: Frame, target: s.Expression, new: Value) -> Value:
    """A counter that outlives the call may count the passes of a caller's loop."""
    outlives_call = type(target) is not s.Name or target.id in frame.declared
    return Unknown() if type(new) is Const and outlives_call and m.repeats_since(0) else new


def _delete(m: Machine, frame: Frame, node: s.Delete) -> None:
    for target in node.targets:
        if type(target) is s.Subscript:
            for owner in m.cases(evaluate(m, frame, target.owner)):
                if isinstance(owner, Dict):
                    owner.remove(m, evaluate(m, frame, target.key))
                elif isinstance(owner, Seq):
                    owner.forget(m)
        elif type(target) is s.Attribute:
            for owner in m.cases(evaluate(m, frame, target.owner)):
                if isinstance(owner, Instance):
                    owner.fields.remove(m, Const(target.name))


def _return(m: Machine, frame: Frame, node: s.Return) -> None:
    value = evaluate(m, frame, node.value)
    if m.path != FALSE:
        frame.result = m.select(m.path, value, frame.result) if frame.result else value
        frame.returned = m.logic.either(frame.returned, m.path)
        _leave(m, frame, frame.loops_outside)


def _assert(m: Machine, frame: Frame, node: s.Assert) -> None:
    """Only what it says about options is kept. The rest would cost more than it tells."""
    holds = m.decide(evaluate(m, frame, node.test))
    if holds == FALSE and type(node.test) is s.Constant:
        m.abandon()
    elif m.logic.assuming(holds, [Doubt.SETTING], True) != holds:
        m.rule_out(m.logic.both(m.path, -holds))


def _jump(m: Machine, frame: Frame, node: s.Jump) -> None:
    if not frame.loops:
        return
    loop = frame.loops[-1]
    if node.breaks:
        loop.broke = m.logic.either(loop.broke, m.path)
    _leave(m, frame, loop.depth if node.breaks else len(m.loops))


def _leave(m: Machine, frame: Frame, loop_depth: int) -> None:
    m.bound_loops(loop_depth)
    frame.left = m.logic.either(frame.left, m.path)
    m.path = FALSE


def _if(m: Machine, frame: Frame, node: s.If) -> None:
    entry = remaining = m.path
    reachable = False
    for test, body in node.branches:
        m.path = remaining
        holds = m.decide(evaluate(m, frame, test))
        remaining = m.logic.both(m.path, -holds)
        m.path = m.logic.both(m.path, holds)
        if m.path != FALSE:
            execute(m, frame, body)
            reachable = reachable or m.path != FALSE
        if remaining == FALSE:
            break
    frame.resume(m, entry, reachable or remaining != FALSE)


def _with(m: Machine, frame: Frame, node: s.With) -> None:
    entry = m.path
    endings: list[bool] = []

    def body(value: Value) -> None:
        site = m.site
        if node.target is not None:
            assign(m, frame, node.target, value)
        execute(m, frame, node.body)
        endings.append(m.path != FALSE)
        m.site = site

    manager = evaluate(m, frame, node.manager)
    if m.path != FALSE:
        manager.enter(m, body)
        frame.resume(m, entry, any(endings) or m.path != FALSE)


def _undecorated(m: Machine, frame: Frame, node: s.Definition) -> Value:
    if type(node) is s.ClassDefinition:
        return Class(m, node, frame)
    function = Function(m, node.name, node.code, frame)
    function.owner = frame.receiver if frame.is_class else None
    return function


def _define_unread(m: Machine, frame: Frame, node: s.Unread) -> None:
    if frame.source.code.startswith(b"@", node.span[0]) and frame.is_script:
        _define(m, frame, node.read())
    else:
        frame.write(m, node.name, Deferred(partial(_read_later, m, m.path, frame, node)))


def _read_later(m: Machine, path: Guard, frame: Frame, node: s.Unread) -> Value:
    with m.back_when(path):
        return _decorated(m, frame, node.read(), _undecorated(m, frame, node.read()))


def _define(m: Machine, frame: Frame, node: s.Definition) -> None:
    defined = _undecorated(m, frame, node)
    if not node.decorators:
        frame.write(m, node.name, defined)
    elif _is_urgent(m, frame, node):
        frame.write(m, node.name, _decorated(m, frame, node, defined))
    else:
        m.has_put_off_decorators |= not frame.is_class
        frame.write(
            m, node.name, Deferred(partial(_decorated_later, m, m.path, frame, node, defined))
        )


def _decorated(m: Machine, frame: Frame, node: s.Definition, value: Value) -> Value:
    for expression in reversed(node.decorators):
        decorator = evaluate(m, frame, expression)
        result = decorator.call(Call(m, Site(frame, node.at), [value], {}))
        # A decorator that can't be followed is taken to leave the body as it is.
        if isinstance(result, _CALLABLE):
            value = result
        elif isinstance(value, Function) and not getattr(
            decorator, "plain", type(decorator) is not Choice
        ):
            value.gets_arguments_unseen = True
    return value


def _decorated_later(
    m: Machine, path: Guard, frame: Frame, node: s.Definition, value: Value
) -> Value:
    with m.back_when(path):
        return _decorated(m, frame, node, value)


def _is_urgent(m: Machine, frame: Frame, node: s.Definition) -> bool:
    if frame.is_class:
        return node.name in frame.names  # as in `@size.setter`
    return m.applies_all_decorators or any(
        _may_register(frame, decorator) for decorator in node.decorators
    )


def _may_register(frame: Frame, decorator: s.Expression) -> bool:
    """A decorator may register the function. In a library, imported ones can wait."""
    if frame.is_script:
        return True
    while isinstance(decorator, (s.Call, s.Attribute)):
        decorator = decorator.function if isinstance(decorator, s.Call) else decorator.owner
    return type(decorator) is s.Name and type(frame.names.get(decorator.id)) is not Deferred


def _declare(m: Machine, frame: Frame, node: s.Declare) -> None:
    for name in node.names:
        owner = frame.globals if node.is_global else frame.parent
        while owner and owner.parent and name not in owner.names:
            owner = owner.parent
        frame.declared[name] = owner or frame


_EXECUTORS: dict[type, Callable[[Machine, Frame, Any], object]] = {
    s.Evaluate: lambda m, frame, node: evaluate(m, frame, node.value),
    s.Aside: _aside,
    s.Assign: _assign,
    s.Update: _update,
    s.Delete: _delete,
    s.Return: _return,
    s.Raise: execute_raise,
    s.Assert: _assert,
    s.Jump: _jump,
    s.If: _if,
    s.For: execute_for,
    s.While: execute_while,
    s.Try: execute_try,
    s.With: _with,
    s.FunctionDefinition: _define,
    s.ClassDefinition: _define,
    s.Unread: _define_unread,
    s.Import: execute_import,
    s.Declare: _declare,
}
