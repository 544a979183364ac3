"""What is recorded about restores, and about searches for a checkpoint."""

from __future__ import annotations

import weakref
from typing import Any, NamedTuple

from tfdoctor.findings.advice.checkpoints import Difference, Search
from tfdoctor.findings.advice.initialization import Kind
from tfdoctor.runtime.checkpoints.audit import Wanted
from tfdoctor.runtime.graphs import resources, weights
from tfdoctor.runtime.graphs.graph import Op
from tfdoctor.runtime.recording.history import History, Run
from tfdoctor.runtime.recording.records import Failure, SessionRecord
from tfdoctor.runtime.user_code import handlers
from tfdoctor.runtime.user_code.stack import Stack


class Miss(NamedTuple):
    """A search that found no checkpoint."""

    tick: int
    search: Search
    graph: weakref.ref[Any]  # the default one at the time


class Searches:
    """The process's, as a search belongs to no session."""

    def __init__(self) -> None:
        self.miss: Miss | None = None  # until a checkpoint is found, saved or restored

    def miss_for(self, record: SessionRecord) -> Miss | None:
        miss = self.miss
        if miss and (miss.graph() is record.graph or weights.has_saver(record.graph)):
            return miss
        return None


searches = Searches()


class Misfit(NamedTuple):
    """A restore that had no checkpoint, or one that differs from the graph."""

    tick: int
    stack: Stack
    path: str | None
    wanted: list[Wanted]
    differences: list[Difference]
    search: Search | None
    failures: tuple[Failure, ...]  # outermost first; none if the restore succeeded


class Restored(NamedTuple):
    tick: int
    stack: Stack
    variables: frozenset[Op]
    later: History
    keys: frozenset[str]  # what the Saver asked for
    unused: frozenset[str]  # what else the checkpoint holds

    def undone_by(self) -> Run | None:
        """The run of an initializer that replaces the values before anything has used them."""
        for run in self.later.runs.copy():
            if self._is_reset_by(run):
                graph = run.roots[0].graph
                restored = self.variables.intersection(weights.trainable(graph)) or self.variables
                use = weights.first_use(self.later, restored)
                is_wasted = use is None or use.tick > run.tick
                return run if is_wasted and not handlers.is_in_handler(run.stack) else None
        return None

    def _is_reset_by(self, run: Run) -> bool:
        ops = weights.grouped(run.roots)
        groups = [op for op in ops if op.type == "NoOp"]
        if not groups or not any(op.type in ("Assign", "AssignVariableOp") for op in ops):
            return False
        reset = {
            op
            for op, variable in resources.collected(groups[0].graph, "variables").items()
            if op in self.variables
            and variable.initializer in ops
            and not resources.is_restoring(variable.initializer)
        }
        # A subset is reset on purpose.
        is_whole = any(resources.is_built_by(op, Kind.GLOBAL.initializer) for op in groups)
        return bool(reset) and (is_whole or reset == self.variables)


class Restores:
    """One session's. A restore replaces its like, so a loop of them takes no more memory."""

    def __init__(self) -> None:
        self.wanted: dict[str, list[Wanted]] = {}  # by restore op
        self.misfits: dict[tuple[Stack, bool], Misfit] = {}
        self.latest: dict[frozenset[Op], Restored] = {}
        self.wasted: tuple[Restored, Run] | None = None  # and the initial values were then used

    def add(self, restored: Restored) -> None:
        for variables, earlier in self.latest.copy().items():
            if variables & restored.variables:
                reset = earlier.undone_by()
                if reset and weights.first_use(earlier.later, variables):
                    self.wasted = self.wasted or (earlier, reset)
                del self.latest[variables]
        self.latest[restored.variables] = restored
