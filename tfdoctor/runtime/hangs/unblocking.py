"""Ends a hang without ending the process."""

from __future__ import annotations

import threading

from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hangs import hope, stalls
from tfdoctor.runtime.recording.records import SessionRecord
from tfdoctor.runtime.reporting.monitor import monitor


@guarded
def unblock() -> bool:
    """Stops or closes what the main thread waits for. False if there is nothing of the kind.

    Other sessions stay open, though their runners and feeders are blocked too, on full queues.
    """
    frames = hope.thread_frames()
    main = threading.main_thread().ident or 0
    waiting = {main, *hope.joined_threads(frames[main])}.intersection(frames)
    awaited = {hope.awaited_coordinator(frames[thread]) for thread in waiting} - {None}
    coordinators = [each for each in awaited if not each.should_stop()]
    for coordinator in coordinators:
        coordinator.request_stop()
    if coordinators:  # that frees its runners
        waiting -= {thread for each in monitor.records() for thread in each.runner_threads.copy()}
    blocked = [each for each in monitor.records() if not waiting.isdisjoint(each.lanes.calls())]
    if not (blocked or coordinators):  # it waits for a future or an event
        blocked = list(filter(_has_blocked_consumer, monitor.records()))
    for record in blocked:
        session = record.session()
        monitor.release(record)  # first, so that this close is not taken for the program's
        if session is not None:
            session.close()  # which cancels its calls
    return bool(blocked or coordinators)


def _has_blocked_consumer(record: SessionRecord) -> bool:
    own = (
        call for thread, call in record.lanes.calls().items() if thread not in record.runner_threads
    )
    return any(stalls.awaited_by(record, call) for call in own)
