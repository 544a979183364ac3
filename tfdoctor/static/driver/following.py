"""Interprets the entry points that the plan for a file names, with the checks listening."""

from __future__ import annotations

from functools import partial

from tfdoctor.source.ledger import Ledger
from tfdoctor.static.checks import Check
from tfdoctor.static.driver import entries
from tfdoctor.static.driver.hot_functions import function_entries
from tfdoctor.static.driver.passes import Passes, Setup
from tfdoctor.static.loading import load_folder
from tfdoctor.static.reports import FileReport
from tfdoctor.static.selection.allowances import for_a_function
from tfdoctor.static.selection.plans import Plan, Planner
from tfdoctor.static.skimming.model_code import inputs_made
from tfdoctor.static.subject import Subject
from tfdoctor.static.world import World


class Follower:
    def __init__(self, planner: Planner, ledger: Ledger, *, wants_trails: bool) -> None:
        world = World()
        load_folder("checks")
        input_heat = ledger.memoize(planner.relevance(inputs_made).near_heat)
        self._setup = Setup(world, Check.__subclasses__(), input_heat, wants_trails)

    def follow(self, plan: Plan, subject: Subject, report: FileReport) -> None:
        passes = Passes(self._setup, subject, plan.near)
        if plan.as_script:
            report.from_script += passes.follow(entries.run_script, plan.as_script)
        for entry in function_entries(subject, plan.functions) if plan.functions else ():
            if entry.start not in passes.reached:
                run = partial(entries.run_function, entry=entry)
                allowance = for_a_function(subject, is_test=entry.is_test)
                report.from_functions += passes.follow(run, allowance)
        report.trails += passes.trails
        report.out_of_budget += passes.out_of_budget
