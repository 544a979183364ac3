"""The user's functions, methods and generators."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from tfdoctor.source import syntax
from tfdoctor.static.engine.budget import FruitlessCallError
from tfdoctor.static.engine.calls import Call, Site
from tfdoctor.static.engine.containers import Dict, Seq
from tfdoctor.static.engine.effects import effects_of, words_of
from tfdoctor.static.engine.frames import Frame
from tfdoctor.static.engine.logic import FALSE, Doubt
from tfdoctor.static.engine.values import (
    NONE,
    Block,
    Const,
    Native,
    Unknown,
    Value,
    foreign,
    implicit_none,
)

if TYPE_CHECKING:
    from tfdoctor.static.engine.machine import Machine

MAX_CALL_DEPTH = 40
_LONGEST_ABSTRACT = 150  # syntax nodes


class Function(Value):
    owner: Value | None = None  # the class that defines it
    gets_arguments_unseen = False  # from a decorator that can't be followed

    def __init__(self, m: Machine, name: str, code: syntax.Code, scope: Frame) -> None:
        self.name = name
        self.code = code
        self.scope = scope
        self.attributes: dict[str, Value] = {}
        self.defaults: dict[str, Value] = {}
        if scope.function is not None:
            m.inner_functions[code] = self
        if scope.function is not None or m.loops:  # there the names soon change
            self.settle(m)
        else:
            scope.globals.postponed.append(self)

    def settle(self, m: Machine) -> None:
        written = self.code.at.child_by_field_name("parameters")
        if written and b"=" in (written.text or b""):  # otherwise its body needn't be lowered
            for parameter in self.code.body.parameters:
                self._default(m, parameter)

    def _default(self, m: Machine, parameter: syntax.Parameter) -> Value | None:
        if parameter.default is not None and parameter.name not in self.defaults:
            with m.back_when(self.scope.exists if self.scope.function is None else m.path):
                self.defaults[parameter.name] = m.evaluate(self.scope, parameter.default)
        return self.defaults.get(parameter.name)

    @property
    def is_abstract(self) -> bool:
        is_short = self.code.at.descendant_count < _LONGEST_ABSTRACT  # or it needn't be lowered
        return is_short and all(
            type(statement) is syntax.Raise for statement in self.code.body.statements
        )

    def call(self, call: Call) -> Value:
        return call.m.call_function(self, call)

    def follow(self, call: Call) -> Value:
        m = call.m
        depth = [frame.function for frame in m.stack].count(self)
        if depth > 1 or len(m.stack) > MAX_CALL_DEPTH:
            return self.skip(call)
        if not m.budget.allows(self.code):
            return self._give_up(call)
        frame = Frame(
            m, self.scope.source, self.scope.parent if self.scope.is_class else self.scope
        )
        frame.function, frame.code, frame.caller = self, self.code, call.site
        frame.receiver = call.args[0] if call.args else None
        self._bind(frame, call)
        if self.code.body.yields:
            frame.spent_before = 0  # its consumer runs inside it, so it is never given up
            return Generator(self, frame)
        restore, alive, newest_atom = m.checkpoint(), m.alive, m.logic.newest_atom
        try:
            result = self.run(m, frame)
        except FruitlessCallError as error:
            if error.frame is not frame:
                raise
            restore()
            m.budget.give_up(self.code)
            m.reached.pop(self.code, None)
            return self._give_up(call)
        if frame.spent_before > m.budget.progress_at:
            m.budget.charge(self.code, m.budget.spent - frame.spent_before)
            if m.alive != alive:  # its own tests mean nothing to the caller
                m.alive = m.logic.without_newer(m.alive, newest_atom)
        return result

    def _give_up(self, call: Call) -> Value:
        call.m.has_skimmed |= call.m.budget.is_impatient
        return self.skip(call)

    def skip(self, call: Call) -> Value:
        given_code = any(value.sets is not None for value in call.values())
        return call.unseen(self, given_code or call.m.library.may_use_ambient(self.scope.source))

    def run(self, m: Machine, frame: Frame) -> Value:
        entry, site = m.path, m.site
        m.reached[self.code] = self.scope.source
        m.stack.append(frame)
        m.execute(frame, self.code.body.statements)
        m.stack.pop()
        result = frame.result or implicit_none(Site(frame, self.code.at))
        if m.path != FALSE and frame.result is not None:
            result = m.select(frame.returned, result, NONE)
        if frame.returned != FALSE or m.path != FALSE:
            m.path = entry
        m.site, frame.returned, frame.left = site, FALSE, FALSE
        return m.narrow(result)

    def _bind(self, frame: Frame, call: Call) -> None:
        m, names = call.m, frame.names
        positional, keywords = list(call.args), dict(call.keywords)
        for parameter in self.code.body.parameters:
            name = parameter.name
            if parameter.stars == 1:
                extra = [foreign()] if call.incomplete else []
                names[name] = Seq(m, positional + extra, not extra, tuple)
                positional = []
            elif parameter.stars == 2:
                names[name] = rest = Dict(m)
                rest.may_be_registry = False
                if call.incomplete:
                    rest.entries[Unknown()] = foreign()
                rest.entries.update((Const(key), value) for key, value in keywords.items())
            elif positional and not parameter.keyword_only:
                names[name] = positional.pop(0)
            elif name in keywords:
                names[name] = keywords.pop(name)
            elif (default := self._default(m, parameter)) is None:
                names[name] = foreign(name)
            elif self.gets_arguments_unseen or "*" in call.keywords:
                names[name] = m.any_of([default, foreign(name)])
            elif call.incomplete:
                names[name] = m.select(m.logic.atom(Doubt.ARGUMENT), default, foreign(name))
            else:
                names[name] = default

    def other_attribute(self, m: Machine, name: str) -> Value:
        if name == "__name__":
            return Const(self.name)
        return m.narrow(self.attributes.get(name) or foreign(name))

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        self.attributes[name] = value

    @property
    def sets(self) -> Collection[str]:
        return effects_of(self.code).sets

    def disturb(self, m: Machine, names: Collection[str] | None) -> Iterator[Value]:
        """It may have been called."""
        effects = effects_of(self.code)
        scope: Frame | None = self.scope
        while scope is not None:
            scope.blur(effects.rebinds)
            yield from (scope.names[name] for name in effects.mutates if name in scope.names)
            scope = scope.parent

    def held(self) -> Iterator[Value]:
        yield from self.defaults.values()
        scope: Frame | None = self.scope
        while scope is not None:
            names = scope.names
            yield from map(names.__getitem__, filter(names.__contains__, words_of(self.code)))
            scope = scope.parent


class Wrapper(Native):
    """A modelled decorator's result. As a class member it binds, like a function."""


class Partial(Value):
    """A callable with its first arguments fixed, such as a bound method."""

    def __init__(self, function: Value, args: Sequence[Value], **keywords: Value) -> None:
        self.function = function
        self.args = args
        self.keywords = keywords

    def call(self, call: Call) -> Value:
        full = call.after(*self.args)
        if self.keywords:
            full.keywords = {**self.keywords, **call.keywords}
        return self.function.call(full)

    def held(self) -> Iterable[Value]:
        return [self.function, *self.args, *self.keywords.values()]

    @property
    def sets(self) -> Collection[str] | None:
        return self.function.sets

    def disturb(self, m: Machine, names: Collection[str] | None) -> Iterable[Value]:
        m.disturb(self.args, self.sets or ())
        return [self.function]


class Generator(Value):
    """Its body runs when it is consumed, and each `yield` runs the consumer."""

    def __init__(self, function: Function, frame: Frame) -> None:
        self.function = function
        self.frame = frame
        self._yielded: list[Value] | None = None

    def drive(self, m: Machine, consumer: Block) -> None:
        if self._yielded is not None:
            for value in list(self._yielded):
                consumer(value)
            return
        yielded = self._yielded = []

        def on_yield(value: Value) -> None:
            entry, site = m.path, m.site
            yielded.append(value)
            consumer(value)
            m.path, m.site = entry, site

        self.frame.on_yield = on_yield
        self.frame.loops_outside = len(m.loops)
        entry = m.path
        self.function.run(m, self.frame)
        if yielded:
            m.path = entry

    def elements(self, m: Machine) -> tuple[Sequence[Value], bool]:
        self.drive(m, lambda value: None)
        return self._yielded or [], False

    def sample(self, m: Machine) -> Sequence[Value]:
        """What it yields to a caller that takes turns with it.

        When the code after the first `yield` runs is unknown, as with a thread.
        """
        alive, in_thread, depth = m.alive, m.in_thread, len(m.loops)

        def pause(value: Value) -> None:
            m.bound_loops(depth)
            m.in_thread = True

        self.drive(m, pause)
        m.alive, m.in_thread = alive, in_thread
        return self._yielded or []

    def do_next(self, call: Call) -> Value:
        return call.m.any_of(self.sample(call.m))

    do___next__ = do_send = do_next

    def held(self) -> Iterable[Value]:
        return [self.function, *self.frame.names.values()]


class Enumerated(Generator):
    def __init__(self, inner: Generator) -> None:
        super().__init__(inner.function, inner.frame)
        self._inner = inner

    def drive(self, m: Machine, consumer: Block) -> None:
        pairs = self._yielded = []

        def number(value: Value) -> None:
            pairs.append(Seq(m, [Unknown(), value], kind=tuple))
            consumer(pairs[-1])

        self._inner.drive(m, number)
