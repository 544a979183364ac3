"""Code that asks for the version of Python is followed as on Python 3."""

from __future__ import annotations

from tfdoctor.static.engine import operators
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import NO, YES, Const, Unknown, Value, constant
from tfdoctor.static.library.registry import ATTRIBUTES, always

_MAJOR = Const(3)


class VersionInfo(Unknown):
    def item(self, m: Machine, key: Value) -> Value:
        return _MAJOR if key == Const(0) else self if type(constant(key)) is slice else Unknown()

    def other_attribute(self, m: Machine, name: str) -> Value:
        return _MAJOR if name == "major" else Unknown()

    def operate(self, m: Machine, operator: str, other: Value, reflected: bool) -> Value | None:
        numbers = [constant(item) for item in other.elements(m)[0]]
        if reflected or not numbers or type(numbers[0]) is not int:
            return None
        if numbers[0] == 3 and any(numbers[1:]):
            return Unknown()
        return operators.compare(m, operator, Const(3.5), Const(numbers[0]))


ATTRIBUTES.update({"six.PY2": always(NO), "six.PY3": always(YES)})
ATTRIBUTES["sys.version_info"] = lambda m: VersionInfo()
