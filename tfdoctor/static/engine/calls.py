"""A call with its evaluated arguments, and the place where it is made."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tree_sitter import Node

from tfdoctor.findings import Location
from tfdoctor.static.engine.values import NONE, Const, Unknown, Value, foreign

if TYPE_CHECKING:
    from tfdoctor.static.engine.frames import Frame
    from tfdoctor.static.engine.machine import Machine

# On an unknown object, these are taken to be the methods of data, files and loggers.
_DATA_METHODS = {
    *(*dir(str), *dir(list), *dir(dict), *dir(set)),
    *("read", "readline", "readlines", "write", "flush", "astype", "reshape", "tolist", "item"),
    *("debug", "info", "warn", "warning", "error", "mean", "sum", "min", "max", "as_list"),
    *("get_shape", "set_shape", "add_summary", "add_graph", "as_default"),
}


class Site(NamedTuple):
    frame: Frame
    node: Node

    @property
    def location(self) -> Location:
        return self.frame.source.locate(self.node)


class Called(NamedTuple):
    """Event: a library function, or (with a leading dot) a method of an unknown object."""

    name: str
    call: Call


class Combined(NamedTuple):
    """Event: marked data meets in one operator or call."""

    marks: frozenset[object]
    site: Site


class Tested(NamedTuple):
    """Event: the program asks for the truth of a value."""

    value: Value
    site: Site


class Call:
    __slots__ = ("args", "incomplete", "keywords", "m", "receiver", "site")

    def __init__(
        self,
        m: Machine,
        site: Site,
        args: Sequence[Value],
        keywords: dict[str, Value],
        incomplete: bool = False,
    ) -> None:
        self.m = m
        self.site = site
        self.args = args
        self.keywords = keywords
        self.incomplete = incomplete  # a `*` or `**` may have passed more
        self.receiver: Value | None = None  # the `x` of a call that is written `x.f()`

    def get(self, position: int | None, *names: str, default: Value = NONE) -> Value:
        if position is not None and position < len(self.args):
            return self.args[position]
        for name in names:
            if name in self.keywords:
                return self.keywords[name]
        return foreign() if self.incomplete else default

    def values(self) -> list[Value]:
        return [*self.args, *self.keywords.values()]

    def passing(self, *args: Value, **keywords: Value) -> Call:
        """Another call from the same place."""
        return Call(self.m, self.site, args, keywords)

    def after(self, *args: Value) -> Call:
        return Call(self.m, self.site, [*args, *self.args], self.keywords, self.incomplete)

    def rest(self) -> Call:
        """Without its first argument."""
        return Call(self.m, self.site, self.args[1:], self.keywords, self.incomplete)

    def unseen(self, callee: Value, uses_ambient: bool = True) -> Value:
        """Call code that can't be followed. Claim nothing more about what it can reach."""
        m = self.m
        given = self.values()
        name = callee.name if isinstance(callee, Unknown) else ""
        if modelled := m.library.unseen_method(callee, self):
            return modelled
        m.emit_call("." + name, self)
        m.escape([callee, *given], self.site)
        plain = isinstance(callee, Unknown) and callee.plain
        if not plain and name not in _DATA_METHODS:
            if uses_ambient:
                m.unseen_calls += 1
                m.escape(m.ambient(), self.site)
            m.disturb(given, callee.sets)
            m.disturb([callee], callee.sets or ())
        elif functions := [value for value in given if value.sets is not None]:
            m.disturb(functions, ())
        result = Unknown(name, plain).computed("()", callee, *given)
        marks: frozenset[object] = frozenset()
        for value in leaves([callee, *given]):
            if not plain and (derived := value.derive(self, callee)):
                return derived
            if isinstance(value, Unknown):
                marks |= value.marks
            elif type(value) is not Const:
                result.plain = False
        result.marks = combine(m, marks, self.site)
        return result


def combine_values(m: Machine, values: Iterable[Value], site: Site) -> None:
    marked = [value.marks for value in leaves(values) if isinstance(value, Unknown)]
    combine(m, frozenset().union(*marked), site)


def combine(m: Machine, marks: frozenset[object], site: Site) -> frozenset[object]:
    if len(marks) > 1:
        m.emit(Combined(marks, site))
    return marks


def leaves(values: Iterable[Value]) -> list[Value]:
    """Everything inside these containers and choices, on any path."""
    pending, found = list(values), []
    seen: set[int] = set()
    while pending:
        value = pending.pop()
        if not value.is_nest:
            found.append(value)
        elif id(value) not in seen:
            seen.add(id(value))
            pending += value.held()
    return found
