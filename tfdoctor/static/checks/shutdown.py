"""The input threads are joined with no stop request, or stopped after their session closed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tfdoctor.findings import Finding
from tfdoctor.findings.advice import input_threads as advice
from tfdoctor.static.checks import Check
from tfdoctor.static.engine.logic import FALSE, Doubt, Guard
from tfdoctor.static.history import branch_of
from tfdoctor.static.places import name_of, reached_from
from tfdoctor.static.tensorflow.sessions import Ran
from tfdoctor.static.tensorflow.threads import Coordinator, Joined, Started, StopRequested
from tfdoctor.static.verdicts import calm

if TYPE_CHECKING:
    from tfdoctor.static.repairs.scene import Scene


class Shutdown(Check):
    def listen(self) -> None:
        self._branches: set[Guard] = set()  # where the program has run something, outside loops
        self._stops_in_loops: set[Coordinator] = set()
        self._hangs: list[tuple[Finding, Scene, Coordinator, Started]] = []
        self.m.listen(Ran, self._ran)
        self.m.listen(Joined, self._joined)
        self.m.listen(StopRequested, self._stop_requested)

    def _ran(self, ran: Ran) -> None:
        m = self.m
        if ran.sources:
            self._branches.add(branch_of(m))

    def _joined(self, joined: Joined) -> None:
        m, coordinator = self.m, joined.coordinator
        if m.in_thread or m.handling:
            return
        for started in coordinator.starts:
            if started.runners and self._waits_forever(coordinator, started):
                from tfdoctor.static.repairs.scene import Scene

                finding = advice.join_without_stop(
                    joined.site.location,
                    started.site.location,
                    name_of(joined.site.frame, coordinator) or "coord",
                    stops_elsewhere=coordinator.stop_requested != FALSE,
                    evidence=reached_from(m, joined.site),
                )
                scene = Scene(self.m, self.subject, started.session, joined.site)
                self._hangs.append((finding, scene, coordinator, started))
                return

    def conclude(self, saw_the_end: bool) -> Iterator[Finding]:
        yield from self.findings
        for finding, scene, coordinator, started in self._hangs:
            from tfdoctor.static.repairs.stopping import stop_before_join

            if scene.affords_repair():
                finding = finding._replace(repair=stop_before_join(scene, coordinator, started))
            yield finding

    def _waits_forever(self, coordinator: Coordinator, started: Started) -> bool:
        m, logic = self.m, self.m.logic
        # A closed session makes the threads fail, which is a stop too.
        ended = logic.either(coordinator.seen_stopped, started.session.closed)
        waiting = logic.both(logic.both(m.here, started.guard), -ended)
        stopped = logic.both(m.here, coordinator.stop_requested)
        stopped = logic.assuming(stopped, (Doubt.ACCIDENT,), False)
        branches = [m.path, *(() if coordinator in self._stops_in_loops else self._branches)]
        for branch in branches:
            if not logic.implies(logic.both(branch, m.alive), m.path):
                continue
            with_options = logic.possibly(calm(m, logic.both(waiting, branch)), Doubt.SETTING)
            saved = logic.possibly(logic.both(stopped, branch), Doubt.SETTING)
            if not logic.implies(with_options, saved):
                return True
        return False

    def _stop_requested(self, request: StopRequested) -> None:
        m, coordinator = self.m, request.coordinator
        if m.loops or m.in_thread:
            self._stops_in_loops.add(coordinator)
        if m.in_thread or m.handling:
            return
        for started in coordinator.starts:
            session, runners = started.session, started.runners
            running = self.healthy(m.logic.both(started.guard, -coordinator.seen_stopped))
            if (
                session.closed_at
                and running != FALSE
                and m.logic.implies(running, calm(m, session.closed))
                and not m.logic.overlap(running, calm(m, coordinator.stop_requested))
                and runners
                and all(runner.is_endless for runner in runners)
            ):
                self.findings.append(
                    advice.close_before_stop(
                        request.site.location,
                        session.closed_at.location,
                        started.site.location,
                        by_block=session.closed_at.node.type == "with_item",
                        evidence=reached_from(m, request.site),
                    )
                )
                return
