"""The checks. Every module in this folder is loaded, and every subclass of `Check` is run."""

from __future__ import annotations

from collections.abc import Iterable

from tfdoctor.findings import Finding
from tfdoctor.static.engine.logic import Doubt, Guard
from tfdoctor.static.engine.machine import Machine

MAKES_A_SESSION = r"Session ?\(|Supervisor ?\(|test_session\(|cached_session\(|self\.session\("


class Check:
    """Listens to the events of one entry point."""

    # Code that can't reach a match of this pattern isn't interpreted for this check's sake.
    triggers = MAKES_A_SESSION

    def __init__(self, m: Machine) -> None:
        self.m = m
        self.findings: list[Finding] = []
        self.listen()

    def listen(self) -> None:
        raise NotImplementedError

    def conclude(self, saw_the_end: bool) -> Iterable[Finding]:
        return self.findings

    def healthy(self, guard: Guard) -> Guard:
        """The part of a guard that gets here with no exception on the way."""
        logic = self.m.logic
        if self.m.handling:  # what a handler does is judged on its own terms
            return logic.both(guard, self.m.here)
        return logic.assuming(logic.both(guard, self.m.here), _EXCEPTIONS, False)

    def expects(self, error: str) -> bool:
        """Whether the running code is set to catch just this error, as probes and tests are."""
        return any(names & {error, "*"} for each in self.m.attempts for names in each.catches)


_EXCEPTIONS = (Doubt.ACCIDENT, Doubt.POSSIBLE)
