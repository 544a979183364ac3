"""Checks one file: reads its text, then has the entry points that are worth it interpreted."""

from __future__ import annotations

import sys
from functools import cached_property
from typing import TYPE_CHECKING

from tfdoctor.source.damage import may_be_damaged
from tfdoctor.source.file import InvalidSyntaxError
from tfdoctor.source.import_graph import ImportGraph
from tfdoctor.source.project import Project
from tfdoctor.source.reading import UnreadableError
from tfdoctor.static.driver.garbage import collected_after
from tfdoctor.static.driver.stack import with_room
from tfdoctor.static.driver.suppression import faulty_comments, silenced
from tfdoctor.static.file_checks import FileCheck
from tfdoctor.static.loading import load_folder
from tfdoctor.static.options import Options, Overlay
from tfdoctor.static.reports import FileReport
from tfdoctor.static.selection.plans import Planner
from tfdoctor.static.subject import Subject
from tfdoctor.static.targeting import Targeting

if TYPE_CHECKING:
    from tfdoctor.static.driver.following import Follower

_RECURSION_LIMIT = 4000
_MOST_BYTES_HELD = 32 << 20  # what is learnt of a file takes about three times its size


class Analyzer:
    def __init__(self, options: Options, overlay: Overlay = ()) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
        load_folder("file_checks")
        self._wants_trails = options.wants_trails
        self._recorder = None
        if options.wants_evidence:
            from tfdoctor.static.cache.recorder import Recorder

            self._recorder = Recorder()
        self._project = Project(overlay, self._recorder)
        self._file_checks = FileCheck.__subclasses__()
        self._targeting = Targeting(self._project, options.target_tf)
        self._imports = ImportGraph(self._project)
        self._planner = Planner(self._imports)

    @cached_property
    def _follower(self) -> Follower:
        """Most files need no interpreter, and to import it takes longer than their check."""
        from tfdoctor.static.driver.following import Follower

        return Follower(self._planner, self._project.ledger, wants_trails=self._wants_trails)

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
        plan = self._planner.plan(subject)
        if file_checks or plan:
            with collected_after():
                report.from_script += (found for check in file_checks for found in check.confirm())
                if plan:
                    with_room(self._follower.follow, plan, subject, report)
        report.silenced = silenced(report.findings, self._project)
