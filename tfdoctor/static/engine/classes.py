"""The user's classes and their instances."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from tfdoctor.source import syntax
from tfdoctor.static.engine.calls import Call
from tfdoctor.static.engine.containers import Dict, contents_of, listed
from tfdoctor.static.engine.frames import Frame, forced
from tfdoctor.static.engine.functions import Function, Partial, Wrapper
from tfdoctor.static.engine.logic import FALSE, TRUE, Guard
from tfdoctor.static.engine.values import (
    NO,
    NONE,
    OWNER,
    Block,
    Choice,
    Const,
    Native,
    Unknown,
    Value,
    blurred,
    foreign,
    text_of,
)

if TYPE_CHECKING:
    from tfdoctor.static.engine.machine import Machine


class Descriptor(Value):
    """A class member that decides for itself what reading it gives."""

    def bind(self, m: Machine, receiver: Value, owner: Class) -> Value:
        raise NotImplementedError


class Base(Value):
    """A library class that the user's classes may derive from."""

    is_complete = True  # it has no members but the modelled ones

    def allocate(self, call: Call, instance: Instance) -> None:
        """What its `__new__` does."""

    def inherited(self, m: Machine, instance: Instance, name: str) -> Value | None:
        return None


class Class(Value):
    def __init__(self, m: Machine, definition: syntax.ClassDefinition, scope: Frame) -> None:
        self.name = definition.name
        self.code = definition.code
        self.m = m
        self.scope = scope
        self.exists = m.path
        self._frame: Frame | None = None
        self._lineage: list[Value] | None = None
        scope.postponed.append(self)

    def settle(self, m: Machine) -> object:
        return self.members

    @property
    def members(self) -> dict[str, Value]:
        if self._frame is None:
            m, site = self.m, self.m.site
            with m.back_when(self.exists):
                self._frame = Frame(m, self.scope.source, self.scope)
                self._frame.is_class = True
                self._frame.receiver = self
                m.execute(self._frame, self.code.body.statements)
            m.site = site
        return self._frame.names

    @property
    def lineage(self) -> list[Value]:
        """The class and its bases, in the order in which members are looked up."""
        if self._lineage is None:
            self._lineage = [self]
            found: list[Value] = []
            for expression in self.code.body.bases:
                with self.m.back_when(self.exists):
                    written = self.m.evaluate(self.scope, expression)
                for base in listed(written):
                    line = base.lineage if isinstance(base, Class) else [base]
                    found += map(self.m.library.as_base, line)
            self.m.steps += len(found) // 8
            # Keeping the last of each puts a shared base after all that derive from it.
            last_first = {id(base): base for base in reversed(found) if base is not self}
            self._lineage += reversed(last_first.values())
        return self._lineage

    @cached_property
    def has_unseen_base(self) -> bool:
        return any(
            not base.is_complete
            if isinstance(base, Base)
            else not (isinstance(base, Class) or (isinstance(base, Unknown) and base.plain))
            for base in self.lineage
        )

    def find(self, m: Machine, name: str, receiver: Value, start: int = 0) -> Value | None:
        for base in self.lineage[start:]:
            if isinstance(base, Class):
                if name in base.members:
                    member = forced(base.members[name])
                    return m.spread(member, lambda option: self._bind(m, option, receiver))
            elif isinstance(base, Base) and isinstance(receiver, Instance):
                found = base.inherited(m, receiver, name)
                if found:
                    return found
        return None

    def _bind(self, m: Machine, member: Value, receiver: Value) -> Value:
        if isinstance(member, Descriptor):
            return member.bind(m, receiver, self)
        if not isinstance(receiver, Instance):
            return member
        if isinstance(member, Instance) and (get := member.kind.find(m, "__get__", member)):
            return get.call(m.passing(receiver, self))
        if not isinstance(member, (Function, Wrapper)):
            return member
        if receiver.may_be_derived and isinstance(member, Function) and member.is_abstract:
            return receiver.unseen_member(member.name)
        return Partial(member, [receiver])

    def other_attribute(self, m: Machine, name: str) -> Value:
        if name == "__name__":
            return Const(self.name)
        return self.find(m, name, self) or foreign(name)

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        old = self.members.get(name)
        self.members[name] = m.written(value, forced(old), self.exists) if old else value

    def call(self, call: Call) -> Value:
        m = call.m
        new = self.find(m, "__new__", self)
        made = new.call(call.after(self)) if new else self.allocate(call)
        for instance in m.cases(made):
            if isinstance(instance, Instance) and self in instance.kind.lineage:
                instance.construct(call)
        if self._metaclass_steps_in:  # it may hand out one instance many times
            m.escape([made], call.site)
            m.disturb([made])
        return made

    def allocate(self, call: Call) -> Instance:
        instance = Instance(call.m, self)
        for base in self.lineage:
            if isinstance(base, Base):
                base.allocate(call, instance)
        return instance

    @cached_property
    def _metaclass_steps_in(self) -> bool:
        for base in self.lineage:
            if isinstance(base, Class):
                meta = base.members.get("__metaclass__")
                if written := base.code.body.metaclass:
                    with self.m.back_when(base.exists):
                        meta = self.m.evaluate(base.scope, written)
                if isinstance(meta, Class) and "__call__" in meta.members:
                    return True
        return False

    def disturb(self, m: Machine, names: Collection[str] | None) -> Iterable[Value]:
        if self._frame:
            self._frame.blur(self.members if names is None else names)
        return ()

    def held(self) -> Iterable[Value]:
        return self._frame.names.values() if self._frame else ()


class Instance(Value):
    may_be_derived = False  # made up for an entry point: the real one may be of a subclass
    dict_contents: Dict | None = None

    def __init__(self, m: Machine, kind: Class) -> None:
        self.kind = kind
        self.fields = Dict(m)
        self._guesses: dict[str, Value] = {}

    def construct(self, call: Call) -> None:
        if constructor := self.kind.find(call.m, "__init__", self):
            constructor.call(call)
        else:
            call.m.escape(call.values(), call.site)
            self.fields.entries.update((Const(k), v) for k, v in call.keywords.items())

    def find(self, m: Machine, name: str) -> Value | None:
        key = Const(name)
        if key in self.fields.entries:
            return self.fields.item(m, key)
        if name == "__dict__":
            return self.fields
        if name == "__class__":
            return self.kind
        member = self.kind.find(m, name, self)
        return blurred(member) if type(member) is Const and self.fields.is_open else member

    def other_attribute(self, m: Machine, name: str) -> Value:
        if found := self.find(m, name):
            return found
        if not self.kind.has_unseen_base and (hook := self.kind.find(m, "__getattr__", self)):
            return hook.call(m.passing(Const(name)))
        return self.unseen_member(name)

    def unseen_member(self, name: str) -> Value:
        if name not in self._guesses:
            self._guesses[name] = guess = foreign(name)
            guess.known[OWNER] = self  # if it is a method, it gets the instance
        return self._guesses[name]

    def has(self, m: Machine, name: str) -> Guard:
        if Const(name) in self.fields.entries:
            return self.fields.contains(m, Const(name))
        if any(isinstance(base, Class) and name in base.members for base in self.kind.lineage):
            return TRUE
        unsure = self.may_be_derived or self.kind.has_unseen_base or self.fields.is_open
        return m.logic.atom() if unsure or self.kind.find(m, "__getattr__", self) else FALSE

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        hook = self.kind.find(m, "__setattr__", self)
        if isinstance(hook, Partial):
            hook.call(m.passing(Const(name), value))
        else:
            self.store(m, name, value)

    def store_named(self, call: Call) -> None:
        """`object.__setattr__`."""
        name = text_of(call.get(0))
        if name is None:
            call.m.escape([call.get(1)], call.site)
            self.fields.set_item(call.m, Unknown(), Unknown())
        else:
            self.store(call.m, name, call.get(1))

    def store(self, m: Machine, name: str, value: Value) -> None:
        if name == "__dict__":
            table = contents_of(value)
            if isinstance(table, Dict):
                self.fields = table
            else:
                self.fields.merge(m, table)
            return
        for base in self.kind.lineage:
            if isinstance(base, Class) and name in base.members:
                member = forced(base.members[name])
                if setter := getattr(member, "setter", None):
                    setter.call(m.passing(self, value))
                    return
                if isinstance(member, (Const, Choice)):
                    self.fields.entries.setdefault(Const(name), member)
                break
        self.fields.set_item(m, Const(name), value)

    def special(self, m: Machine, name: str, *args: Value) -> Value | None:
        method = self.kind.find(m, name, self)
        return method.call(m.passing(*args)) if method else None

    def call(self, call: Call) -> Value:
        method = self.kind.find(call.m, "__call__", self)
        return method.call(call) if method else call.unseen(self)

    def truth(self, m: Machine) -> Guard:
        sized = any(self.kind.find(m, name, self) for name in ("__len__", "__bool__"))
        return m.logic.atom() if sized else TRUE

    def item(self, m: Machine, key: Value) -> Value:
        return self.special(m, "__getitem__", key) or super().item(m, key)

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        if not self.special(m, "__setitem__", key, value):
            super().set_item(m, key, value)

    def iterator(self, m: Machine) -> Value:
        return self.special(m, "__iter__") or self

    def elements(self, m: Machine) -> tuple[Sequence[Value], bool]:
        iterator = self if self.kind.find(m, "__next__", self) else self.iterator(m)
        if not isinstance(iterator, Instance):
            return iterator.elements(m)
        step = iterator.special(m, "__next__") or iterator.special(m, "next")
        return ([step], False) if step else super().elements(m)

    def enter(self, m: Machine, body: Block) -> None:
        entry = m.path
        entered = self.special(m, "__enter__")
        if entered is None:
            m.escape([self])
            m.library.enter_unseen(m, foreign(), body)
            return
        body(entered)
        with m.cleaning_up(entry):
            self.special(m, "__exit__", Unknown(), Unknown(), Unknown())

    def held(self) -> Iterable[Value]:
        return [self.fields, self.kind, self.dict_contents or NONE]

    def disturb(self, m: Machine, names: Collection[str] | None) -> Iterable[Value]:
        parts: list[Value] = [self.dict_contents or NONE]
        if names is None:
            return [self.fields, *parts]
        for key, value in self.fields.entries.items():
            if value in (NONE, NO) or text_of(key) in names:
                self.fields.entries[key] = blurred(value)
                parts.append(value)
        return parts


class Super(Value):
    def __init__(self, after: Value, receiver: Instance | Class) -> None:
        self.after = after
        self.receiver = receiver

    def other_attribute(self, m: Machine, name: str) -> Value:
        receiver = self.receiver
        kind = receiver.kind if isinstance(receiver, Instance) else receiver
        if self.after in kind.lineage:
            if found := kind.find(m, name, receiver, kind.lineage.index(self.after) + 1):
                return found
            if name == "__new__" and not kind.has_unseen_base:
                return Native(new_object)
            if name == "__setattr__" and isinstance(receiver, Instance):
                return Native(receiver.store_named, receiver)
            if not kind.has_unseen_base and name == "__init__":
                return Native(lambda call: m.escape(call.values(), call.site))
        return receiver.unseen_member(name) if isinstance(receiver, Instance) else foreign(name)


def new_object(call: Call) -> Value:
    """`object.__new__`."""
    kind = call.get(0)
    return kind.allocate(call.rest()) if isinstance(kind, Class) else foreign()
