"""Checks one file: reads its text, then interprets its entry points with the checks listening."""

from __future__ import annotations

import sys
from functools import partial

from tfdoctor.source.damage import may_be_damaged
from tfdoctor.source.file import InvalidSyntaxError
from tfdoctor.source.import_graph import ImportGraph
from tfdoctor.source.project import Project
from tfdoctor.source.reading import UnreadableError
from tfdoctor.static.checks import Check, FileCheck
from tfdoctor.static.driver.passes import Passes, Setup
from tfdoctor.static.driver.stack import with_room
from tfdoctor.static.driver.suppression import faulty_comments, silenced
from tfdoctor.static.options import Options, Overlay
from tfdoctor.static.reports import FileReport
from tfdoctor.static.selection import entries
from tfdoctor.static.selection.allowances import for_a_function
from tfdoctor.static.selection.model_code import inputs_made
from tfdoctor.static.selection.plans import Plan, Planner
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
        self._imports = ImportGraph(self._project)
        self._planner = Planner(self._imports, Check.__subclasses__())
        input_heat = self._project.ledger.memoize(self._planner.relevance(inputs_made).near_heat)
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
        try:
            if source.is_python:
                self._check(Subject(source, self._targeting.target_of(path), self._imports), report)
        except InvalidSyntaxError:
            report = FileReport()
            report.problems += source.problems
        report.problems += source.skipped_cells
        self._project.release(source)
        return report

    def _check(self, subject: Subject, report: FileReport) -> None:
        source = subject.source
        file_checks = [check for each in self._file_checks if (check := each(subject)).suspects()]
        if file_checks or may_be_damaged(source.code):
            source.require_valid_syntax()
        report.was_checked = True
        report.faulty_comments += faulty_comments(source)
        for check in file_checks:
            report.from_script += check.confirm()
        if plan := self._planner.plan(subject):
            with_room(self._follow, plan, subject, report)
        report.silenced = silenced(report.findings, self._project)

    def _follow(self, plan: Plan, subject: Subject, report: FileReport) -> None:
        passes = Passes(self._setup, subject, plan.near)
        if plan.as_script:
            report.from_script += passes.follow(entries.run_script, plan.as_script)
        for entry in entries.function_entries(subject, plan.functions) if plan.functions else ():
            if entry.start not in passes.reached:
                run = partial(entries.run_function, entry=entry)
                allowance = for_a_function(subject, is_test=entry.is_test)
                report.from_functions += passes.follow(run, allowance)
        report.trails += passes.trails
        report.out_of_budget += passes.out_of_budget
