"""Python's built-in functions."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Sequence
from typing import Any

from tfdoctor.static.engine import operators
from tfdoctor.static.engine.calls import Call, Tested, combine_values, leaves
from tfdoctor.static.engine.classes import Class, Descriptor, Instance, Super
from tfdoctor.static.engine.containers import Dict, Seq
from tfdoctor.static.engine.functions import Enumerated, Function, Generator, Partial
from tfdoctor.static.engine.logic import FALSE, TRUE, Guard
from tfdoctor.static.engine.loops import Counted, Endless
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import (
    ABSENT,
    NONE,
    Const,
    Unknown,
    Value,
    constant,
    foreign,
)
from tfdoctor.static.library.registry import MODELS, External, data, model
from tfdoctor.static.library.strings import KnownPath

_PYTHON2_NAMES = ("xrange", "unicode", "basestring", "long", "raw_input", "reduce", "execfile")
NAMES = {*dir(builtins), *_PYTHON2_NAMES, "exit", "quit", "file", "display"}
_MAX_RANGE = 3
_MAX_COUNT = 1 << 30


@model("builtins.print", "builtins.repr", "builtins.id", "builtins.display", "builtins.dir")
def inspect_only(call: Call) -> Value:
    return Unknown()


@model("builtins.exit", "builtins.quit", "sys.exit", "os._exit", "os.abort")
def _exit(call: Call) -> None:
    call.m.abandon()


@model("builtins.range", "builtins.xrange")
def _range(call: Call) -> Value:
    usual = [_usual_number(call.m, argument) for argument in call.args]
    if not (0 < len(usual) < 4 and all(type(n) is int for n in usual) and usual[2:] != [0]):
        return Unknown().computed("range", *call.args)
    numbers = range(*usual)[:_MAX_COUNT]
    is_certain = all(type(argument) is Const for argument in call.args)
    if is_certain and len(numbers) <= _MAX_RANGE:
        return Seq(call.m, map(Const, numbers))
    return Counted(len(numbers))


def _usual_number(m: Machine, value: Value) -> Any:
    """A constant, or the one constant that an option may be."""
    known = [option.value for _, option in m.options(value) if type(option) is Const]
    return known[0] if len(known) == 1 else None


def _sequence(call: Call, kind: type, ordered: bool = True) -> Value:
    def convert(source: Value) -> Value:
        if type(source) is Unknown:
            return source.part()
        items, exact = source.elements(call.m)
        return Seq(call.m, items, exact and (ordered or len(items) < 2), kind)

    return call.m.spread(call.args[0], convert) if call.args else Seq(call.m, kind=kind)


MODELS.update(
    {
        "builtins.list": lambda call: _sequence(call, list),
        "builtins.tuple": lambda call: _sequence(call, tuple),
        "builtins.set": lambda call: _sequence(call, set, ordered=False),
        "builtins.frozenset": lambda call: _sequence(call, set, ordered=False),
        "builtins.sorted": lambda call: _sequence(call, list, ordered=False),
        "builtins.reversed": lambda call: _sequence(call, list, ordered=False),
        "collections.deque": lambda call: _sequence(call, list, ordered=False),
        "builtins.iter": lambda call: call.get(0) if len(call.args) == 1 else data(call),
        "builtins.bool": lambda call: call.m.boolean(call.m.truth_of(call.get(0))),
    }
)


@model("builtins.dict", "collections.OrderedDict")
def make_dict(call: Call) -> Dict:
    result = Dict(call.m)
    result.do_update(call)
    return result


@model("builtins.len")
def _len(call: Call) -> Value:
    def measure(value: Value) -> Value:
        if isinstance(value, Unknown):
            return value.known.setdefault(len, Unknown())
        if isinstance(value, (Seq, Dict)):
            items, exact = value.elements(call.m)
            if exact:
                return Const(len(items))
        return Unknown()

    return call.m.spread(call.get(0), measure)


def _wrap_each(m: Machine, items: Sequence[Value], wrap: Iterable[Value]) -> list[Value]:
    """Wrapped items are there on the same paths as the items."""
    return [
        m.choose((guard, ABSENT if option is ABSENT else new) for guard, option in m.options(item))
        for item, new in zip(items, wrap, strict=True)
    ]


@model("builtins.enumerate")
def _enumerate(call: Call) -> Value:
    m, source = call.m, call.get(0)
    if isinstance(source, Endless):
        return source
    if isinstance(source, Generator):
        return Enumerated(source)
    items, exact = source.elements(m)
    start = constant(call.get(1, "start", default=Const(0)))
    counted = exact and type(start) is int
    position = Unknown().computed("enumerate", source)
    pairs = (
        Seq(
            m,
            [Const(start + index) if counted else position.item(m, Unknown()), m.present(item)],
            kind=tuple,
        )
        for index, item in enumerate(items)
    )
    return Seq(m, _wrap_each(m, items, pairs), exact)


@model("builtins.zip", "itertools.izip")
def _zip(call: Call) -> Value:
    m = call.m
    combine_values(m, call.args, call.site)
    columns = [
        (source.sample(m), False) if isinstance(source, Generator) else source.elements(m)
        for source in call.args
    ]
    if call.incomplete:  # zip(*rows)
        rows = list(leaves(call.keywords.values()))
        samples = [value for value in rows if value is not ABSENT]
        return Seq(m, [Seq(m, [*samples, *call.args], False)], False)
    lengths = [len(items) for items, exact in columns if exact]
    if len(lengths) == len(columns):
        rows_of = zip(*(items for items, _ in columns), strict=False)
        return Seq(m, [Seq(m, row, kind=tuple) for row in rows_of])
    length = min(lengths, default=1)
    if not all(items for items, _ in columns):
        return Seq(m)
    filled = [items if exact else [m.any_of(items)] * length for items, exact in columns]
    return Seq(m, [Seq(m, row, kind=tuple) for row in zip(*filled, strict=False)], False)


@model("builtins.map")
def _map(call: Call) -> Value:
    m = call.m
    rows, exact = _zip(call.passing(*call.args[1:])).elements(m)
    if len(rows) > 16:
        return data(call)
    results = [call.get(0).call(call.passing(*row.elements(m)[0])) for row in rows]
    return Seq(m, results, exact)


@model("builtins.filter")
def _filter(call: Call) -> Value:
    return Seq(call.m, call.get(1).elements(call.m)[0]).some(call.m)


@model("builtins.next")
def _next(call: Call) -> Value:
    def advance(source: Value) -> Value:
        if isinstance(source, Generator):
            return source.do_next(call)
        stepped = isinstance(source, Instance) and source.special(call.m, "__next__")
        return stepped or call.m.any_of(source.elements(call.m)[0])

    return call.m.spread(call.get(0), advance)


@model("builtins.sum")
def _aggregate(call: Call) -> Value:
    m = call.m
    total: Value = Unknown()
    for value in leaves(call.args):
        if value is not ABSENT:
            total = operators.binary(m, "+", total, value)
    return total


@model("builtins.min", "builtins.max")
def _extreme(call: Call) -> Value:
    result = _aggregate(call)
    compares_arguments = len(call.args) > 1 and not call.keywords
    if compares_arguments and not any(isinstance(value, Seq) for value in call.args):
        call.m.emit(Tested(result, call.site))
    return result


def _conversion(kind: type) -> None:
    def convert(call: Call) -> Value:
        def one(value: Value) -> Value:
            if kind is str and isinstance(value, KnownPath):
                return Const(value.ending)
            if type(value) is Const and len(call.args) == 1:
                try:
                    return Const(kind(value.value))
                except (TypeError, ValueError, OverflowError):
                    pass
            result = value.part() if type(value) is Unknown and value.marks else Unknown()
            return result.computed(kind.__name__, value)

        return operators.lift(call.m, [call.get(0, default=Unknown())], one)

    MODELS[f"builtins.{kind.__name__}"] = convert


for _kind in (int, float, str):
    _conversion(_kind)


@model("builtins.isinstance")
def _isinstance(call: Call) -> Value:
    m = call.m
    kinds = list(leaves([call.get(1)]))
    return m.spread(call.get(0), lambda value: m.boolean(_is_instance(m, value, kinds)))


def _is_instance(m: Machine, value: Value, kinds: list[Value]) -> Guard:
    if isinstance(value, Unknown):
        return value.test(m, ("isinstance", *kinds))
    if isinstance(value, Instance):
        if any(kind in value.kind.lineage for kind in kinds):
            return TRUE
        sure = not value.may_be_derived and all(isinstance(kind, Class) for kind in kinds)
        return FALSE if sure else m.logic.atom()
    own = type(value.value) if type(value) is Const else getattr(value, "kind", None)
    own = dict if isinstance(value, Dict) else own
    verdict = FALSE
    for kind in kinds:
        name = kind.canonical if isinstance(kind, External) else ""
        name = "builtins.str" if name.endswith(("string_types", "basestring")) else name
        builtin = getattr(builtins, name[9:], None) if name.startswith("builtins.") else None
        if isinstance(builtin, type) and isinstance(own, type):
            if issubclass(own, builtin):
                return TRUE
        elif value != NONE and builtin not in (str, int, float, bool):
            verdict = m.logic.atom()
    return verdict


@model("builtins.callable")
def _callable(call: Call) -> Value:
    def test(value: Value) -> Value:
        if isinstance(value, (Function, Class, Partial, Const, Seq, Dict)):
            return Const(not isinstance(value, (Const, Seq, Dict)))
        return Unknown()

    return call.m.spread(call.get(0), test)


@model("builtins.type")
def _type(call: Call) -> Value:
    subject = call.get(0)
    return subject.kind if isinstance(subject, Instance) else foreign()


@model("builtins.super")
def _super(call: Call) -> Value:
    frame = call.site.frame
    owner = frame.function.owner if isinstance(frame.function, Function) else None
    receiver = call.get(1, default=frame.receiver or NONE)
    after = owner or call.get(0)
    if isinstance(receiver, (Instance, Class)):
        return Super(after, receiver)
    call.m.escape([receiver], call.site)
    return foreign()


class Property(Descriptor):
    def __init__(self, getter: Value, setter: Value | None = None, caches: bool = False) -> None:
        self.getter = getter
        self.setter = setter
        self.caches = caches

    def bind(self, m: Machine, receiver: Value, owner: Class) -> Value:
        if not isinstance(receiver, Instance):
            return self
        getter = self.getter
        if isinstance(getter, Function) and getter.is_abstract:
            return receiver.unseen_member(getter.name)
        value = getter.call(m.passing(receiver))
        if self.caches and isinstance(getter, Function):
            receiver.fields.set_item(m, Const(getter.name), value)
        return value

    def do_setter(self, call: Call) -> Value:
        return Property(self.getter, call.get(0))


class Unbound(Descriptor):
    """A static method, or a class method."""

    def __init__(self, function: Value, takes_class: bool) -> None:
        self.function = function
        self.takes_class = takes_class

    def bind(self, m: Machine, receiver: Value, owner: Class) -> Value:
        return Partial(self.function, [owner]) if self.takes_class else self.function


@model("builtins.property", "abc.abstractproperty")
def _property(call: Call) -> Value:
    return Property(call.get(0, "fget"), call.args[1] if len(call.args) > 1 else None)


MODELS["functools.cached_property"] = lambda call: Property(call.get(0), caches=True)
MODELS["builtins.staticmethod"] = lambda call: Unbound(call.get(0), takes_class=False)
MODELS["builtins.classmethod"] = lambda call: Unbound(call.get(0), takes_class=True)
