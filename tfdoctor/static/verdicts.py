"""Decides whether a session's lack of something, on some of the paths, is worth reporting.

Tests that can't be related make paths that no run takes, so "on some path" isn't enough.
"""

from __future__ import annotations

from typing import NamedTuple

from tfdoctor.findings import Location, Note
from tfdoctor.static.engine.logic import FALSE, Doubt, Guard
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.tensorflow.sessions import How, Provided, Session


class Lack(NamedTuple):
    guard: Guard
    branch: Provided | None = None  # the set-up that lacks it, when another has it
    by_default: bool = False  # only an option provides it
    unless_restored: bool = False

    def condition(self, seen_from: Location) -> str:
        if self.branch:
            return f"on the branch through {self.branch.site.location.seen_from(seen_from)}"
        if self.unless_restored:
            return "when no checkpoint is restored"
        return "when the options keep their defaults" if self.by_default else ""

    def notes(self) -> list[Note]:
        if not self.branch:
            return []
        return [Note("this branch sets the session up without it", self.branch.site.location)]


def find_lack(
    m: Machine, session: Session, need: Guard, have: Guard, *, defaults_count: bool = True
) -> Lack | None:
    lacking = m.logic.both(need, -have)
    if lacking == FALSE:
        return None
    if lacking == need:
        return Lack(lacking)
    need, have = usual(m, need), usual(m, have)
    if branch := _lacking_branch(m, session, need, have):
        return Lack(lacking, branch)
    need, have = by_default(m, need), by_default(m, have)
    if defaults_count and need != FALSE and not m.logic.overlap(need, have):
        return Lack(lacking, by_default=True)
    return None


def _lacking_branch(m: Machine, session: Session, need: Guard, have: Guard) -> Provided | None:
    """A branch that sets the session up, omits this, and then certainly needs it."""
    logic = m.logic
    for provided in session.provisions:
        if provided.how in (How.INITIALIZER, How.RESTORE):
            branch = usual(m, logic.both(provided.guard, m.alive))
            if not logic.overlap(branch, have):
                spared = logic.possibly(logic.both(branch, -need), Doubt.SETTING)
                if not logic.implies(logic.possibly(branch, Doubt.SETTING), spared):
                    return provided
    return None


def calm(m: Machine, guard: Guard) -> Guard:
    """The part of a guard with no exception on the way, but for the end of a finite input."""
    return m.logic.assuming(guard, (Doubt.ACCIDENT, Doubt.POSSIBLE), False)


def usual(m: Machine, guard: Guard) -> Guard:
    """The calm part in which unseen callers leave optional arguments out."""
    return m.logic.assuming(calm(m, guard), (Doubt.ARGUMENT,), True)


def by_default(m: Machine, guard: Guard) -> Guard:
    """The usual part in which options keep their defaults, but for those that must be given."""
    given = m.logic.must_be_false(m.logic.possibly(usual(m, m.alive), Doubt.SETTING))
    return m.logic.settled(usual(m, guard), Doubt.SETTING, given)
