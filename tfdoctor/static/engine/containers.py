"""Lists, tuples, sets and dicts."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tfdoctor.static.engine.logic import FALSE, TRUE, Guard
from tfdoctor.static.engine.values import (
    ABSENT,
    NONE,
    Choice,
    Const,
    Native,
    Unknown,
    Value,
    blurred,
    constant,
    foreign,
)

if TYPE_CHECKING:
    from tfdoctor.static.engine.calls import Call
    from tfdoctor.static.engine.machine import Machine

MAX_ITEMS = 300


class Appended(NamedTuple):
    """Event: the program has added items to the end of a list."""

    to: Seq
    items: Sequence[Value]


class Seq(Value):
    """An inexact one holds a sample of each sort of item: order and number are unknown."""

    is_nest = True
    fields: Sequence[str] = ()  # of a named tuple
    is_growing = False  # earlier passes of a loop may have added to it

    def __init__(
        self, m: Machine, items: Iterable[Value] = (), exact: bool = True, kind: type = list
    ) -> None:
        self.items = list(items)
        self.exact = exact
        self.kind = kind
        self.exists = m.path
        self.born = m.now()

    def add(self, m: Machine, items: Sequence[Value], exact: bool = True) -> None:
        m.spend(len(items))
        self.items += [m.written(item, ABSENT, self.exists) for item in items]
        self.exact = self.exact and exact and not m.repeats_since(self.born)
        if len(self.items) > MAX_ITEMS:
            self.items, self.exact = list(dict.fromkeys(self.items)), False

    def elements(self, m: Machine) -> tuple[Sequence[Value], bool]:
        m.steps += len(self.items) // 8
        items = [item for item in map(m.narrow, self.items) if item is not ABSENT]
        return items, self.exact and not any(map(_is_optional, items))

    def truth(self, m: Machine) -> Guard:
        if self.is_growing:
            return m.logic.atom()
        result = FALSE
        for item in self.items:
            result = m.logic.either(result, _presence(m, item))
        return result if self.exact else m.logic.both(result, m.logic.atom())

    def item(self, m: Machine, key: Value) -> Value:
        if type(key) is Choice:
            return m.spread(key, lambda option: self.item(m, option))
        items, exact = self.elements(m)
        index = constant(key)
        if type(index) is slice or (isinstance(key, Unknown) and key.name == "slice"):
            if exact and type(index) is slice:
                return Seq(m, items[index], kind=self.kind)
            return self.some(m)
        if exact and type(index) is int and -len(items) <= index < len(items):
            return items[index]
        return m.any_of(items)

    def some(self, m: Machine) -> Seq:
        """An unknown part of it."""
        kept = m.logic.atom()
        return Seq(m, [m.select(kept, item, ABSENT) for item in self.items], False, self.kind)

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        index = constant(key)
        if self.exact and type(index) is int and -len(self.items) <= index < len(self.items):
            self.items[index] = m.written(value, self.items[index], self.exists)
        else:
            self.add(m, [value], exact=False)

    def operate(self, m: Machine, operator: str, other: Value, reflected: bool) -> Value | None:
        if operator in ("+", "|") and type(other) is not Const:
            if not isinstance(other, (Seq, Unknown)):
                return None
            first, second = (other, self) if reflected else (self, other)
            joined = Seq(m, kind=self.kind)
            joined.add(m, *first.elements(m))
            joined.add(m, *second.elements(m))
            return joined
        if operator == "*" and isinstance(other, (Const, Unknown)):
            count = constant(other)
            if type(count) is int and count * len(self.items) <= MAX_ITEMS:
                return Seq(m, self.items * count, self.exact, self.kind)
            return Seq(m, self.items, False, self.kind)
        if operator in ("-", "&") and self.kind is set and not reflected:
            return self.some(m)
        return None

    def other_attribute(self, m: Machine, name: str) -> Value:
        if name in self.fields:
            return self.item(m, Const(self.fields.index(name)))
        if name in ("difference", "intersection"):
            return Native(lambda call: self.some(m), self)
        if hasattr(list, name):
            return Native(lambda call: Unknown(), self)
        return _other_method(self, name)

    def do__replace(self, call: Call) -> Value:
        pairs = zip(self.fields, self.items, strict=False)
        changed = Seq(
            call.m, (call.get(None, name, default=old) for name, old in pairs), kind=tuple
        )
        changed.fields = self.fields
        return changed if self.fields else foreign()

    def do__asdict(self, call: Call) -> Value:
        table = Dict(call.m)
        table.entries.update(zip(map(Const, self.fields), self.items, strict=False))
        return table if self.fields else foreign()

    def do_append(self, call: Call) -> None:
        self.add(call.m, call.args)
        call.m.emit(Appended(self, call.args))

    def do_extend(self, call: Call) -> None:
        items, exact = call.get(0).elements(call.m)
        self.add(call.m, items, exact)
        call.m.emit(Appended(self, items))

    do_add = do_append
    do_update = do_extend

    def do_insert(self, call: Call) -> None:
        self.add(call.m, [call.get(1)], exact=False)

    def do_sort(self, call: Call) -> None:
        self.exact = False

    do_reverse = do_sort

    def do_pop(self, call: Call) -> Value:
        taken = self.item(call.m, call.get(0, default=Const(-1)))
        self.forget(call.m)
        return taken

    do_remove = do_discard = do_clear = do_popleft = do_pop

    def do_copy(self, call: Call) -> Value:
        return Seq(call.m, self.items, self.exact, self.kind)

    def forget(self, m: Machine) -> None:
        """Some items have been taken out."""
        self.items, self.exact = self.some(m).items, False

    def held(self) -> Iterable[Value]:
        return self.items

    def disturb(self, m: Machine, names: Collection[str] | None) -> Iterable[Value]:
        last = self.items[-1] if self.items else None
        if self.kind is not tuple and (self.exact or type(last) is not Unknown or last.plain):
            self.items.append(foreign())
            self.exact = False
        return self.items


class Dict(Value):
    """Keys that aren't constants are told apart by identity."""

    is_nest = True
    may_be_registry = True  # an empty dict often is one, which unseen imports fill

    def __init__(self, m: Machine, dotted: bool = False) -> None:
        self.entries: dict[Value, Value] = {}
        self.exists = m.path
        self.dotted = dotted  # its keys are attributes too
        self.factory: Value | None = None

    @property
    def is_open(self) -> bool:
        """Whether there may be keys besides the known ones."""
        return any(isinstance(key, (Unknown, Seq)) for key in self.entries)

    def pairs(self, m: Machine) -> list[tuple[Value, Value]]:
        m.steps += len(self.entries) // 8
        narrowed = ((key, m.narrow(value)) for key, value in self.entries.items())
        return [(key, value) for key, value in narrowed if value is not ABSENT]

    def contains(self, m: Machine, key: Value) -> Guard:
        if key in self.entries:
            return _presence(m, self.entries[key])
        filled = self.entries or not self.may_be_registry
        certain = filled and not self.is_open and type(key) is Const
        return FALSE if certain else m.logic.atom()

    def lookup(self, m: Machine, key: Value, missing: Value) -> Value:
        if type(key) is Choice:
            return m.spread(key, lambda option: self.lookup(m, option, missing))
        if key in self.entries:
            if type(value := self.entries[key]) is not Choice and value is not ABSENT:
                return value
            return m.choose((g, missing if v is ABSENT else v) for g, v in m.options(value))
        pairs = self.pairs(m)
        if not pairs and self.may_be_registry:
            return foreign() if missing is ABSENT else m.any_of([missing, foreign()])
        if not isinstance(key, (Unknown, Seq)):
            return m.any_of([missing, *(v for k, v in pairs if isinstance(k, (Unknown, Seq)))])
        if isinstance(key, Unknown) and missing is ABSENT and len(pairs) <= 16:
            named = [(key.equals(m, k), v) for k, v in pairs if type(k) is Const]
            if len(named) == len(pairs):
                return m.choose(named)
        return m.any_of([missing, *(value for _, value in pairs)])

    def item(self, m: Machine, key: Value) -> Value:
        if self.factory and key not in self.entries:
            if self.is_open or type(key) is not Const:
                self.entries[key] = m.any_of([*self.entries.values(), self._make(m, self.factory)])
            else:
                self.entries[key] = self._make(m, self.factory)
        return m.present(self.lookup(m, key, ABSENT))

    @staticmethod
    def _make(m: Machine, factory: Value) -> Value:
        with m.back_when(TRUE):
            return factory.call(m.passing())

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        for option in m.cases(key) if type(key) is Choice else (key,):
            if isinstance(option, Unknown):  # it may be any of the known keys
                self._widen(m, value)
            self.entries[option] = m.written(value, self.entries.get(option, ABSENT), self.exists)

    def _widen(self, m: Machine, value: Value) -> None:
        if isinstance(value, (Const, Unknown, Choice)):
            m.spend(len(self.entries) // 8)
            for key, old in self.entries.items():
                if type(key) is Const:
                    self.entries[key] = blurred(old)

    def merge(self, m: Machine, other: Value) -> None:
        for given in m.cases(other):
            source = contents_of(given)
            if isinstance(source, Dict):
                # Unknown keys go first, so that they aren't taken to replace their neighbours.
                for key, value in sorted(source.pairs(m), key=lambda pair: type(pair[0]) is Const):
                    for present in m.present_cases(value):
                        self.set_item(m, key, present)
            elif source != NONE:
                for element in source.elements(m)[0]:
                    for pair in m.present_cases(element):
                        self.set_item(m, *pair.unpack(m, 2))

    def truth(self, m: Machine) -> Guard:
        return Seq(m, self.entries.values(), not self.is_open).truth(m)

    def _view(self, m: Machine, keys: bool, values: bool) -> Seq:
        items = []
        for key, value in self.pairs(m):
            there = m.present(value)
            item = Seq(m, [key, there], kind=tuple) if keys and values else key if keys else there
            items.append(m.select(_presence(m, value), item, ABSENT))
        return Seq(m, items, not self.is_open)

    def elements(self, m: Machine) -> tuple[Sequence[Value], bool]:
        return self._view(m, True, False).elements(m)

    def other_attribute(self, m: Machine, name: str) -> Value:
        if self.dotted:
            return self.item(m, Const(name))
        return _other_method(self, name)

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        self.set_item(m, Const(name), value)

    def do_keys(self, call: Call) -> Value:
        return self._view(call.m, True, False)

    def do_values(self, call: Call) -> Value:
        return self._view(call.m, False, True)

    def do_items(self, call: Call) -> Value:
        return self._view(call.m, True, True)

    do_iterkeys, do_itervalues, do_iteritems = do_keys, do_values, do_items

    def do_get(self, call: Call) -> Value:
        return self.lookup(call.m, call.get(0), call.get(1))

    def do_pop(self, call: Call) -> Value:
        value = call.m.present(self.lookup(call.m, call.get(0), call.get(1, default=ABSENT)))
        self.remove(call.m, call.get(0))
        return value

    def remove(self, m: Machine, key: Value) -> None:
        if key in self.entries:
            self.entries[key] = m.written(ABSENT, self.entries[key], self.exists)

    def do_setdefault(self, call: Call) -> Value:
        key = call.get(0)
        value = self.lookup(call.m, key, call.get(1)) if self.entries else call.get(1)
        self.set_item(call.m, key, value)
        return value

    def do_update(self, call: Call) -> None:
        self.merge(call.m, call.args[0] if call.args else NONE)
        if call.incomplete:
            self.disturb(call.m, None)
        for name, value in call.keywords.items():
            self.set_item(call.m, Const(name), value)

    def do_has_key(self, call: Call) -> Value:
        return call.m.boolean(self.contains(call.m, call.get(0)))

    def do_clear(self, call: Call) -> None:
        for key in self.entries:
            self.remove(call.m, key)

    def do_copy(self, call: Call) -> Value:
        copy = Dict(call.m, self.dotted)
        copy.entries = dict(self.entries)
        return copy

    def held(self) -> Iterable[Value]:
        return [*self.entries, *self.entries.values()]

    def disturb(self, m: Machine, names: Collection[str] | None) -> Iterable[Value]:
        self.entries = {key: blurred(value) for key, value in self.entries.items()}
        if not self.is_open:
            self.entries[Unknown()] = foreign()
        return self.entries.values()


def contents_of(value: Value) -> Value:
    """The dict inside an instance of a subclass of `dict`. Any other value itself."""
    return getattr(value, "dict_contents", None) or value


def listed(value: Value) -> Sequence[Value]:
    """For an argument that is a list, or else its one item."""
    return value.items if isinstance(value, Seq) else [value]


def _other_method(container: Value, name: str) -> Value:
    return Native(lambda call: call.after(container).unseen(Unknown(name)), container)


def _is_optional(item: Value) -> bool:
    return type(item) is Choice and any(value is ABSENT for _, value in item.options)


def _presence(m: Machine, item: Value) -> Guard:
    return next((-guard for guard, value in m.options(item) if value is ABSENT), TRUE)
