"""The program's own threads: what each ran, and how it ended."""

from __future__ import annotations

import weakref
from collections import deque
from typing import Any

from tfdoctor.runtime.graphs import graph
from tfdoctor.runtime.graphs.graph import Op
from tfdoctor.runtime.recording.history import tick
from tfdoctor.runtime.recording.records import Failure, Moment, SessionRecord
from tfdoctor.runtime.user_code.stack import Stack

_ENDED_KEPT = 64


class Worker:
    """A thread that the program started, or a task that it gave to a pool."""

    def __init__(self, started: Stack) -> None:
        self.tick = tick()
        self.started = started
        self.ran: weakref.WeakKeyDictionary[SessionRecord, set[Op]] = weakref.WeakKeyDictionary()
        self.failure: Failure | None = None
        self.raised_at: Stack = ()
        self.stopped_coordinator = False  # it was the first to request a stop
        self.is_recovered = False  # `join` raised its failure into a clause that names it

    def queues(self, record: SessionRecord) -> list[Op]:
        """The queues that it filled, or tried to."""
        return graph.queues_filled(self.ran.get(record, set()).copy())

    def closed_queues(self, record: SessionRecord) -> list[Op]:
        return graph.queues_closed(self.ran.get(record, set()).copy())


class Threads:
    """One session's input threads. Kept in `record.state`."""

    def __init__(self) -> None:
        self.coordinators: dict[int, Any] = {}  # by runner thread
        self.unstarted: dict[Any, Stack] = {}  # by runner: where its threads were made
        self.start_calls: deque[tuple[int, Stack]] = deque(maxlen=1)  # with the graph's version
        self.is_orderly_close = False  # not brought about by an error
        self.left_running: Moment | None = None  # the start of runners that the close cut off


alive: dict[int, Worker] = {}
_ended: deque[Worker] = deque(maxlen=_ENDED_KEPT)
_failed: deque[Worker] = deque(maxlen=_ENDED_KEPT)  # apart, so that healthy ones don't evict them


def retire(worker: Worker) -> None:
    (_failed if worker.failure else _ended).append(worker)


def forget_idle() -> None:
    """Those that ended without running anything are suspects for any later session's hang."""
    for kept in (_ended, _failed):
        for worker in kept.copy():
            if not worker.ran:
                kept.remove(worker)


def ended() -> list[Worker]:
    """Those that failed come first."""
    return [*_failed.copy(), *reversed(_ended.copy())]


def failed() -> list[Worker]:
    """Also those that gave their error to a coordinator and are still winding up."""
    return [each for each in (*_failed.copy(), *alive.copy().values()) if each.failure]
