"""Checks one file: interprets each of its entry points, with the checks listening."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from functools import partial

from tfdoctor.findings import Finding, Problem
from tfdoctor.source.file import SourceFile, UnreadableError
from tfdoctor.source.project import Project
from tfdoctor.source.syntax import Code
from tfdoctor.static import entries
from tfdoctor.static.checks import Check
from tfdoctor.static.engine.budget import OutOfBudgetError
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.relevance import Heat, Relevance
from tfdoctor.static.trails import Trail, trails_of
from tfdoctor.static.world import World, load_folder

_RECURSION_LIMIT = 4000


class FileReport:
    def __init__(self) -> None:
        self.from_script: list[Finding] = []
        self.from_functions: list[Finding] = []
        self.problems: list[Problem] = []
        self.trails: list[Trail] = []
        self.was_checked = False
        self.out_of_budget = 0


class Analyzer:
    def __init__(self) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
        self._world = World()
        load_folder("checks")
        self._checks = Check.__subclasses__()
        self._project = Project()
        triggers = "|".join(dict.fromkeys(check.triggers for check in self._checks))
        self._relevance = Relevance(self._project, re.compile(triggers.encode()))

    def check_file(self, path: str) -> FileReport:
        report = FileReport()
        try:
            source = self._project.read(path)
        except UnreadableError as error:
            report.problems.append(error.problem)
            return report
        report.problems += [*source.problems, *source.skipped_cells]
        report.was_checked = source.is_python and not source.problems
        if report.was_checked and (heat := self._relevance.heat(source)):
            self._check_entries(source, heat, report)
        return report

    def _check_entries(self, source: SourceFile, heat: Heat, report: FileReport) -> None:
        reached: set[Code] = set()

        def follow(run: Callable[[Machine, SourceFile], None]) -> list[Finding]:
            m = Machine(self._project, self._world, source.path)
            checks = [check(m) for check in self._checks]
            gave_up_at = None
            try:
                run(m, source)
                entries.run_inner_functions(m, source, heat)
            except (OutOfBudgetError, RecursionError):
                report.out_of_budget += 1
                gave_up_at = getattr(m, "site", None)
            reached.update(m.reached)
            report.trails += trails_of(m, gave_up_at)
            return [found for check in checks for found in check.conclude(not gave_up_at)]

        if entries.is_hot_script(source, heat):
            report.from_script += follow(entries.run_script)
        for entry in entries.function_entries(source, self._relevance.near_heat(source)):
            if entry.definition.code not in reached:
                report.from_functions += follow(partial(entries.run_function, entry=entry))
