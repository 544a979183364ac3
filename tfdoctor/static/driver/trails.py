"""How far each session was followed."""

from __future__ import annotations

from collections.abc import Iterator

from tfdoctor.static.engine.calls import Site
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.reports import Trail
from tfdoctor.static.tensorflow.sessions import Session


def trails_of(m: Machine, gave_up_at: Site | None) -> Iterator[Trail]:
    for session in m.tracked:
        if isinstance(session, Session):
            lost_at, reason = session.lost_at, session.lost_because
            if gave_up_at and not lost_at and not session.closed_at:
                lost_at, reason = gave_up_at, "the step budget ran out"
            yield Trail(session.site.location, lost_at and lost_at.location, reason)
