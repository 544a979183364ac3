"""The state of one interpreted run.

There is one pass over the program. Both sides of an undecided test run, each under its guard,
and a write under a guard keeps the old value for the other paths.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from tfdoctor.static.engine import expressions, statements
from tfdoctor.static.engine.budget import Budget
from tfdoctor.static.engine.calls import Call, Called, Site, Tested
from tfdoctor.static.engine.functions import Function
from tfdoctor.static.engine.logic import FALSE, TRUE, Guard, Logic
from tfdoctor.static.engine.values import (
    ABSENT,
    NO,
    YES,
    Block,
    Choice,
    Const,
    Unknown,
    Value,
    foreign,
)

if TYPE_CHECKING:
    from tfdoctor.source.file import SourceFile
    from tfdoctor.source.project import Project
    from tfdoctor.source.syntax import Code, Statement
    from tfdoctor.static.engine.frames import Attempt, Frame, Loop
    from tfdoctor.static.engine.modules import Module

# Guards can grow exponentially. Past these bounds, one is replaced by a new, unrelated atom.
_TANGLED = 16  # its size, beyond that of the path
_MAX_PRODUCT = 200  # of its size and the path's
_ALWAYS_CHEAP = 2  # a size that is kept whatever the path's
_MAX_EXITS = 24  # atoms that tell which paths are still alive
_COSTLY = 48  # operations to join guards once
_WIDE_CHOICE = 8
_TOO_WIDE_CHOICE = 40
T = TypeVar("T")
NameTest = Callable[[str], object]


class Library(Protocol):
    """Everything that the interpreted program doesn't define itself."""

    def module(self, m: Machine, name: str) -> Value: ...
    def knows(self, value: Unknown) -> bool: ...
    def as_base(self, value: Value) -> Value: ...
    def may_use_ambient(self, source: SourceFile) -> bool: ...
    def promises_progress(self, code: Code) -> bool: ...
    def builtin(self, m: Machine, name: str) -> Value | None: ...
    def unseen_method(self, callee: Value, call: Call) -> Value | None: ...
    def string_method(self, string: str, name: str, call: Call) -> Value: ...
    def enter_unseen(self, m: Machine, manager: Unknown, body: Block) -> None: ...


class Machine:
    site: Site  # the statement that is running
    execute = statements.execute
    evaluate = expressions.evaluate

    def __init__(self, project: Project, library: Library, script: str) -> None:
        self.project = project
        self.library = library
        self.script = script
        self.budget = Budget(self)
        self.logic = Logic(self.budget.review)
        self.path: Guard = TRUE
        # Paths that raised or exited are kept apart from `path`, which so stays small.
        self.alive: Guard = TRUE
        self.stack: list[Frame] = []
        self.all_frames: list[Frame] = []
        self.loops: list[Loop] = []
        self.attempts: list[Attempt] = []  # `try` bodies that are running
        self.handling: list[Attempt] = []  # those whose handler is running
        self.context: dict[str, Value] = {}  # what `with` blocks have installed
        self.defaults: dict[str, Value] = {}  # the same, installed for good
        self.tracked: list[Value] = []  # values that care whether they escape
        self.in_thread = False
        # A quick pass replaces these two. Given a stand-in, a module needn't run.
        self.call_function: Callable[[Function, Call], Value] = Function.follow
        self.stand_in_for_member: Callable[[Module, SourceFile, str], Value | None] = lambda *_: (
            None
        )
        self.has_skimmed = False
        self.reads_sketches = False
        self.is_hurried = False
        # A decorator may register what it is given. To apply all of a large program's is slow.
        self.applies_all_decorators = False
        self.has_put_off_decorators = False
        self.unseen_calls = 0  # of code that may reach what is ambient
        self.steps = 0
        self.reached: dict[Code, SourceFile] = {}
        self.inner_functions: dict[Code, Value] = {}
        self._clock = 0
        self._alive_is_costly = False
        self._backdated = False
        self._states: dict[type, Any] = {}
        self._listeners: dict[type, list[Callable[[Any], None]]] = defaultdict(list)
        self._call_tests: tuple[NameTest, ...] = ()
        self._call_listeners: list[Callable[[Called], None]] = []

    def dissolve(self) -> None:
        """Break the main cycles. Most values then go at once, without the collector's search."""
        for frame in self.all_frames:
            frame.names.clear()
            frame.postponed.clear()
            frame.result = None
            del frame.globals
        vars(self).clear()

    def state(self, kind: type[T]) -> T:
        """This run's one instance of a class."""
        if kind not in self._states:
            self._states[kind] = kind()
        instance: T = self._states[kind]
        return instance

    def listen(self, kind: type[T], listener: Callable[[T], None]) -> None:
        self._listeners[kind].append(listener)

    def listen_for_calls(self, wants: NameTest, listener: Callable[[Called], None]) -> None:
        """Calls are many, so the test of their names must be one that lasts, as a function does."""
        self._call_tests += (wants,)
        self._call_listeners.append(listener)

    def emit_call(self, name: str, call: Call) -> None:
        event = Called(name, call)
        for index in _passed_by(name, self._call_tests):
            self._call_listeners[index](event)

    def emit(self, event: object) -> None:
        for listener in self._listeners[type(event)]:
            listener(event)

    def statements_of(self, source: SourceFile) -> list[Statement]:
        return source.sketch if self.reads_sketches else source.statements

    def passing(self, *args: Value) -> Call:
        """A call that the running statement makes implicitly."""
        return Call(self, self.site, args, {})

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps + self.logic.operations > self.budget.review_at:
            self.budget.review()

    def now(self) -> int:
        self._clock += 1
        return 0 if self._backdated else self._clock

    @property
    def here(self) -> Guard:
        """The paths that really get to this point."""
        return self.logic.both(self.path, self.alive)

    def truth_of(self, test: Value) -> Guard:
        if not isinstance(test, (Const, Unknown)):
            self.emit(Tested(test, self.site))
        return test.truth(self)

    def decide(self, test: Value) -> Guard:
        """Where a test holds. One with a tangled history is taken as a new question."""
        logic, holds = self.logic, self.truth_of(test)
        if abs(holds) == TRUE:
            return holds
        size = logic.size(holds)
        is_cheap = size <= _ALWAYS_CHEAP or size * logic.size(self.path) < _MAX_PRODUCT
        if is_cheap and not self._is_tangled(holds):
            return holds
        if not logic.overlap(holds, self.path):
            return FALSE
        return TRUE if logic.implies(self.path, holds) else logic.atom()

    def _is_tangled(self, guard: Guard) -> bool:
        return self.logic.size(guard) > self.logic.size(self.path) + _TANGLED

    def checkpoint(self) -> Callable[[], None]:
        """Returns a function that puts control back where it is now."""
        state = self.path, self.alive, self.context, self.site, self.in_thread, self._backdated
        stack, loops, attempts, handling = self.stack, self.loops, self.attempts, self.handling
        lengths = len(stack), len(loops), len(attempts), len(handling)

        def restore() -> None:
            self.path, self.alive, self.context, self.site, self.in_thread, self._backdated = state
            self.stack, self.loops, self.attempts, self.handling = stack, loops, attempts, handling
            del stack[lengths[0] :], loops[lengths[1] :]
            del attempts[lengths[2] :], handling[lengths[3] :]

        return restore

    def abandon(self) -> None:
        """The current paths raise or exit."""
        self.bound_loops(0)
        self.rule_out(self.path)
        self.path = FALSE

    def rule_out(self, paths: Guard) -> None:
        logic = self.logic
        before = logic.operations
        # Older exits are forgotten when there are too many to be worth their cost.
        is_long = logic.height(self.alive) > logic.height(paths) + _MAX_EXITS
        self.alive = -paths if is_long or self._alive_is_costly else logic.both(self.alive, -paths)
        self._alive_is_costly = logic.operations - before > _COSTLY

    def bound_loops(self, depth: int) -> None:
        """Note a way out of the loops from this depth on, unless only an exception leads to it."""
        for loop in self.loops[depth:]:
            loop.bounded = loop.bounded or loop.handlers_outside == len(self.handling)

    def recurs_in(self, loop: Loop) -> bool:
        """Whether what runs now does so on every pass of a loop, or on every so many."""
        logic = self.logic
        going_on = logic.both(logic.both(loop.entered, -loop.broke), self.alive)
        return logic.implies(going_on, self.path) or logic.implies(
            going_on, logic.sometime(self.path)
        )

    @property
    def innermost_loop(self) -> Loop | None:
        return self.loops[-1] if self.loops else None

    def summarized_loops(self) -> set[Loop]:
        """The running ones in which one pass stands for all."""
        return {loop for loop in self.loops if loop.summarized}

    def is_under_unseen_decorator(self, depth: int = 0) -> bool:
        """Whether a running function, from this depth on, has one that can't be followed."""
        functions = (frame.function for frame in self.stack[depth:])
        return any(getattr(each, "gets_arguments_unseen", False) for each in functions)

    def repeats_since(self, time: int) -> bool:
        """Whether what runs now stands for many passes, as seen by something this old."""
        return bool(self.loops) and any(
            each.summarized and each.began >= time for each in self.loops
        )

    def options(self, value: Value) -> Sequence[tuple[Guard, Value]]:
        """What a value can be on the current paths."""
        if type(value) is not Choice:
            return ((TRUE, value),)
        path, overlap = self.path, self.logic.overlap
        if path == TRUE:
            return value.options
        return [option for option in value.options if overlap(option[0], path)]

    def narrow(self, value: Value) -> Value:
        if type(value) is not Choice:
            return value
        options = self.options(value)
        if len(options) == len(value.options):
            return value
        return Choice(options) if len(options) > 1 else options[0][1] if options else Unknown()

    def cases(self, value: Value) -> Iterator[Value]:
        """Each possibility in turn, with the path narrowed to it."""
        entry, survived = self.path, False
        options = self.options(value)
        for guard, option in options:
            self.path = self.logic.both(entry, guard)
            yield option
            survived = survived or self.path != FALSE
        self.path = entry if survived or not options else FALSE

    def spread(self, value: Value, action: Callable[[Value], Value]) -> Value:
        if type(value) is not Choice:
            return action(value)
        if len(value.options) > _WIDE_CHOICE // 2:
            value = Choice(self._untangled(Choice(self.options(value))))
        guards = [guard for guard, _ in self.options(value)]
        results = [action(option) for option in self.cases(value)]
        return self.choose(zip(guards, results, strict=True))

    def choose(self, options: Iterable[tuple[Guard, Value]]) -> Value:
        """One value for these alternatives, whose guards exclude each other."""
        both = self.logic.both
        found: dict[Value, list[Guard]] = {}
        for guard, value in options:
            if type(value) is Choice:
                for inner, option in self._untangled(value):
                    if (combined := both(guard, inner)) != FALSE:
                        found.setdefault(option, []).append(combined)
            elif guard != FALSE:
                found.setdefault(value, []).append(guard)
        self.steps += len(found)
        if len(found) > 1:
            _pool_data(found)
        if len(found) < 2:  # most often so, and then the guards needn't be joined
            return next(iter(found), None) or Unknown()
        merged = self._joined(found)
        if len(merged) > _WIDE_CHOICE:
            merged = self._condense(merged)
        if len(merged) > 1:
            return Choice([(guard, value) for value, guard in merged.items()])
        return next(iter(merged), None) or Unknown()

    def _joined(self, found: dict[Value, list[Guard]]) -> dict[Value, Guard]:
        """One guard for each value. If that gets costly, which is which is a new question."""
        logic = self.logic
        limit = logic.operations + _COSTLY
        merged: dict[Value, Guard] = {}
        for value, (joined, *others) in found.items():
            for guard in others:
                joined = logic.either(joined, guard)
                if logic.operations > limit:
                    return {value: guard for guard, value in self._shuffled(list(found))}
            merged[value] = joined
        return merged

    def _untangled(self, choice: Choice) -> Sequence[tuple[Guard, Value]]:
        """Its options. If their guards have grown too long, which is which is a new question."""
        size = self.logic.size
        if max([size(guard) for guard, _ in choice.options]) <= size(self.path) + _TANGLED:
            return choice.options
        if choice.untangled is None:
            choice.untangled = self._shuffled([value for _, value in choice.options])
        return choice.untangled

    def _shuffled(self, values: Sequence[Value]) -> list[tuple[Guard, Value]]:
        """New guards for these, as a balanced tree of new atoms."""
        if len(values) == 1:
            return [(TRUE, values[0])]
        middle = len(values) // 2
        halves = self._shuffled(values[:middle]), self._shuffled(values[middle:])
        atom = self.logic.atom()
        return [
            (self.logic.both(side, guard), value)
            for side, half in zip((atom, -atom), halves, strict=True)
            for guard, value in half
        ]

    def _condense(self, merged: dict[Value, Guard]) -> dict[Value, Guard]:
        by_type: dict[type, list[tuple[Guard, Value]]] = defaultdict(list)
        condensed: dict[Value, Guard] = {}
        for value, guard in merged.items():
            if type(value) is Const and value.value in (None, ...):
                condensed[value] = guard
            else:
                by_type[Unknown if type(value) is Const else type(value)].append((guard, value))
        for kind, options in by_type.items():
            if kind is Unknown:
                plain = all(value.plain for _, value in options if isinstance(value, Unknown))
                summary: Value | None = Unknown(plain=plain)
            else:
                summary = options[0][1].absorb(self, Choice(options))
            if summary is None and len(options) > _TOO_WIDE_CHOICE:
                self.escape([value for _, value in options])
                summary = foreign()
            for guard, value in options:
                key = summary if summary and len(options) > 1 else value
                condensed[key] = self.logic.either(condensed.get(key, FALSE), guard)
        return condensed

    def select(self, guard: Guard, value: Value, otherwise: Value) -> Value:
        if guard == TRUE:
            return value
        if guard != FALSE and type(value) is Const and type(otherwise) is Unknown:
            return Choice([(guard, value), (-guard, otherwise)])  # as each option is defined
        return self.choose(((guard, value), (-guard, otherwise)))

    def boolean(self, guard: Guard) -> Value:
        if guard in (TRUE, FALSE):
            return YES if guard == TRUE else NO
        return self.narrow(Choice(((guard, YES), (-guard, NO))))

    def any_of(self, values: Iterable[Value]) -> Value:
        """One of these, with no telling which."""
        return self.present(self.choose(self._shuffled([*dict.fromkeys(values)] or [foreign()])))

    def present(self, value: Value) -> Value:
        """An item of a container, on the paths where it is there."""
        if type(value) is not Choice:
            return foreign() if value is ABSENT else value
        return self.choose(option for option in self.options(value) if option[1] is not ABSENT)

    def written(self, value: Value, old: Value, owner_exists: Guard) -> Value:
        """What a cell holds after a write on the current paths."""
        if self.path == owner_exists or self.logic.implies(owner_exists, self.path):
            return value
        return self.select(self.path, value, old)

    def escape(self, values: Iterable[Value], site: Site | None = None) -> None:
        """These values, and all that they hold, have reached code that can't be followed."""
        if self.has_skimmed or not self.tracked:
            return
        pending = list(values)
        seen: dict[int, Value] = {}
        while pending:
            value = pending.pop()
            if type(value) is not Const and id(value) not in seen:
                seen[id(value)] = value
                value.lose(self, site or self.site)
                pending += value.held()
        self.steps += len(seen) // 8

    def disturb(self, values: Iterable[Value], names: Collection[str] | None = None) -> None:
        """Unseen code may have changed these values."""
        pending = list(values)
        seen: set[int] = set()
        while pending:
            value = pending.pop()
            if type(value) is not Const and id(value) not in seen:
                seen.add(id(value))
                pending += value.disturb(self, names)
        self.steps += len(seen) // 8

    def forget_tracked(self, site: Site) -> None:
        """Any code at all may have run."""
        self.unseen_calls += 1
        self.escape(self.tracked, site)

    def current(self, role: str) -> Value | None:
        value = self.context.get(role) or self.defaults.get(role)
        return self.narrow(value) if value else None

    def ambient(self) -> list[Value]:
        """What any code can reach without being handed it."""
        return list({**self.defaults, **self.context}.values())

    @contextmanager
    def installed(self, **roles: Value) -> Iterator[None]:
        outer = self.context
        self.context = {**outer, **roles}
        yield
        self.context = outer

    @contextmanager
    def cleaning_up(self, entry: Guard) -> Iterator[None]:
        """The end of a `with` block runs on all the paths that entered it, however they left."""
        end, self.path = self.path, entry
        yield
        self.path = end

    @contextmanager
    def back_when(self, path: Guard) -> Iterator[None]:
        """Run a deferred import or class body as though it had run where it stands."""
        restore = self.checkpoint()
        self._backdated = True
        self.path, self.context, self.loops, self.attempts, self.handling = path, {}, [], [], []
        yield
        restore()

    def present_cases(self, value: Value) -> Iterator[Value]:
        """A container's item once, with the path narrowed to where it is there."""
        missing = FALSE
        for guard, option in self.options(value):
            if option is ABSENT:
                missing = guard
        entry = self.path
        self.path = self.logic.both(entry, -missing)
        if self.path != FALSE:
            yield self.present(value) if missing != FALSE else self.narrow(value)
        if missing != FALSE or self.path != FALSE:
            self.path = entry


@cache
def _passed_by(name: str, tests: tuple[NameTest, ...]) -> list[int]:
    return [index for index, wants in enumerate(tests) if wants(name)]


def _pool_data(found: dict[Value, list[Guard]]) -> None:
    """Several values of which nothing is known are as good as one."""
    blank = [value for value in found if type(value) is Unknown and value.is_blank]
    if len(blank) > 1:
        found[Unknown()] = [guard for value in blank for guard in found.pop(value)]
