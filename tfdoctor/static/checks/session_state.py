"""A session is used after it closed, or there is none to use."""

from __future__ import annotations

from tfdoctor.findings.advice import sessions as advice
from tfdoctor.static.checks import Check
from tfdoctor.static.engine.calls import Site
from tfdoctor.static.engine.logic import FALSE
from tfdoctor.static.places import beside, name_of, reached_from
from tfdoctor.static.tensorflow.managed import ManagedSession
from tfdoctor.static.tensorflow.nodes import SessionWanted
from tfdoctor.static.tensorflow.sessions import How, Provided, Ran, Session
from tfdoctor.static.verdicts import calm


class SessionState(Check):
    def listen(self) -> None:
        self._told: set[Session | None] = set()
        self.m.listen(Ran, lambda ran: self._used(ran.session, ran.site))
        self.m.listen(Provided, self._provided)
        self.m.listen(SessionWanted, self._wanted)

    def _provided(self, provided: Provided) -> None:
        if provided.how is How.RESTORE:
            self._used(provided.session, provided.site)

    def _used(self, session: Session, site: Site) -> None:
        m = self.m
        if not session.closed_at or session in self._told or m.in_thread or m.handling:
            return
        closed_at = session.closed_at
        by_block = closed_at.node.type == "with_item"
        if not by_block and not session.made_in.issubset(m.loops):
            return  # it stands for many sessions, of which some may be open
        here = self.healthy(m.path)
        is_closed = here != FALSE and m.logic.implies(here, calm(m, session.closed))
        if is_closed and not self.expects("RuntimeError"):
            self._told.add(session)
            self.findings.append(
                advice.closed_session(
                    site.location,
                    closed_at.location,
                    by_block=by_block,
                    outlives=beside(closed_at, site).frame is not closed_at.frame,
                    evidence=reached_from(m, site),
                )
            )

    def _wanted(self, event: SessionWanted) -> None:
        m = self.m
        if "caller" in m.context or m.in_thread or self.expects("ValueError"):
            return
        if b"executing_eagerly" in event.site.frame.source.code:  # then `eval` may be a dead branch
            return
        if None in self._told or self.healthy(m.path) == FALSE:
            return
        sessions = [each for each in m.tracked if isinstance(each, Session)]
        session = next((s for s in reversed(sessions) if m.logic.overlap(m.path, -s.closed)), None)
        # Unseen code may have installed one, unless the program keeps its own to itself.
        if m.unseen_calls and (not session or session.lost != FALSE):
            return
        self._told.add(None)
        self.findings.append(
            advice.no_default_session(
                event.function,
                event.site.location,
                name_of(event.site.frame, session) if session else None,
                session.site.location if session else None,
                is_managed=isinstance(session, ManagedSession),
                evidence=reached_from(m, event.site),
            )
        )
