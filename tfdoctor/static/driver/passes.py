"""Follows the entry points of one file, each in as few passes as its verdict needs.

A quick pass clears most. If it doubts what it skipped, a second one enters that too. What seems
wrong is followed again in full, and what is still wrong then, once more with the decorators that
were put off.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from tree_sitter import Node

from tfdoctor.findings import Finding
from tfdoctor.source.file import SourceFile
from tfdoctor.source.sketch import NeedsWholeSyntaxError
from tfdoctor.static.checks import Check, Proof
from tfdoctor.static.driver import garbage
from tfdoctor.static.driver.entries import run_inner_functions
from tfdoctor.static.driver.trails import trails_of
from tfdoctor.static.engine.budget import MAX_WORK_ON_A_FILE, OutOfBudgetError
from tfdoctor.static.engine.logic import FALSE
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.reports import Trail
from tfdoctor.static.selection.allowances import FOR_A_SUSPECT, Allowance
from tfdoctor.static.selection.relevance import Heat
from tfdoctor.static.skimming.model_code import ModelCode
from tfdoctor.static.skimming.skimmer import Skimmer
from tfdoctor.static.skimming.suspicion import SuspectError
from tfdoctor.static.subject import Subject
from tfdoctor.static.tensorflow.sessions import Ran
from tfdoctor.static.world import World

Run = Callable[[Machine, SourceFile], None]


class Setup(NamedTuple):
    """What is the same for every file."""

    world: World
    checks: list[type[Check]]
    input_heat: Callable[[SourceFile], Heat]
    wants_trails: bool


class _Pass(NamedTuple):
    findings: list[Finding]
    proof: Proof  # that they need
    trails: list[Trail]
    reached: set[int]
    runs: set[Node]  # those that the program lives to make
    ran_out: bool
    has_skimmed: bool
    has_put_off_decorators: bool


class Passes:
    def __init__(self, setup: Setup, subject: Subject, near: Heat | None) -> None:
        self._setup = setup
        self._subject = subject
        self._near = near
        self._model_code = ModelCode(subject.source, near, setup.input_heat)
        self._work = self._read_for_repairs = 0
        self.reached: set[int] = set()  # where functions of this file start
        self.trails: list[Trail] = []
        self.out_of_budget = 0  # entry points

    def follow(self, run: Run, allowance: Allowance) -> list[Finding]:
        if self._work > MAX_WORK_ON_A_FILE:
            self.out_of_budget += 1
            return []
        result = self._quickly(run, allowance)
        if result is None and allowance.is_hurried and not allowance.doubts_queues:
            result = self._quickly(run, FOR_A_SUSPECT)
        if result is None or (result.proof > Proof.QUICK and result.has_skimmed):
            result = self._interpret(run)
        self.reached.update(result.reached)
        self.out_of_budget += result.ran_out
        if self._setup.wants_trails:
            self.trails += self._trails_in_full(run) if result.has_skimmed else result.trails
        if result.proof > Proof.FULL and result.has_put_off_decorators:
            return self._confirmed_with_decorators(run, result)
        return result.findings

    def _quickly(self, run: Run, allowance: Allowance) -> _Pass | None:
        # Inside a handler, the traceback would keep the last pass from being collected.
        with suppress(SuspectError):
            with suppress(NeedsWholeSyntaxError):
                return self._interpret(run, allowance)
            return self._interpret(run, allowance._replace(reads_sketches=False))
        return None

    def _trails_in_full(self, run: Run) -> list[Trail]:
        """Asking for trails must not change what is found, so this isn't charged to the file."""
        spent = self._work, self._read_for_repairs
        trails = self._interpret(run).trails
        self._work, self._read_for_repairs = spent
        return trails

    def _confirmed_with_decorators(self, run: Run, earlier: _Pass) -> list[Finding]:
        """What a decorator registers may mend a fault. A pass that stops short shows nothing."""
        later = self._interpret(run, applies_all_decorators=True)
        if later.ran_out or not later.runs >= earlier.runs:
            return earlier.findings
        suspected = {(each.rule, each.location) for each in earlier.findings}
        return [each for each in later.findings if (each.rule, each.location) in suspected]

    def _interpret(
        self, run: Run, allowance: Allowance | None = None, *, applies_all_decorators: bool = False
    ) -> _Pass:
        """With an allowance it is a quick pass, which may raise `SuspectError`."""
        garbage.collect()  # here, as the cells of the next call would be taken for old
        subject = self._subject
        m = Machine(subject.imports.project, self._setup.world, subject.source.path)
        m.applies_all_decorators = applies_all_decorators or subject.is_small
        try:
            return self._one_pass(m, run, allowance)
        finally:
            m.dissolve()

    def _one_pass(self, m: Machine, run: Run, allowance: Allowance | None) -> _Pass:
        setup, subject = self._setup, self._subject
        m.reads_sketches = bool(allowance and allowance.reads_sketches)
        if not m.reads_sketches:
            subject.source.require_valid_syntax()
        checks = [check(m, subject) for check in setup.checks]
        runs: set[Node] = set()
        m.listen(Ran, lambda ran: runs.add(ran.site.node) if m.alive != FALSE else None)
        skimmer = Skimmer(m, allowance, self._model_code) if allowance else None
        gave_up_at = None
        try:
            run(m, subject.source)
            if self._near:
                run_inner_functions(m, subject.source, self._near)
        except (OutOfBudgetError, RecursionError):
            gave_up_at = m.site
        finally:
            self._work += m.budget.spent
        m.budget.close()
        m.budget.read_for_repairs = self._read_for_repairs
        found = {check: list(check.conclude(not gave_up_at)) for check in checks}
        self._read_for_repairs = m.budget.read_for_repairs
        return _Pass(
            [finding for findings in found.values() for finding in findings],
            max((check.proof for check in checks if found[check]), default=Proof.QUICK),
            list(trails_of(m, gave_up_at)) if setup.wants_trails else [],
            {code.at.start_byte for code, source in m.reached.items() if source is subject.source},
            runs,
            gave_up_at is not None or m.budget.has_left_out,
            skimmer is not None and skimmer.has_left_out_code,
            m.has_put_off_decorators,
        )
