"""Runs loops. A short, known one is unrolled. Of any other, one pass stands for all."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from tfdoctor.source import syntax as s
from tfdoctor.static.engine.calls import Site
from tfdoctor.static.engine.classes import Instance
from tfdoctor.static.engine.containers import Dict, Seq
from tfdoctor.static.engine.expressions import assign, evaluate
from tfdoctor.static.engine.frames import Frame, Loop
from tfdoctor.static.engine.functions import Generator
from tfdoctor.static.engine.logic import FALSE, Guard
from tfdoctor.static.engine.values import Choice, Const, Unknown, Value

if TYPE_CHECKING:
    from tfdoctor.static.engine.machine import Machine

# The passes that are unrolled: over any items, and over mere data.
_MAX_PASSES = (40, 6)
_HURRIED_PASSES = (4, 2)


class Endless(Unknown):
    """An iterable that never ends."""


class Counted(Unknown):
    """A range that isn't unrolled. Where an option sets its length, `count` is the default."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.count = count


def execute_for(m: Machine, frame: Frame, node: s.For) -> None:
    source = evaluate(m, frame, node.source)
    if isinstance(source, Instance):
        source = source.iterator(m)

    def passes(loop: Loop) -> None:
        loop.subject = source

        def one_pass(element: Value) -> None:
            for value in m.present_cases(element):
                assign(m, frame, node.target, value)
                _run_body(m, frame, loop, node.body)

        if isinstance(source, Generator):
            _widen(m, frame, node.body)
            source.drive(m, one_pass)
            return
        items, exact = source.elements(m)
        loop.count = len(items) if exact else source.count if isinstance(source, Counted) else None
        most, most_for_data = _HURRIED_PASSES if m.is_hurried else _MAX_PASSES
        if len(items) > (most_for_data if exact else 1) and all(map(_is_data, items)):
            items, exact = [m.any_of(items) if len(items) <= most_for_data else Unknown()], False
        elif len(items) > most:
            m.escape(items)
            items, exact = [m.any_of(items)], False
        loop.summarized, loop.bounded = not exact, not isinstance(source, Endless)
        if not exact:
            _widen(m, frame, node.body)
        for element in items:
            if m.path != FALSE:
                one_pass(element)
        if _goes_round_again(m, loop):
            one_pass(m.any_of([_another(m, item) for item in items]))

    _run_loop(m, frame, node, passes)


def _another(m: Machine, element: Value) -> Value:
    """The element of a later pass. What a test said of the earlier one doesn't hold for it."""
    if type(element) is Seq and element.kind is tuple and not element.fields:
        items = [item.part() if type(item) is Unknown else item for item in element.items]
        return Seq(m, items, element.exact, tuple)
    return element.part() if type(element) is Unknown else element


def execute_while(m: Machine, frame: Frame, node: s.While) -> None:
    def passes(loop: Loop) -> None:
        _widen(m, frame, node.body)
        vigils = m.state(Vigils)
        vigils.answers.clear()
        loop.subject = evaluate(m, frame, node.test)
        test = m.truth_of(loop.subject)
        if not m.logic.overlap(test, m.path):
            return
        is_forever = type(node.test) is s.Constant
        loop.bounded = not is_forever and -test not in vigils.answers
        _run_body(m, frame, loop, node.body)
        if _goes_round_again(m, loop) and evaluate(m, frame, node.test).truth(m) != FALSE:
            _run_body(m, frame, loop, node.body)
        if is_forever:
            _end_forever(m, frame, loop, node)
        elif m.path != FALSE and not loop.bounded:
            again = evaluate(m, frame, node.test).truth(m)
            m.rule_out(m.logic.both(m.path, again))

    _run_loop(m, frame, node, passes)


def _goes_round_again(m: Machine, loop: Loop) -> bool:
    is_nested_in_one = any(outer.is_second_pass for outer in m.loops)
    loop.is_second_pass = loop.wants_second_pass and loop.summarized and not is_nested_in_one
    return loop.is_second_pass and m.path != FALSE


class Vigils:
    """Answers to questions that counting passes doesn't settle: has another thread failed?"""

    def __init__(self) -> None:
        self.answers: set[Guard] = set()


def _end_forever(m: Machine, frame: Frame, loop: Loop, node: s.While) -> None:
    """`while True` is left only by a jump. If none was seen, one pass may have been too few."""
    if loop.broke != FALSE or not any(type(n) is s.Jump and n.breaks for n in s.walk(node.body)):
        m.rule_out(m.path)
        m.path = FALSE
    else:
        loop.bounded = True


def _run_loop(
    m: Machine, frame: Frame, node: s.For | s.While, passes: Callable[[Loop], None]
) -> None:
    entry, left = m.path, frame.left
    loop = Loop(m, Site(frame, node.at))
    m.loops.append(loop)
    frame.loops.append(loop)
    passes(loop)
    frame.loops.pop()
    m.loops.pop()
    frame.left = m.logic.either(left, frame.returned)
    m.path = m.logic.both(m.path, -m.logic.either(loop.broke, frame.left))
    m.execute(frame, node.otherwise)
    frame.resume(m, entry, m.path != FALSE or loop.broke != FALSE)


def _run_body(m: Machine, frame: Frame, loop: Loop, body: list[s.Statement]) -> None:
    entry, left = m.path, frame.left
    m.execute(frame, body)
    gone = m.logic.either(m.logic.either(left, frame.returned), loop.broke)
    continued = frame.left != gone
    frame.left = gone
    frame.resume(m, entry, m.path != FALSE or continued)


def _is_data(value: Value) -> bool:
    if type(value) is Choice:
        return all(_is_data(option) for _, option in value.options)
    return type(value) is Const or (type(value) is Unknown and value.plain and not value.marks)


def _widen(m: Machine, frame: Frame, body: list[s.Statement]) -> None:
    """Forget the constants that the body changes: the pass that runs may be any pass."""
    for statement in s.walk(body):
        if type(statement) is s.Assign:
            targets = statement.targets
        elif type(statement) is s.Update:
            targets = [statement.target]
        else:
            if type(statement) is s.Evaluate and type(statement.value) is s.Call:
                _widen_lists(m, frame, statement.value)
            continue
        for target in targets:
            for inner in target.items if type(target) is s.Display else [target]:
                _widen_target(m, frame, inner)


def _widen_target(m: Machine, frame: Frame, target: s.Expression) -> None:
    if type(target) is s.Name:
        old = frame.declared.get(target.id, frame).names.get(target.id)
    else:
        old = _peek(m, frame, target)
    if old is not None and type(old) is not Unknown and _is_data(old):
        assign(m, frame, target, Unknown().computed("loop", old, Const(len(m.loops) - 1)))


def _widen_lists(m: Machine, frame: Frame, call: s.Call) -> None:
    """One that is added to, and an empty one that a function is handed, and so may fill."""
    method = call.function
    if type(method) is s.Attribute and method.name in ("append", "extend", "add"):
        filled = [_peek(m, frame, method.owner)]
    else:
        given = (_peek(m, frame, each) for each in call.arguments)
        filled = [each for each in given if type(each) is Seq and not each.items]
    for each in filled:
        if isinstance(each, Seq):
            each.exact, each.is_growing = False, True


def _peek(m: Machine, frame: Frame, place: s.Expression) -> Value | None:
    """What a name, field or entry holds, if that can be told without running anything."""
    if type(place) is s.Name:
        return frame.find(m, place.id)
    if type(place) is s.Attribute:
        owner, key = _peek(m, frame, place.owner), Const(place.name)
    elif type(place) is s.Subscript and type(place.key) is s.Constant:
        owner, key = _peek(m, frame, place.owner), Const(place.key.value)
    else:
        return None
    table = owner.fields if isinstance(owner, Instance) else owner
    return table.entries.get(key) if isinstance(table, Dict) else None
