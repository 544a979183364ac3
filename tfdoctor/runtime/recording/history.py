"""Which ops a session has run, and when it first ran each."""

from __future__ import annotations

import itertools
import threading
from collections import deque
from typing import Hashable, Iterable, NamedTuple

from tfdoctor.runtime.graphs.graph import Op, parents
from tfdoctor.runtime.user_code.stack import Stack

# Orders everything that is recorded, across threads and sessions.
tick = itertools.count(1).__next__


class _Episode:
    """The notebook cell or the test that is running. A script is a single one."""

    start = 0


episode = _Episode()


class Run(NamedTuple):
    tick: int
    roots: tuple[Op, ...]
    stack: Stack
    graph_version: int  # ops whose `_id` is at most this existed then
    by_runner: bool
    episode: int = 0  # when its cell or test began


class History:
    """Holds a run only if it has a new root, so it is bounded by the graph and not by the steps.

    The graph is walked only when a diagnosis asks, and each op once. The walk passes through fed
    tensors and untaken branches: an op that it doesn't reach has certainly not run.
    """

    def __init__(self) -> None:
        self.runs: list[Run] = []
        self._roots: set[Op] = set()
        self._unwalked: deque[Run] = deque()
        self._first: dict[Op, Run] = {}
        self._walking = threading.RLock()
        self._sequels: dict[Hashable, History] = {}

    def sequel(self, key: Hashable) -> History:
        """A history of the runs that are added from now on. It ends the last one of this key."""
        self._sequels[key] = History()
        return self._sequels[key]

    def add(self, run: Run) -> None:
        for sequel in self._sequels.copy().values():
            sequel.add(run)
        new = tuple(op for op in run.roots if op not in self._roots)
        if new:
            self._roots.update(new)
            run = run._replace(roots=new)
            self.runs.append(run)
            self._unwalked.append(run)

    def first_run_of(self, ops: Iterable[Op]) -> Run | None:
        """The earliest run that reached any of these ops."""
        wanted = list(ops)
        with self._walking:
            while wanted:
                found = [self._first[op] for op in wanted if op in self._first]
                if found:
                    return min(found, key=lambda run: run.tick)
                if not self._unwalked:
                    break
                self._walk(self._unwalked.popleft())
        return None

    def _walk(self, run: Run) -> None:
        pending = list(run.roots)
        while pending:
            op = pending.pop()
            if op not in self._first:
                self._first[op] = run
                pending.extend(parents(op))
