"""The protocol that every value follows, and the simplest values."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from tfdoctor.static.engine.logic import FALSE, TRUE, Doubt, Guard

if TYPE_CHECKING:
    from tfdoctor.static.engine.calls import Call, Site
    from tfdoctor.static.engine.machine import Machine

Block = Callable[["Value"], None]
OWNER = object()  # in `Unknown.known`, the object that it is a member of


class Value:
    """What an expression may evaluate to. A method `do_x` models the Python method `x`."""

    methods: ClassVar[dict[str, str]] = {}
    is_nest = False  # a container or a choice

    def __init_subclass__(cls) -> None:
        cls.methods = {name[3:]: name for name in dir(cls) if name.startswith("do_")}

    @property
    def sets(self) -> Collection[str] | None:
        """The attributes that calling it is seen to set. None unless it is the user's function."""
        return None

    def attribute(self, m: Machine, name: str) -> Value:
        if name in self.methods:
            return Native(getattr(self, self.methods[name]), self)
        return self.other_attribute(m, name)

    def other_attribute(self, m: Machine, name: str) -> Value:
        return Unknown(name)

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        m.escape([value])

    def call(self, call: Call) -> Value:
        return call.unseen(self)

    def truth(self, m: Machine) -> Guard:
        return TRUE

    def item(self, m: Machine, key: Value) -> Value:
        m.escape([self])
        return Unknown(plain=False)

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        m.escape([value])

    def elements(self, m: Machine) -> tuple[Sequence[Value], bool]:
        """What iteration yields, and whether that is exact or only a sample of each sort."""
        return [self.item(m, Unknown())], False

    def unpack(self, m: Machine, count: int) -> Sequence[Value]:
        items, exact = self.elements(m)
        if exact and len(items) == count:
            return items
        return [m.any_of(items) for _ in range(count)]

    def enter(self, m: Machine, body: Block) -> None:
        """Run the body of a `with` statement."""
        body(self)

    def operate(self, m: Machine, operator: str, other: Value, reflected: bool) -> Value | None:
        """The result of a binary operator, or None to leave it to the other operand."""
        return None

    def held(self) -> Iterable[Value]:
        """What code that is given this value can reach through it."""
        return ()

    def lose(self, m: Machine, site: Site) -> None:
        """Unseen code has got hold of this value."""

    def disturb(self, m: Machine, names: Collection[str] | None) -> Iterable[Value]:
        """Unseen code may have changed it. Returns the parts that may have changed too.

        With `names`, it is taken to set only those attributes, and any that await a value.
        """
        return ()

    def absorb(self, m: Machine, others: Choice) -> Value | None:
        """One value that stands for several of this type, where a choice grows too wide."""
        return None

    def derive(self, call: Call, callee: Value) -> Value | None:
        """What unseen code returns when it is given this value, if more than unknown."""
        return None


class Native(Value):
    """A callable whose effect is modelled."""

    def __init__(self, model: Callable[[Call], Value | None], *holds: Value) -> None:
        self.model = model
        self.holds = holds

    def call(self, call: Call) -> Value:
        return self.model(call) or NONE

    def held(self) -> Iterable[Value]:
        return self.holds


class Manager(Value):
    """A context manager whose effect is modelled."""

    def __init__(self, around: Callable[[Block], None], *holds: Value) -> None:
        self.around = around
        self.holds = holds

    def enter(self, m: Machine, body: Block) -> None:
        self.around(body)

    def do___enter__(self, call: Call) -> Value:
        # Entered by hand, it has no end that could be followed.
        return call.unseen(self)

    def held(self) -> Iterable[Value]:
        return self.holds


class Choice(Value):
    """One of several values, each under its own guard. Only the machine looks inside."""

    is_nest = True
    untangled: Sequence[tuple[Guard, Value]] | None = None

    def __init__(self, options: Sequence[tuple[Guard, Value]]) -> None:
        self.options = options

    def attribute(self, m: Machine, name: str) -> Value:
        return m.spread(self, lambda value: value.attribute(m, name))

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        for owner in m.cases(self):
            owner.set_attribute(m, name, value)

    def call(self, call: Call) -> Value:
        return call.m.spread(self, lambda value: value.call(call))

    def truth(self, m: Machine) -> Guard:
        result = FALSE
        for guard, value in m.options(self):
            result = m.logic.either(result, m.logic.both(guard, value.truth(m)))
        return result

    def item(self, m: Machine, key: Value) -> Value:
        return m.spread(self, lambda value: value.item(m, key))

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        for owner in m.cases(self):
            owner.set_item(m, key, value)

    def elements(self, m: Machine) -> tuple[Sequence[Value], bool]:
        found = [(guard, value.elements(m)) for guard, value in m.options(self) if value != NONE]
        guards = [guard for guard, _ in found]
        if all(exact and len(items) == len(found[0][1][0]) for _, (items, exact) in found):
            columns = zip(*(items for _, (items, _) in found), strict=True)
            return [m.choose(zip(guards, column, strict=True)) for column in columns], True
        longest = max(len(items) for _, (items, _) in found)
        rows = [[*items, *[ABSENT] * (longest - len(items))] for _, (items, _) in found]
        return [m.choose(zip(guards, c, strict=True)) for c in zip(*rows, strict=True)], False

    def unpack(self, m: Machine, count: int) -> Sequence[Value]:
        found = [(guard, value.unpack(m, count)) for guard, value in m.options(self)]
        return [m.choose((guard, items[i]) for guard, items in found) for i in range(count)]

    def enter(self, m: Machine, body: Block) -> None:
        for value in m.cases(self):
            value.enter(m, body)

    def held(self) -> Iterable[Value]:
        return (value for _, value in self.options)

    def disturb(self, m: Machine, names: Collection[str] | None) -> Iterable[Value]:
        return self.held()


class Const(Value):
    """A number, a string, None, or a slice of those."""

    origin: Site | None = None  # of a None that nobody wrote

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is Const
            and type(self.value) is type(other.value)
            and self.value == other.value
        )

    def __hash__(self) -> int:
        return 0 if type(self.value) is slice else hash(self.value)

    def other_attribute(self, m: Machine, name: str) -> Value:
        if type(self.value) is not str:
            return Unknown(name)
        return Native(lambda call: m.library.string_method(self.value, name, call))

    def truth(self, m: Machine) -> Guard:
        return TRUE if self.value else FALSE

    def item(self, m: Machine, key: Value) -> Value:
        try:
            return Const(self.value[key.value]) if type(key) is Const else Unknown()
        except (TypeError, IndexError, ValueError):
            return Unknown()


NONE, YES, NO = Const(None), Const(True), Const(False)
ABSENT = Const(...)  # an item of a container, on the paths where it was never put in


class Unknown(Value):
    """A value that wasn't worked out. It keeps its identity, so two tests of it agree.

    A plain one is mere data. Any other may be, or lead to, code that does anything.
    `marks` say where the data came from, and pass on to what is computed from it.
    """

    marks: frozenset[object] = frozenset()
    doubt = Doubt.DATA  # of the tests that are made of it
    ending = ""  # of a string whose start is unknown
    receiver: Unknown | None = None  # what it is an attribute of
    # How it came about: an operator, "()", "[]", ":", or a built-in's name. A constant that
    # a loop changes has "loop", with its first value and the loop's depth.
    operation = ""
    operands: Sequence[Value] = ()

    def __init__(self, name: str = "", plain: bool = True) -> None:
        self.name = name
        self.plain = plain
        self.known: dict[object, Value] = {}
        self._tests: dict[object, Guard] = {}
        self._equals_any = FALSE

    @property
    def is_blank(self) -> bool:
        """Whether it is mere data, and nothing is known of it, not even that it isn't None."""
        return self.plain and not (
            self.marks or self.ending or self.known or self._equals_any != FALSE
        )

    def computed(self, operation: str, *operands: Value) -> Unknown:
        self.operation, self.operands = operation, operands
        return self

    def part(self, name: str = "") -> Unknown:
        part = Unknown(name, self.plain)
        if self.marks and name not in ("shape", "dtype", "size", "ndim"):
            part.marks = self.marks
        return part

    def other_attribute(self, m: Machine, name: str) -> Value:
        if name not in self.known:
            self.known[name] = part = self.part(name)
            part.receiver = self
        return m.narrow(self.known[name])

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        self._store(m, name, value)

    def item(self, m: Machine, key: Value) -> Value:
        if key not in self.known:
            self.known[key] = self.part().computed("[]", self, key)
        return m.narrow(self.known[key])

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        self._store(m, key, value)

    def _store(self, m: Machine, key: object, value: Value) -> None:
        m.escape([value])
        self.known[key] = m.select(m.path, value, self.known.get(key) or self.part())

    def unpack(self, m: Machine, count: int) -> Sequence[Value]:
        return [self.part() for _ in range(count)]

    def enter(self, m: Machine, body: Block) -> None:
        if self.plain:
            body(self.part())
        else:
            m.library.enter_unseen(m, self, body)

    def test(self, m: Machine, question: object) -> Guard:
        if question not in self._tests:
            self._tests[question] = m.logic.atom(self.doubt)
        return self._tests[question]

    @property
    def limits(self) -> list[Value]:
        """What it has been tested to be above or below."""
        return [each[1] for each in self._tests if type(each) is tuple and each[0] in ("<", ">")]

    def equals(self, m: Machine, other: Const) -> Guard:
        """No two different constants are equal to it on one path."""
        if other not in self._tests:
            self._tests[other] = m.logic.both(m.logic.atom(self.doubt), -self._equals_any)
            self._equals_any = m.logic.either(self._equals_any, self._tests[other])
        return self._tests[other]

    def truth(self, m: Machine) -> Guard:
        return m.logic.both(-self.equals(m, NONE), self.test(m, bool))

    def held(self) -> Iterable[Value]:
        return self.known.values()

    def disturb(self, m: Machine, names: Collection[str] | None) -> Iterable[Value]:
        for name in names or ():
            self.known.pop(name, None)
        return [self.known[OWNER]] if OWNER in self.known else ()


class Deferred(Value):
    """A binding that is worked out when it is first read. Most imports never are."""

    def __init__(self, compute: Callable[[], Value]) -> None:
        self._compute: Callable[[], Value] | None = compute
        self._value: Value | None = None

    def force(self) -> Value:
        if compute := self._compute:
            self._compute = None  # a cycle finds an unknown
            self._value = compute()
        return self._value or Unknown(plain=False)

    def held(self) -> Iterable[Value]:
        return [self._value] if self._value else []


def constant(value: Value) -> Any:
    """The Python value of a constant. `...` for anything else."""
    return value.value if type(value) is Const else ...


def text_of(value: Value) -> str | None:
    return value.value if type(value) is Const and type(value.value) is str else None


def implicit_none(origin: Site) -> Const:
    none = Const(None)
    none.origin = origin
    return none


def foreign(name: str = "") -> Unknown:
    return Unknown(name, plain=False)


def blurred(value: Value) -> Value:
    """What a cell holds once unseen code may have written to it.

    Constants are forgotten, since they decide tests. Objects are taken to stay.
    """
    if type(value) is Const:
        return value if value is ABSENT else Unknown(plain=value.value is not None)
    if type(value) is not Choice:
        return value
    if all(
        (type(v) is Const and v is not ABSENT) or (type(v) is Unknown and not v.marks)
        for _, v in value.options
    ):
        return Unknown(plain=all(v != NONE and getattr(v, "plain", True) for _, v in value.options))
    return Choice([(guard, blurred(option)) for guard, option in value.options])
