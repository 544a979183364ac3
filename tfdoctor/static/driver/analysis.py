"""Checks one file: reads its text, then interprets its entry points with the checks listening."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import cache, partial

from tfdoctor.source.import_graph import ImportGraph
from tfdoctor.source.project import Project
from tfdoctor.source.reading import UnreadableError
from tfdoctor.static.checks import MAKES_A_SESSION, Check, FileCheck
from tfdoctor.static.driver.passes import Passes, Setup
from tfdoctor.static.driver.suppression import faulty_comments, silenced
from tfdoctor.static.options import Options, Overlay
from tfdoctor.static.reports import FileReport
from tfdoctor.static.selection import entries
from tfdoctor.static.selection.relevance import Heat, Relevance, combined
from tfdoctor.static.selection.skimming import (
    FOR_A_FUNCTION,
    FOR_A_SMALL_SCRIPT,
    FOR_A_TEST,
    MAKES_INPUT,
    Allowance,
    allowance_for_script,
)
from tfdoctor.static.subject import Subject
from tfdoctor.static.targeting import Targeting
from tfdoctor.static.world import World, load_folder

_RECURSION_LIMIT = 4000
_MOST_BYTES_HELD = 32 << 20  # what is learnt of a file takes about three times its size


class Analyzer:
    def __init__(self, options: Options, overlay: Overlay = ()) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
        world = World()
        load_folder("checks")
        self._recorder = None
        if options.wants_evidence:
            from tfdoctor.static.cache.recorder import Recorder

            self._recorder = Recorder()
        self._project = Project(overlay, self._recorder)
        self._file_checks = FileCheck.__subclasses__()
        self._targeting = Targeting(self._project, options.target_tf)
        self._imports = imports = ImportGraph(self._project)
        self._relevance = cache(lambda triggers: Relevance(imports, triggers))
        input_heat = self._project.ledger.memoize(self._relevance(MAKES_INPUT).near_heat)
        self._setup = Setup(world, Check.__subclasses__(), input_heat, options.wants_trails)

    @property
    def is_full(self) -> bool:
        """Whether it remembers so much that a new one should take over."""
        return self._project.bytes_held > _MOST_BYTES_HELD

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
        near = combined(list(self._near_heats(subject)))
        passes = Passes(self._setup, subject, near)
        if allowance := self._allowance_as_script(subject, near):
            report.from_script += passes.follow(entries.run_script, allowance)
        for entry in entries.function_entries(subject.source, near) if near else ():
            if entry.definition.code not in passes.reached:
                run = partial(entries.run_function, entry=entry)
                allowance = FOR_A_TEST if entry.is_test else FOR_A_FUNCTION
                report.from_functions += passes.follow(run, allowance)
        report.trails += passes.trails
        report.out_of_budget += passes.out_of_budget

    def _allowance_as_script(self, subject: Subject, near: Heat | None) -> Allowance | None:
        """None if its top level isn't worth following."""
        source = subject.source
        script = entries.script_of(source)
        if not script:
            return None
        if entries.steers_imports(source) or entries.may_reach(
            script, self._relevance(MAKES_A_SESSION).heat(source)
        ):
            return allowance_for_script(source, self._imports)
        if subject.is_small_script:
            return FOR_A_SMALL_SCRIPT
        return FOR_A_FUNCTION if near and entries.may_reach(script, near) else None

    def _near_heats(self, subject: Subject) -> Iterator[Heat]:
        source = subject.source
        for triggers, counterparts in {
            (check.triggers, check.counterparts)
            for check in self._setup.checks
            if check.concerns(subject)
        }:
            heat = self._relevance(triggers).near_heat(source)
            yield self._relevance(counterparts).shared_with(heat, source) if counterparts else heat
