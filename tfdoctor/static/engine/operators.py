"""Arithmetic, string building and comparisons."""

from __future__ import annotations

import operator as op
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tfdoctor.static.engine.calls import combine, leaves
from tfdoctor.static.engine.containers import Dict, Seq, contents_of
from tfdoctor.static.engine.logic import FALSE, TRUE, Doubt, Guard
from tfdoctor.static.engine.values import (
    ABSENT,
    NONE,
    Choice,
    Const,
    Unknown,
    Value,
    blurred,
    constant,
    text_of,
)

if TYPE_CHECKING:
    from tfdoctor.source.file import SourceFile
    from tfdoctor.static.engine.machine import Machine

_MAX_PAIRS = 8
_MAX_TEXT = 2000
_MAX_NUMBER = 1 << 64
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": op.add,
    "-": op.sub,
    "*": op.mul,
    "/": op.truediv,
    "//": op.floordiv,
    "%": op.mod,
    "**": op.pow,
}
_ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    "<": op.lt,
    "<=": op.le,
    ">": op.gt,
    ">=": op.ge,
}
_NEGATIONS = {"!=": "==", "is not": "is", "not in": "in", "<=": ">", ">=": "<"}


def lift(m: Machine, values: Sequence[Value], action: Callable[..., Value]) -> Value:
    """Apply an action to each combination of possibilities. Its unknown results are merged."""
    for index, value in enumerate(values):
        if type(value) is Choice:
            return _lift_over(m, values[:index], value, values[index + 1 :], action)
    m.spend(1)
    return action(*values)


def _lift_over(
    m: Machine,
    before: Sequence[Value],
    choice: Choice,
    after: Sequence[Value],
    action: Callable[..., Value],
) -> Value:
    shared: dict[object, Value] = {}

    def one(option: Value) -> Value:
        result = lift(m, [*before, option, *after], action)
        if type(result) is Unknown and not result.marks:
            return shared.setdefault((result.plain, result.ending, result.doubt), result)
        return result

    return m.spread(choice, one)


def _affordable(left: Value, right: Value) -> tuple[Value, Value]:
    """Two operands, without their constants if there are too many pairs to try."""
    if (
        type(left) is Choice
        and type(right) is Choice
        and len(left.options) * len(right.options) > _MAX_PAIRS
    ):
        return blurred(left), blurred(right)
    return left, right


def binary(m: Machine, operator: str, left: Value, right: Value) -> Value:
    left, right = _affordable(left, right)
    if type(left) is Choice or type(right) is Choice:
        return lift(m, (left, right), lambda a, b: binary(m, operator, a, b))
    template = text_of(left)
    if template is not None and operator == "%":
        return _percent(m, template, right)
    if operator == "+" and (template is not None or text_of(right) is not None):
        if isinstance(left, (Const, Unknown)) and isinstance(right, (Const, Unknown)):
            return concatenate([left, right])
    elif type(left) is Const and type(right) is Const:
        floors = operator == "/" and type(left.value) is type(right.value) is int
        if floors and _divides_like_python2(m.site.frame.source):
            operator = "//"
        return _calculate(operator, left.value, right.value)
    return (
        left.operate(m, operator, right, False)
        or right.operate(m, operator, left, True)
        or _unknown_from(m, operator, left, right)
    )


def _divides_like_python2(source: SourceFile) -> bool:
    return source.is_python2 and b"division" not in source.code


def _calculate(operator: str, left: Any, right: Any) -> Value:
    numbers = all(type(n) in (int, float, bool) and abs(n) < _MAX_NUMBER for n in (left, right))
    if not numbers or operator not in _ARITHMETIC or (operator == "**" and abs(right) > 64):
        return Unknown()
    try:
        return Const(_ARITHMETIC[operator](left, right))
    except ArithmeticError:
        return Unknown()


def _unknown_from(m: Machine, operator: str, *operands: Value) -> Unknown:
    result = Unknown().computed(operator, *operands)
    result.doubt = Doubt.PERIODIC if operator == "%" else Doubt.DATA
    marks: frozenset[object] = frozenset()
    for operand in leaves(operands):
        if isinstance(operand, Unknown):
            marks |= operand.marks
        elif type(operand) is not Const:
            result.plain = False
    result.marks = combine(m, marks, m.site)
    return result


def concatenate(parts: Sequence[Value]) -> Value:
    """Of a string with an unknown part, the end is kept: it tells the type of a file."""
    ending, complete = "", True
    for part in parts:
        if type(part) is Const:
            ending += str(part.value)
        else:
            ending, complete = (part.ending if isinstance(part, Unknown) else ""), False
    if complete and len(ending) <= _MAX_TEXT:
        return Const(ending)
    result = Unknown()
    result.ending = ending[-40:]
    return result


def fill(template: str, placeholder: str, fillers: Sequence[Value]) -> Value:
    """Format a string whose placeholders are all of the simplest sort."""
    pieces = re.split(placeholder, template)
    if len(pieces) != len(fillers) + 1 or re.search(r"[%{}]", "".join(pieces)):
        return concatenate([Unknown(), Const(re.split(r"%[^a-z]*[a-z]|\}", template)[-1])])
    parts: list[Value] = [Const(pieces[0])]
    for filler, piece in zip(fillers, pieces[1:], strict=True):
        parts += [filler, Const(piece)]
    return concatenate(parts)


def _percent(m: Machine, template: str, right: Value) -> Value:
    is_tuple = isinstance(right, Seq) and right.kind is tuple
    return fill(template, r"%[sdi]", right.elements(m)[0] if is_tuple else [right])


def compare(m: Machine, operator: str, left: Value, right: Value) -> Value:
    left, right = _affordable(left, right)
    if type(left) is Choice or type(right) is Choice:
        return lift(m, (left, right), lambda a, b: compare(m, operator, a, b))
    if operator in _ORDERINGS:
        symbolic = left.operate(m, operator, right, False) or right.operate(m, operator, left, True)
        if symbolic:
            return symbolic
    if isinstance(left, Unknown) and isinstance(right, Unknown):
        combine(m, left.marks | right.marks, m.site)
    if operator in _NEGATIONS:
        return m.boolean(-_holds(m, _NEGATIONS[operator], left, right))
    return m.boolean(_holds(m, operator, left, right))


def _holds(m: Machine, operator: str, left: Value, right: Value) -> Guard:
    if operator == "in":
        return contains(m, right, left)
    if operator in ("==", "is"):
        return equal(m, left, right)
    if type(left) is Const and type(right) is Const:
        try:
            return TRUE if _ORDERINGS[operator](left.value, right.value) else FALSE
        except TypeError:  # Python 2 orders anything
            return m.logic.atom()
    return left.test(m, (operator, right)) if isinstance(left, Unknown) else m.logic.atom()


def equal(m: Machine, left: Value, right: Value) -> Guard:
    if type(left) is Choice or type(right) is Choice:
        return compare(m, "==", left, right).truth(m)
    if type(left) is Const and type(right) is Const:
        return TRUE if left.value == right.value else FALSE
    if left is right:
        return TRUE
    for one, other in ((left, right), (right, left)):
        if isinstance(one, Unknown):
            if type(other) is not Const:
                return one.test(m, ("==", other))
            if type(other.value) is bool:
                return one.truth(m) if other.value else -one.truth(m)
            return one.equals(m, other)
    return FALSE if NONE in (left, right) else m.logic.atom()


def contains(m: Machine, container: Value, item: Value) -> Guard:
    container = contents_of(container)
    if isinstance(container, Dict):
        return container.contains(m, item)
    if isinstance(container, Seq):
        elements, exact = container.elements(m)
        if exact and len(elements) <= 16 and ABSENT not in elements:
            found = FALSE
            for element in elements:
                found = m.logic.either(found, equal(m, item, element))
            return found
    if type(constant(container)) is str and type(constant(item)) is str:
        return TRUE if constant(item) in constant(container) else FALSE
    if isinstance(container, Unknown):
        return container.test(m, ("in", item))
    return m.logic.atom()
