"""Scopes, and the loops and `try` statements that are running."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Protocol

from tfdoctor.static.engine.effects import words_of
from tfdoctor.static.engine.logic import FALSE, Doubt, Guard
from tfdoctor.static.engine.values import (
    NONE,
    Block,
    Choice,
    Const,
    Deferred,
    Unknown,
    Value,
    blurred,
    foreign,
)

if TYPE_CHECKING:
    from tfdoctor.source.file import SourceFile
    from tfdoctor.source.syntax import Code
    from tfdoctor.static.engine.calls import Site
    from tfdoctor.static.engine.machine import Machine

_MOST_STARS_TRIED = 50
_MAIN = Const("__main__")


class Postponed(Protocol):
    code: Code

    def settle(self, m: Machine) -> object: ...


class Frame:
    """The names of a module, class body, call or comprehension, and how control left it."""

    function: Value | None = None
    code: Code | None = None
    caller: Site | None = None
    receiver: Value | None = None  # the first argument, for `super()`
    on_yield: Block | None = None
    collected: Value = NONE  # what a comprehension has built
    is_class = False

    def __init__(self, m: Machine, source: SourceFile, parent: Frame | None) -> None:
        self.source = source
        self.parent = parent
        self.globals: Frame = parent.globals if parent else self
        self.names: dict[str, Value] = {}
        self.declared: dict[str, Frame] = {}
        self.star_imports: list[Value] = []
        # Defaults and class bodies, which wait until they are needed or a name in them changes.
        self.postponed: list[Postponed] = []
        self.exists = m.path
        self.began = m.now()
        self.spent_before = m.budget.spent
        self.context = m.context
        self.loops_outside = len(m.loops)
        self.loops: list[Loop] = []
        self.result: Value | None = None
        self.returned: Guard = FALSE
        self.left: Guard = FALSE  # returned, or left the current pass of a loop
        m.all_frames.append(self)

    @property
    def is_script(self) -> bool:
        return self.names.get("__name__") == _MAIN

    def find(self, m: Machine, name: str) -> Value | None:
        frame: Frame | None = self.declared.get(name, self)
        while frame is not None:
            value = frame.names.get(name)
            if value is not None:
                if type(value) is Deferred:
                    value = value.force()
                return m.narrow(value) if type(value) is Choice else value
            frame = frame.parent
        return None

    def read(self, m: Machine, name: str) -> Value:
        return (
            self.find(m, name)
            or self.globals.find_starred(m, name)
            or m.library.builtin(m, name)
            or self._guess(m, name)
        )

    def find_starred(self, m: Machine, name: str) -> Value | None:
        modules, self.star_imports = self.star_imports, []  # modules may star-import each other
        found = None
        m.steps += len(modules) // 8
        for module in reversed(modules):
            exported = getattr(module, "exported", None)
            if exported and (found := exported(m, name)):
                break
        self.star_imports = modules
        return found

    def _guess(self, m: Machine, name: str) -> Value:
        modules = self.globals.unseen_stars(set())
        m.spend(len(modules) // 8)
        guesses = [module.attribute(m, name) for module in modules[:_MOST_STARS_TRIED]]
        for guess in guesses:
            if len(guesses) == 1 or not isinstance(guess, Unknown) or m.library.knows(guess):
                return guess
        return self.globals.names.setdefault(name, foreign(name))

    def unseen_stars(self, visited: set[Value]) -> list[Value]:
        """The modules without source whose names star imports bring here, by any route."""
        found: list[Value] = []
        for module in self.star_imports:
            if module not in visited:
                visited.add(module)
                if isinstance(module, Unknown):
                    found.append(module)
                else:
                    frame = getattr(module, "frame", None)
                    found += frame.unseen_stars(visited) if frame else [foreign()]
        return found

    def write(self, m: Machine, name: str, value: Value) -> None:
        frame = self.declared.get(name, self)
        old = frame.names.get(name)
        if frame.postponed and type(old) in (Const, Choice):
            frame.catch_up(m, name)
        # An unset name can't be read, so the first write holds on every path.
        if old is not None and m.path != frame.exists:
            matters = m.logic.both(frame.exists, -frame.returned if frame is self else m.alive)
            if not m.logic.implies(matters, m.path):
                value = m.select(m.path, forced(value), forced(old))
        frame.names[name] = value

    def catch_up(self, m: Machine, name: str) -> None:
        # A class body postpones the defaults of its methods in turn.
        while due := [each for each in self.postponed if name in words_of(each.code)]:
            self.postponed = [each for each in self.postponed if name not in words_of(each.code)]
            for each in due:
                each.settle(m)

    def blur(self, names: Iterable[str]) -> None:
        """Unseen code may have bound these."""
        for name in names:
            if name in self.names and not name.startswith("__"):
                self.names[name] = blurred(self.names[name])

    def resume(self, m: Machine, entry: Guard, reachable: bool = True) -> None:
        """Go on after a compound statement, on the paths that didn't leave it early."""
        m.path = m.logic.both(entry, -self.left) if reachable else FALSE


def forced(value: Value) -> Value:
    return value.force() if type(value) is Deferred else value


class Loop:
    def __init__(self, m: Machine, site: Site) -> None:
        self.site = site
        self.began = m.now()
        self.context = m.context
        self.depth = len(m.loops)
        self.handlers_outside = len(m.handling)
        self.entered = m.path
        self.summarized = True  # one pass stands for all
        self.bounded = True  # something other than an exception ends it
        self.broke: Guard = FALSE
        self.subject: Value = NONE  # what it iterates over, or tests
        self.count: int | None = None  # of its passes
        self.wants_second_pass = False  # to see what one pass leaves to the next
        self.is_second_pass = False


class Attempt:
    """A `try` body, or a `with` block that swallows exceptions."""

    def __init__(self, m: Machine, catches: list[set[str]]) -> None:
        self.began = m.now()
        self.catches = catches  # class names, for each handler; "*" where they are unknown
        self.entered = m.path
        self.certain: int | None = None  # the handler that a `raise` on every path leads to
        self.doubts = [Doubt.ACCIDENT] * len(catches)
        self.answers: list[int] = []  # the handlers that end by giving `True` or `False`

    def handler_for(self, *lineage: str) -> int | None:
        """Which handler catches an exception of this class and these bases."""
        names = {*lineage, "Exception", "BaseException", "*"}
        return next((i for i, caught in enumerate(self.catches) if caught & names), None)
