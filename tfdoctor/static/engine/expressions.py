"""Evaluates expressions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tfdoctor.source import syntax as s
from tfdoctor.static.engine import operators
from tfdoctor.static.engine.calls import Call, Site, combine_values
from tfdoctor.static.engine.containers import Dict, Seq
from tfdoctor.static.engine.frames import Frame
from tfdoctor.static.engine.functions import Function, Generator
from tfdoctor.static.engine.logic import FALSE, Guard
from tfdoctor.static.engine.values import (
    ABSENT,
    NONE,
    Choice,
    Const,
    Deferred,
    Unknown,
    Value,
    constant,
    foreign,
    text_of,
)

if TYPE_CHECKING:
    from tfdoctor.static.engine.machine import Machine

_UNSETTLED = (Choice, Deferred)


def evaluate(m: Machine, frame: Frame, node: s.Expression) -> Value:
    m.steps += 1
    if type(node) is s.Name:  # half of all expressions, so the usual case is settled here
        value = frame.names.get(node.id)
        if value is None or frame.declared or type(value) in _UNSETTLED:
            return frame.read(m, node.id)
        return value
    if type(node) is s.Constant:
        return Const(node.value)
    if type(node) is s.Attribute:
        return evaluate(m, frame, node.owner).attribute(m, node.name)
    return _EVALUATORS[type(node)](m, frame, node)


def assign(m: Machine, frame: Frame, target: s.Expression, value: Value) -> None:
    if type(target) is s.Name:
        frame.write(m, target.id, value)
    elif type(target) is s.Attribute:
        evaluate(m, frame, target.owner).set_attribute(m, target.name, value)
    elif type(target) is s.Subscript:
        owner, key = evaluate(m, frame, target.owner), evaluate(m, frame, target.key)
        if isinstance(key, Unknown) and key.marks:
            combine_values(m, [key, value], m.site)
        owner.set_item(m, key, value)
    elif type(target) is s.Display:
        for inner, item in zip(target.items, _unpack(m, target.items, value), strict=True):
            assign(m, frame, inner.value if type(inner) is s.Starred else inner, item)


def _unpack(m: Machine, targets: list[s.Expression], value: Value) -> list[Value]:
    star = next((i for i, target in enumerate(targets) if type(target) is s.Starred), None)
    if star is None:
        return list(value.unpack(m, len(targets)))
    items, exact = value.elements(m)
    end = len(items) - (len(targets) - star - 1)
    if exact and end >= star:
        return [*items[:star], Seq(m, items[star:end]), *items[end:]]
    return [Seq(m, items).some(m) if i == star else m.any_of(items) for i in range(len(targets))]


def _call(m: Machine, frame: Frame, node: s.Call) -> Value:
    receiver = None
    if type(node.function) is s.Attribute:
        receiver = evaluate(m, frame, node.function.owner)
        callee = receiver.attribute(m, node.function.name)
    else:
        callee = evaluate(m, frame, node.function)
    args: list[Value] = []
    keywords: dict[str, Value] = {}
    unplaced: list[Value] = []
    for argument in node.arguments:
        if type(argument) is not s.Starred:
            (unplaced or args).append(evaluate(m, frame, argument))
            continue
        items, exact = evaluate(m, frame, argument.value).elements(m)
        (args if exact and not unplaced else unplaced).extend(items)
    for name, argument in node.keywords:
        value = evaluate(m, frame, argument)
        if name is not None:
            keywords[name] = value
            continue
        mapping = Dict(m)
        mapping.merge(m, value)
        for key, item in mapping.pairs(m):
            if (keyword := text_of(key)) is None:
                unplaced.append(item)
            else:
                # Where the key is missing the callee's default applies, which isn't known here.
                keywords[keyword] = m.choose(
                    (guard, foreign() if option is ABSENT else option)
                    for guard, option in m.options(item)
                )
    if m.path == FALSE:
        return NONE
    if unplaced:
        keywords["*"] = Seq(m, unplaced, exact=False)  # no parameter has this name
    call = Call(m, Site(frame, node.at), args, keywords, bool(unplaced))
    call.receiver = receiver
    if unplaced:
        m.escape(unplaced, call.site)
    return callee.call(call)


def _display(m: Machine, frame: Frame, node: s.Display) -> Value:
    result = Seq(m, kind=node.kind)
    for item in node.items:
        if type(item) is s.Starred:
            result.add(m, *evaluate(m, frame, item.value).elements(m))
        else:
            result.items.append(evaluate(m, frame, item))
    if node.kind is set:
        result.items = list(dict.fromkeys(result.items))
    return result


def _dict_display(m: Machine, frame: Frame, node: s.DictDisplay) -> Value:
    result = Dict(m)
    for key, value in node.pairs:
        if key is None:
            result.merge(m, evaluate(m, frame, value))
        else:
            result.set_item(m, evaluate(m, frame, key), evaluate(m, frame, value))
    return result


def _comprehension(m: Machine, frame: Frame, node: s.Comprehension) -> Value:
    inner, site = Frame(m, frame.source, frame), m.site
    inner.function, inner.receiver, inner.caller = frame.function, frame.receiver, site
    inner.collected = Dict(m) if node.kind is dict else Seq(m)
    m.execute(inner, node.body)
    m.site = site
    return inner.collected


def _collect(m: Machine, frame: Frame, node: s.Collect) -> Value:
    value = evaluate(m, frame, node.value)
    if node.key is not None:
        frame.collected.set_item(m, evaluate(m, frame, node.key), value)
    elif isinstance(frame.collected, Seq):
        frame.collected.add(m, [value])
    return NONE


def _either(
    m: Machine, test: Guard, then: Callable[[], Value], other: Callable[[], Value]
) -> Value:
    sides = m.boolean(test)
    return m.spread(sides, lambda side: then() if constant(side) else other())


def _logical(m: Machine, frame: Frame, node: s.Logical) -> Value:
    left = evaluate(m, frame, node.left)
    goes_on = m.decide(left) if node.operator == "and" else -m.decide(left)
    return _either(m, goes_on, lambda: evaluate(m, frame, node.right), lambda: m.narrow(left))


def _conditional(m: Machine, frame: Frame, node: s.Conditional) -> Value:
    return _either(
        m,
        m.decide(evaluate(m, frame, node.test)),
        lambda: evaluate(m, frame, node.then),
        lambda: evaluate(m, frame, node.otherwise),
    )


def _unary(m: Machine, frame: Frame, node: s.Unary) -> Value:
    operand = evaluate(m, frame, node.operand)
    if node.operator == "not":
        return m.boolean(-m.truth_of(operand))
    return operators.binary(m, node.operator, Const(0), operand)


def _slice(m: Machine, frame: Frame, node: s.Slice) -> Value:
    given = [evaluate(m, frame, bound) for bound in node.bounds]
    bounds = list(map(constant, given))
    if all(bound is None or type(bound) is int for bound in bounds) and bounds[2:] != [0]:
        return Const(slice(*bounds))
    return Unknown("slice").computed(":", *given)


def _formatted(m: Machine, frame: Frame, node: s.FormattedString) -> Value:
    parts = [evaluate(m, frame, part) for part in node.parts]
    if sum(type(part) is Choice for part in parts) > 1:
        return operators.concatenate(parts)
    return operators.lift(m, parts, lambda *options: operators.concatenate(options))


def _walrus(m: Machine, frame: Frame, node: s.Walrus) -> Value:
    value = evaluate(m, frame, node.value)
    assign(m, frame, node.target, value)
    return value


def _yield(m: Machine, frame: Frame, node: s.Yield) -> Value:
    value = evaluate(m, frame, node.value)
    consumer = frame.on_yield
    if consumer is None or m.path == FALSE:
        return foreign()
    if not node.delegates:
        consumer(value)
    elif isinstance(value, Generator):
        value.drive(m, consumer)
    else:
        consumer(m.any_of(value.elements(m)[0]))
    return foreign()


def _opaque(m: Machine, frame: Frame, node: s.Opaque) -> Value:
    for part in node.parts:
        evaluate(m, frame, part)
    return Unknown()


def _oversized(m: Machine, frame: Frame, node: s.Oversized) -> Value:
    m.budget.has_left_out = True
    named = [evaluate(m, frame, s.Name(name)) for name in node.names]
    return m.passing(*named).unseen(foreign(), uses_ambient=node.has_calls)


_EVALUATORS: dict[type, Callable[[Machine, Frame, Any], Value]] = {
    s.Subscript: lambda m, f, n: evaluate(m, f, n.owner).item(m, evaluate(m, f, n.key)),
    s.Binary: lambda m, f, n: operators.binary(
        m, n.operator, evaluate(m, f, n.left), evaluate(m, f, n.right)
    ),
    s.Comparison: lambda m, f, n: operators.compare(
        m, n.operator, evaluate(m, f, n.left), evaluate(m, f, n.right)
    ),
    s.Starred: lambda m, f, n: evaluate(m, f, n.value),
    s.Lambda: lambda m, f, n: Function(m, "<lambda>", n.code, f),
    s.Call: _call,
    s.Display: _display,
    s.DictDisplay: _dict_display,
    s.Comprehension: _comprehension,
    s.Collect: _collect,
    s.Logical: _logical,
    s.Conditional: _conditional,
    s.Unary: _unary,
    s.Slice: _slice,
    s.FormattedString: _formatted,
    s.Walrus: _walrus,
    s.Yield: _yield,
    s.Opaque: _opaque,
    s.Oversized: _oversized,
}
