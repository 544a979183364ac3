"""An op is pinned to a device that is absent, or that has no kernel for it."""

from __future__ import annotations

from typing import Iterator

from tfdoctor.errors.messages.devices import Devices
from tfdoctor.runtime.diagnoses import Diagnosis, examines
from tfdoctor.runtime.recording.records import SessionRecord


@examines(SessionRecord)
def misplaced_op(record: SessionRecord) -> Iterator[Diagnosis]:
    from_runners = list(record.runner_failures.values())
    failures = [
        failure
        for failure in (*record.failures.copy(), *from_runners)
        if isinstance(failure.symptom, Devices)
    ]
    for failure in failures:
        from tfdoctor.runtime.causes import placement  # a healthy program doesn't pay for it

        # Trying a GPU and falling back is common, also with a bare `except`.
        awaited = None if failure in from_runners else failure
        yield Diagnosis(placement.explain(record, failure), failure.tick, tuple(failures), awaited)
