"""Ends a hang without ending the process."""

from __future__ import annotations

from tfdoctor.runtime import hope
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.monitor import monitor


@guarded
def unblock() -> bool:
    """Stops awaited coordinators and closes blocked sessions. False if there is none of either."""
    awaited = map(hope.awaited_coordinator, hope.thread_frames().values())
    coordinators = [each for each in awaited if each is not None and not each.should_stop()]
    blocked = [record for record in monitor.records() if record.calls]
    for record in blocked:
        session = record.session()
        monitor.release(record)  # first, so that this close is not taken for the program's
        if session is not None:
            session.close()  # which cancels its calls
    for coordinator in coordinators:
        coordinator.request_stop()
    return bool(blocked or coordinators)
