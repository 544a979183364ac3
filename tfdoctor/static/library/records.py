"""Classes that hold data: named tuples, dataclasses and subclasses of `dict`. And their copies."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from functools import partial

from tfdoctor.source.lowering import text
from tfdoctor.static.engine.calls import Call
from tfdoctor.static.engine.classes import Base, Class, Instance, new_object
from tfdoctor.static.engine.containers import Dict, Seq, contents_of
from tfdoctor.static.engine.functions import Partial, Wrapper
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import (
    NONE,
    Choice,
    Native,
    Value,
    foreign,
    text_of,
)
from tfdoctor.static.library.registry import ATTRIBUTES, BASES, MODELS, always, data, model
from tfdoctor.static.library.settings import Settings

MODELS["builtins.object.__new__"] = new_object
MODELS["six.with_metaclass"] = MODELS["future.utils.with_metaclass"] = lambda call: Seq(
    call.m, call.args[1:], kind=tuple
)


@model("builtins.object.__setattr__")
def _store(call: Call) -> Value | None:
    owner = call.get(0)
    if not isinstance(owner, Instance):
        return data(call)
    owner.store_named(call.rest())
    return None


@model("collections.namedtuple")
def _namedtuple(call: Call) -> Value:
    listed = call.get(1, "field_names")
    written = text_of(listed)
    if written is None:
        written = " ".join(text_of(field) or "?" for field in listed.elements(call.m)[0])
    return foreign() if "?" in written else Record(written.replace(",", " ").split())


class Record(Base):
    """The class of a named tuple."""

    def __init__(self, fields: list[str]) -> None:
        self.fields = fields

    def call(self, call: Call) -> Value:
        items = [call.get(i, name, default=foreign()) for i, name in enumerate(self.fields)]
        record = Seq(call.m, items, kind=tuple)
        record.fields = self.fields
        return record

    def allocate(self, call: Call, instance: Instance) -> None:
        for index, field in enumerate(self.fields):
            instance.store(call.m, field, call.get(index, field, default=foreign()))

    def inherited(self, m: Machine, instance: Instance, name: str) -> Value | None:
        return Native(lambda call: None) if name == "__init__" else None


@model("dataclasses.dataclass")
def _dataclass(call: Call) -> Value:
    if not call.args:
        return Native(_dataclass)
    kind = call.args[0]
    if isinstance(kind, Class):
        kind.members.setdefault("__init__", Wrapper(partial(_fill_fields, kind)))
    return kind


def _fill_fields(kind: Class, call: Call) -> None:
    m, instance = call.m, call.get(0)
    for index, name in enumerate(dict.fromkeys(_annotated_names(kind)), 1):
        default = kind.find(m, name, kind) or foreign(name)
        instance.set_attribute(m, name, call.get(index, name, default=default))
    if finish := kind.find(m, "__post_init__", instance):
        finish.call(call.passing())


def _annotated_names(kind: Class) -> Iterator[str]:
    for base in reversed(kind.lineage):
        body = base.code.at.child_by_field_name("body") if isinstance(base, Class) else None
        for statement in body.named_children if body else ():
            for line in statement.named_children[:1]:
                if line.type == "assignment" and line.child_by_field_name("type"):
                    yield text(line.children[0])


MODELS["dataclasses.field"] = lambda call: call.get(None, "default", default=foreign())


_DICT_METHODS = {
    *("__init__", "__getitem__", "__setitem__", "__iter__", "__len__"),
    *Dict.methods,
}


def _dict_method(name: str, call: Call) -> Value:
    m, table = call.m, contents_of(call.get(0))
    if name == "__getitem__":
        return table.item(m, call.get(1))
    if name == "__setitem__":
        table.set_item(m, call.get(1), call.get(2))
        return NONE
    if name == "__len__" or not isinstance(table, Dict):
        return data(call)
    method = {"__init__": "update", "__iter__": "keys"}.get(name, name)
    return table.attribute(m, method).call(call.rest())


class DictClass(Base):
    def allocate(self, call: Call, instance: Instance) -> None:
        instance.dict_contents = Dict(call.m)

    def inherited(self, m: Machine, instance: Instance, name: str) -> Value | None:
        if name in _DICT_METHODS and instance.dict_contents:
            return Partial(Native(partial(_dict_method, name)), [instance])
        return None


BASES["builtins.dict"] = BASES["collections.OrderedDict"] = DictClass()
for _name in _DICT_METHODS:
    ATTRIBUTES[f"builtins.dict.{_name}"] = always(Wrapper(partial(_dict_method, _name)))


MODELS["copy.copy"] = lambda call: _copy(call.m, call.get(0), 1)
MODELS["copy.deepcopy"] = lambda call: _copy(call.m, call.get(0), 5)


def _copy(m: Machine, value: Value, depth: int) -> Value:
    m.spend(1)
    if type(value) is Choice:
        return m.spread(value, lambda option: _copy(m, option, depth))
    if not depth or not isinstance(value, (Seq, Dict, Instance, Settings)):
        return value
    twin = copy.copy(value)
    if isinstance(twin, Seq):
        twin.items = [_copy(m, item, depth - 1) for item in twin.items]
    elif isinstance(twin, Dict):
        twin.entries = {key: _copy(m, item, depth - 1) for key, item in twin.entries.items()}
    elif isinstance(twin, Instance):
        tables = {
            table: _copy(m, table, depth) for table in (twin.fields, twin.dict_contents) if table
        }
        vars(twin).update(
            {name: tables[table] for name, table in vars(twin).items() if type(table) is Dict}
        )
    else:
        twin.known = dict(twin.known)
    return twin
