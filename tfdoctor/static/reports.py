"""What the check of one file gives. Plain data, which needs neither parser nor interpreter."""

from __future__ import annotations

from typing import NamedTuple

from tfdoctor.findings import Finding, Location, Problem


class Trail(NamedTuple):
    session: Location
    lost_at: Location | None  # None if it was followed to the end
    reason: str


class Evidence(NamedTuple):
    """What a report rests on, as `cache/rows.py` writes it."""

    key: bytes
    new_rows: list[bytes]  # those that no earlier report of the same process brought


class FileReport:
    def __init__(self) -> None:
        self.from_script: list[Finding] = []
        self.from_functions: list[Finding] = []
        self.silenced: list[Finding] = []  # those of the above that a comment names
        self.problems: list[Problem] = []
        self.faulty_comments: list[Problem] = []
        self.trails: list[Trail] = []
        self.was_checked = False
        self.out_of_budget = 0
        self.failure = ""  # "limit" if time or memory ran out, "crash" after a fault of ours
        self.evidence: Evidence | None = None

    @property
    def findings(self) -> list[Finding]:
        return self.from_script + self.from_functions
