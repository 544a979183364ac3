"""The runs and starts of one entry point, kept for the repairs that must not disturb them."""

from __future__ import annotations

from typing import NamedTuple

from tfdoctor.static.engine.logic import Guard
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.tensorflow.sessions import Ran, Session
from tfdoctor.static.tensorflow.threads import Started


class Run(NamedTuple):
    ran: Ran
    branch: Guard  # the paths that get to it, or to the loops around it


class History:
    def __init__(self) -> None:
        self.runs: list[Run] = []
        self.starts: list[Started] = []

    def record(self, m: Machine) -> None:
        m.listen(Ran, lambda ran: self.runs.append(Run(ran, branch_of(m))))
        m.listen(Started, self.starts.append)

    def runs_in(self, session: Session) -> list[Run]:
        return [run for run in self.runs if run.ran.session is session]

    def starts_in(self, session: Session) -> list[Started]:
        return [started for started in self.starts if started.session is session]


def branch_of(m: Machine) -> Guard:
    return m.loops[0].entered if m.loops else m.path
