"""The built-ins that reach variables and attributes by name."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from tfdoctor.static.engine import operators
from tfdoctor.static.engine.calls import Call
from tfdoctor.static.engine.classes import Class, Instance
from tfdoctor.static.engine.containers import Dict
from tfdoctor.static.engine.frames import Frame
from tfdoctor.static.engine.logic import FALSE, TRUE, Guard
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.modules import Module
from tfdoctor.static.engine.values import OWNER, Const, Unknown, Value, foreign, text_of
from tfdoctor.static.library.registry import MODELS, model


class Namespace(Unknown):
    """What `globals()` and `locals()` return."""

    def __init__(self, frame: Frame) -> None:
        super().__init__(plain=False)
        self.frame = frame

    def part(self, name: str = "") -> Unknown:
        part = foreign(name)
        part.known[OWNER] = self
        return part

    def item(self, m: Machine, key: Value) -> Value:
        def read(option: Value) -> Value:
            name = text_of(option)
            if name:
                return self.frame.read(m, name)
            m.escape([self])
            return self.part()

        return m.spread(key, read)

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        if name := text_of(key):
            self.frame.write(m, name, value)
        else:
            m.escape([value])
            self.disturb(m, None)

    def do_update(self, call: Call) -> None:
        call.m.escape(call.values(), call.site)
        self.disturb(call.m, None)

    def held(self) -> Iterable[Value]:
        return [*self.frame.names.values(), *self.frame.globals.names.values()]

    def disturb(self, m: Machine, names: Collection[str] | None) -> Iterable[Value]:
        self.frame.blur(self.frame.names if names is None else names)
        return ()


MODELS["builtins.globals"] = lambda call: Namespace(call.site.frame.globals)
MODELS["builtins.__import__"] = lambda call: foreign()


@model("builtins.locals")
def _locals(call: Call) -> Value:
    return Namespace(call.site.frame)


@model("builtins.exec", "builtins.execfile")
def _exec(call: Call) -> None:
    frame = call.site.frame
    call.m.forget_tracked(call.site)
    call.m.disturb([Namespace(frame), Namespace(frame.globals), *call.args])


@model("builtins.eval")
def _eval(call: Call) -> Value:
    m, namespace = call.m, Namespace(call.site.frame)

    def evaluate(code: Value) -> Value:
        dotted = text_of(code) or ""
        if len(call.args) > 1 or not re.fullmatch(r"[A-Za-z_]\w*(\.\w+)*", dotted):
            m.escape([namespace], call.site)
            return namespace.part()
        first, *names = dotted.split(".")
        value = namespace.item(m, Const(first))
        for name in names:
            value = value.attribute(m, name)
        return value

    return m.spread(call.get(0), evaluate)


def _has(m: Machine, owner: Value, name: str) -> Guard:
    if isinstance(owner, Instance):
        return owner.has(m, name)
    if type(owner) is Const:
        return TRUE if hasattr(owner.value, name) else FALSE
    return owner.test(m, ("hasattr", name)) if isinstance(owner, Unknown) else m.logic.atom()


@model("builtins.hasattr")
def _hasattr(call: Call) -> Value:
    name = text_of(call.get(1))
    if name is None:
        return Unknown()
    return call.m.spread(call.get(0), lambda owner: call.m.boolean(_has(call.m, owner, name)))


@model("builtins.getattr")
def _getattr(call: Call) -> Value:
    m = call.m

    def fetch(owner: Value, key: Value) -> Value:
        name = text_of(key)
        if name is None:
            member = foreign()
            if not isinstance(owner, Module):
                member.known[OWNER] = owner
            return member
        there = _has(m, owner, name) if len(call.args) > 2 else TRUE
        return m.select(there, owner.attribute(m, name), call.get(2))

    return operators.lift(m, [call.get(0), call.get(1)], fetch)


@model("builtins.setattr")
def _setattr(call: Call) -> None:
    m, value = call.m, call.get(2)
    for owner in m.cases(call.get(0)):
        for key in m.cases(call.get(1)):
            if (name := text_of(key)) is not None:
                owner.set_attribute(m, name, value)
                continue
            m.escape([value], call.site)
            if isinstance(owner, (Class, Dict, Module)):
                owner.disturb(m, None)
            else:
                owner.attribute(m, "__dict__").set_item(m, Unknown(), Unknown())


@model("builtins.vars")
def _vars(call: Call) -> Value:
    return call.args[0].attribute(call.m, "__dict__") if call.args else _locals(call)
