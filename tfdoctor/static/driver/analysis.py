"""Checks one file: reads its text, then interprets its entry points with the checks listening."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from tfdoctor.findings import Finding
from tfdoctor.source.file import SourceFile
from tfdoctor.source.project import Project
from tfdoctor.source.reading import UnreadableError
from tfdoctor.source.syntax import Code
from tfdoctor.static.checks import MAKES_A_SESSION, Check, FileCheck
from tfdoctor.static.driver import garbage
from tfdoctor.static.driver.suppression import faulty_comments, silenced
from tfdoctor.static.driver.trails import trails_of
from tfdoctor.static.engine.budget import MAX_WORK_ON_A_FILE, OutOfBudgetError
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.options import Options, Overlay
from tfdoctor.static.reports import FileReport, Trail
from tfdoctor.static.selection import entries
from tfdoctor.static.selection.relevance import Heat, ImportGraph, Relevance, combined, holds
from tfdoctor.static.selection.skimming import (
    FOR_A_FUNCTION,
    FOR_A_SMALL_SCRIPT,
    FOR_A_TEST,
    MAKES_INPUT,
    Allowance,
    Skimmer,
    SuspectError,
    allowance_for_script,
)
from tfdoctor.static.subject import Subject
from tfdoctor.static.targeting import Targeting
from tfdoctor.static.world import World, load_folder

_RECURSION_LIMIT = 4000
Run = Callable[[Machine, SourceFile], None]


class _Pass(NamedTuple):
    findings: list[Finding]
    trails: list[Trail]
    reached: set[Code]
    ran_out: bool
    is_thorough: bool


class Analyzer:
    def __init__(self, options: Options, overlay: Overlay = ()) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
        self._options = options
        self._work = self._read_for_repairs = 0  # on the file that is being checked
        self._world = World()
        load_folder("checks")
        self._checks = Check.__subclasses__()
        self._recorder = None
        if options.wants_evidence:
            from tfdoctor.static.cache.recorder import Recorder

            self._recorder = Recorder()
        self._project = Project(overlay, self._recorder)
        self._file_checks = FileCheck.__subclasses__()
        self._targeting = Targeting(self._project, options.target_tf)
        self._imports = imports = ImportGraph(self._project)
        self._relevance = cache(lambda triggers: Relevance(imports, triggers))
        self._pipelines = self._project.ledger.memoize(self._relevance(MAKES_INPUT).near_heat)

    def check_file(self, path: str) -> FileReport:
        report = self._report_on(path)
        if self._recorder:
            report.evidence = self._recorder.take_evidence()
        return report

    def _report_on(self, path: str) -> FileReport:
        report = FileReport()
        try:
            source = self._project.read(path)
        except UnreadableError as error:
            report.problems.append(error.problem)
            return report
        report.problems += [*source.problems, *source.skipped_cells]
        report.was_checked = source.is_python and not source.problems
        if report.was_checked:
            report.faulty_comments += faulty_comments(source)
            subject = Subject(source, self._targeting.target_of(source.path), self._imports)
            for check in (each(subject) for each in self._file_checks):
                report.from_script += check.confirm() if check.suspects() else ()
            self._check_entries(subject, report)
            report.silenced = silenced(report.findings, self._project)
        self._project.release(source)
        return report

    def _check_entries(self, subject: Subject, report: FileReport) -> None:
        source = subject.source
        self._work = self._read_for_repairs = 0
        reached: set[Code] = set()
        near = combined(list(self._near_heats(subject)))

        def follow(run: Run, allowance: Allowance) -> list[Finding]:
            if self._work > MAX_WORK_ON_A_FILE:
                report.out_of_budget += 1
                return []
            result = self._interpret(subject, run, near, allowance)
            if result is None or (result.findings and not result.is_thorough):
                result = self._interpret(subject, run, near, None)
            assert result
            reached.update(result.reached)
            report.out_of_budget += result.ran_out
            if self._options.wants_trails:
                # Asking for trails must not change what is found.
                spent = self._work, self._read_for_repairs
                traced = result if result.is_thorough else self._interpret(subject, run, near, None)
                self._work, self._read_for_repairs = spent
                report.trails += traced.trails if traced else ()
            return result.findings

        script = entries.script_of(source)
        if script and (
            entries.steers_imports(source)
            or entries.may_reach(script, self._relevance(MAKES_A_SESSION).heat(source))
        ):
            allowance = allowance_for_script(source, self._imports)
            report.from_script += follow(entries.run_script, allowance)
        elif script and subject.is_small_script:
            report.from_script += follow(entries.run_script, FOR_A_SMALL_SCRIPT)
        elif near and entries.may_reach(script, near):
            report.from_script += follow(entries.run_script, FOR_A_FUNCTION)
        for entry in entries.function_entries(source, near) if near else ():
            if entry.definition.code not in reached:
                run = partial(entries.run_function, entry=entry)
                report.from_functions += follow(
                    run, FOR_A_TEST if entry.is_test else FOR_A_FUNCTION
                )

    def _near_heats(self, subject: Subject) -> Iterator[Heat]:
        source = subject.source
        for triggers, counterparts in {
            (check.triggers, check.counterparts)
            for check in self._checks
            if check.concerns(subject) and (not check.premises or holds(source, check.premises))
        }:
            heat = self._relevance(triggers).near_heat(source)
            yield self._relevance(counterparts).shared_with(heat, source) if counterparts else heat

    def _interpret(
        self, subject: Subject, run: Run, near: Heat | None, allowance: Allowance | None
    ) -> _Pass | None:
        """None if a quick pass met a suspect."""
        garbage.collect()
        source = subject.source
        m = Machine(self._project, self._world, source.path)
        m.applies_all_decorators = subject.is_small
        checks = [check(m, subject) for check in self._checks]
        if allowance:
            Skimmer(m, allowance, self._pipelines)
        gave_up_at = None
        try:
            run(m, source)
            if near:
                entries.run_inner_functions(m, source, near)
        except SuspectError:
            return None
        except (OutOfBudgetError, RecursionError):
            gave_up_at = m.site
        finally:
            self._work += m.budget.spent
        m.budget.close()
        m.budget.read_for_repairs = self._read_for_repairs
        findings = [found for check in checks for found in check.conclude(not gave_up_at)]
        self._read_for_repairs = m.budget.read_for_repairs
        return _Pass(
            findings,
            list(trails_of(m, gave_up_at)) if self._options.wants_trails else [],
            m.reached,
            gave_up_at is not None or m.budget.has_left_out,
            not m.has_skimmed,
        )
