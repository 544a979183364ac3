"""A run waits on a queue that no thread fills."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from tfdoctor.findings import Finding
from tfdoctor.findings.advice import input_threads as advice
from tfdoctor.static.checks import Check
from tfdoctor.static.engine.calls import Site
from tfdoctor.static.engine.frames import Loop
from tfdoctor.static.engine.logic import Guard
from tfdoctor.static.places import Spot, reached_from, set_up_spot
from tfdoctor.static.tensorflow.graphs import RUNNERS, covers
from tfdoctor.static.tensorflow.queues import Queue
from tfdoctor.static.tensorflow.sessions import Ran, Session
from tfdoctor.static.tensorflow.threads import Started, ThreadsCreated
from tfdoctor.static.verdicts import Lack, find_lack

if TYPE_CHECKING:
    from tfdoctor.static.repairs.scene import Scene


class _Wait(NamedTuple):
    ran: Ran
    queue: Queue
    lack: Lack
    spot: Spot
    retries: list[Loop]
    scene: Scene


class Unstarted(Check):
    def listen(self) -> None:
        self._starts: dict[Session, list[Started]] = {}
        self._waits: dict[Session, _Wait] = {}
        self.m.listen(Started, self._started)
        self._idle: dict[Session, Site] = {}
        self.m.listen(ThreadsCreated, lambda event: self._idle.update([event]))
        self.m.listen(Ran, self._ran)

    def _started(self, started: Started) -> None:
        self._starts.setdefault(started.session, []).append(started)
        wait = self._waits.get(started.session)
        if wait and any(loop in self.m.loops for loop in wait.retries):
            del self._waits[started.session]

    def _ran(self, ran: Ran) -> None:
        m, session = self.m, ran.session
        if session in self._waits or m.in_thread or self.expects("DeadlineExceededError"):
            return
        for queue, guard in ran.sources.items():
            if isinstance(queue, Queue) and queue.graph is session.graph and queue.needs_runners:
                running = self._running(session, queue)
                if not m.logic.implies(guard, running):
                    need = self.healthy(m.logic.both(guard, -session.closed))
                    if lack := find_lack(m, session, need, running):
                        self._waits[session] = self._wait(ran, queue, lack)
                        return

    def _wait(self, ran: Ran, queue: Queue, lack: Lack) -> _Wait:
        from tfdoctor.static.repairs.scene import Scene

        session = ran.session
        since = max(queue.runners[0].made, session.provided_at)
        spot = set_up_spot(self.m, session, since, ran.site)
        return _Wait(
            ran, queue, lack, spot, self.retries(), Scene(self.m, self.subject, session, ran.site)
        )

    def _running(self, session: Session, queue: Queue) -> Guard:
        guard = session.lost
        for started in self._starts.get(session, ()):
            if any(covers(started.selection, runner) for runner in queue.runners):
                guard = self.m.logic.either(guard, started.guard)
        return guard

    def conclude(self, saw_the_end: bool) -> Iterator[Finding]:
        for wait in self._waits.values():
            if saw_the_end:
                yield self._word(wait)
            elif not wait.retries:  # where the threads may stop is unknown
                yield self._word(wait)._replace(repair=None)

    def _word(self, wait: _Wait) -> Finding:
        from tfdoctor.static.repairs import starting

        m, (ran, queue, lack, spot, _, scene) = self.m, wait
        session, runner = ran.session, queue.runners[0]
        run_at, context = ran.site.location, reached_from(m, ran.site)
        collected = RUNNERS in runner.collections
        starts = [s for s in self._starts.get(session, ()) if m.logic.overlap(s.guard, lack.guard)]
        if starts and collected and starts[0].time < runner.made:
            return advice.queue_created_after_start(
                run_at, queue.site.location, starts[0].site.location, evidence=context
            )
        late = next((start for start in starts if covers(start.selection, runner)), None)
        condition = lack.condition(run_at)
        if not condition and not late and self._starts:
            condition = "on the way to this line" if session in self._starts else "in this session"
        idle = self._idle.get(session)
        if not scene.affords_repair():
            repair = None
        elif late:
            repair = starting.start_earlier(scene, late)
        elif idle:
            repair = starting.start_idle_threads(scene, idle)
        elif collected:
            repair = starting.start_runners(scene)
        else:
            repair = starting.collect_runner(scene, runner)
        return advice.queue_runners_not_started(
            run_at,
            queue.site.location,
            spot.spelling,
            repair_before=spot.site.location,
            condition=condition if collected else "",
            started_late=late.site.location if late else None,
            idle_threads=idle.location if idle else None,
            uncollected_runner=None if collected else runner.site.location,
            by_initializer=not ran.needs.resources.keys() & ran.sources.keys(),
            evidence=[*lack.notes(), *context],
        )._replace(repair=repair)
