"""Ends a quick pass where the code that it skipped could make a fault of what it saw."""

from __future__ import annotations

from collections.abc import Callable

from tfdoctor.static.engine.calls import Call
from tfdoctor.static.engine.logic import FALSE
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import Unknown
from tfdoctor.static.selection.allowances import Allowance
from tfdoctor.static.tensorflow.graphs import GLOBAL, LOCAL, Graph, Resource, default_graph
from tfdoctor.static.tensorflow.managed import ManagedSession
from tfdoctor.static.tensorflow.nodes import Untold
from tfdoctor.static.tensorflow.sessions import How, Ran, Session, fetched_values
from tfdoctor.static.tensorflow.threads import Joined, Started


class SuspectError(Exception):
    """The quick pass can't clear this entry point."""


class Suspicion:
    def __init__(self, m: Machine, allowance: Allowance) -> None:
        self._m = m
        self._weights: dict[Graph, Resource] = {}  # the newest that may have been made
        self._epoch_counters: dict[Graph, Resource] = {}
        self._started: set[Session] = set()
        if allowance.doubts_weights:
            m.listen(Ran, self._weights_are_needed)
        if allowance.doubts_queues:
            m.listen(Ran, self._input_is_needed)
            m.listen(Started, self._threads_start)
            m.listen(Joined, self._threads_are_joined)

    def note_skipped(self, call: Call, adds_weights: Callable[[], bool]) -> None:
        graph = default_graph(self._m)
        if graph not in self._weights:
            self._epoch_counters[graph] = _imagined(call, LOCAL)
        if graph not in self._weights or adds_weights():
            self._weights[graph] = _imagined(call, GLOBAL)

    def _weights_are_needed(self, ran: Ran) -> None:
        is_restored = any(each.how is How.RESTORE for each in ran.session.provisions)
        if not is_restored and not ran.needs.setters and _may_need_skipped_code(ran):
            self._require(ran.session, self._weights)

    def _input_is_needed(self, ran: Ran) -> None:
        if self._m.has_skimmed and not ran.needs.setters and ran.session not in self._started:
            raise SuspectError

    def _threads_start(self, started: Started) -> None:
        self._started.add(started.session)
        self._require(started.session, self._epoch_counters)

    def _threads_are_joined(self, joined: Joined) -> None:
        m = self._m
        if m.has_skimmed and not m.logic.overlap(m.here, joined.coordinator.stop_requested):
            raise SuspectError

    def _require(self, session: Session, imagined: dict[Graph, Resource]) -> None:
        m, resource = self._m, imagined.get(session.graph)
        if not resource or isinstance(session, ManagedSession):
            return
        if m.here != FALSE and not m.logic.overlap(m.here, session.ready(m, resource)):
            raise SuspectError


def _may_need_skipped_code(ran: Ran) -> bool:
    parts = [*fetched_values(ran.fetches), *ran.needs.notable]
    return ran.needs.trains or any(isinstance(part, (Unknown, Untold)) for part in parts)


def _imagined(call: Call, collection: str) -> Resource:
    """An initializer covers it, though no check comes across it."""
    resource = Resource(call, [collection])
    resource.graph.resources.pop()
    return resource
