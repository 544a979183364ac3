"""The checks. Every module in this folder is loaded, and every subclass of `Check` is run."""

from __future__ import annotations

import enum
from collections.abc import Iterable

from tfdoctor.findings import Finding
from tfdoctor.source.sketch import NeedsWholeSyntaxError
from tfdoctor.static.engine.frames import Loop
from tfdoctor.static.engine.logic import Guard
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.subject import Subject
from tfdoctor.static.verdicts import calm


class Proof(enum.IntEnum):
    """The pass that a finding must come from, as code that a quicker one leaves out may mend it."""

    QUICK = enum.auto()
    FULL = enum.auto()
    WITH_DECORATORS = enum.auto()


class Check:
    """Listens to the events of one entry point."""

    proof = Proof.WITH_DECORATORS

    def __init__(self, m: Machine, subject: Subject) -> None:
        self.m = m
        self.subject = subject
        self.findings: list[Finding] = []
        self.listen()

    def listen(self) -> None:
        raise NotImplementedError

    def conclude(self, saw_the_end: bool) -> Iterable[Finding]:
        return self.findings

    def require_whole_syntax(self) -> None:
        """Before a repair is worked out. The pass is then made again, and not on sketches."""
        if self.m.reads_sketches:
            raise NeedsWholeSyntaxError

    def healthy(self, guard: Guard) -> Guard:
        """The part of a guard that gets here with no exception on the way."""
        m = self.m
        reached = m.logic.both(guard, m.here)
        return reached if m.handling else calm(m, reached)  # a handler is judged on its own terms

    def expects(self, *errors: str) -> bool:
        """Whether the running code is set to catch just such an error, as probes and tests are."""
        return any(names & {*errors, "*"} for each in self.m.attempts for names in each.catches)

    def ask_for_second_pass(self) -> None:
        for loop in self.m.loops:
            loop.wants_second_pass = True

    def retries(self) -> list[Loop]:
        """The loops whose first pass may skip the running code, and go on to prepare for it."""
        m = self.m
        return [
            loop
            for loop in m.loops
            if loop.summarized and not m.logic.implies(m.logic.both(loop.entered, m.alive), m.path)
        ]
