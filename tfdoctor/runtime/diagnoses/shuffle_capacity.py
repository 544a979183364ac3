"""TensorFlow rejects a shuffling queue, when it is built or when it is first used."""

from __future__ import annotations

from typing import Iterator

from tfdoctor import errors
from tfdoctor.errors.messages.input_data import Input, capacity_and_minimum
from tfdoctor.findings import Note
from tfdoctor.runtime.diagnoses import Diagnosis, examines
from tfdoctor.runtime.graphs import graph
from tfdoctor.runtime.inputs import pipelines
from tfdoctor.runtime.recording.history import tick
from tfdoctor.runtime.recording.records import SessionRecord
from tfdoctor.runtime.user_code import tracebacks
from tfdoctor.runtime.user_code.locations import RUNS, locate, locate_op


@examines(BaseException)
def rejected_when_built(error: BaseException) -> Iterator[Diagnosis]:
    reading = errors.read(str(error)) if isinstance(error, ValueError) else None
    if reading and reading.symptom is Input.SHUFFLE_CAPACITY:
        from tfdoctor.findings.advice.input_data import shuffle_capacity

        place = locate(tracebacks.of_error(error))
        yield Diagnosis(shuffle_capacity(place, *capacity_and_minimum(reading.quote)), tick())


@examines(SessionRecord)
def rejected_when_used(record: SessionRecord) -> Iterator[Diagnosis]:
    in_runners = list(record.runner_failures.copy().values())
    rejected = [
        failure
        for failure in (*record.failures.copy(), *in_runners)
        if failure.symptom is Input.SHUFFLE_CAPACITY
    ]
    for failure in rejected:
        from tfdoctor.findings.advice.input_data import shuffle_capacity

        assert failure.reading
        queue = graph.find_op(record.graph, failure.reading.node or "")
        is_own = failure not in in_runners
        used = [Note("this run uses it", locate(failure.stack, RUNS))] if is_own else []
        numbers = capacity_and_minimum(failure.reading.quote)
        finding = shuffle_capacity(locate_op(queue), *numbers, evidence=used)
        explains = (*rejected, *pipelines.closed_after(record, failure))
        condition = failure if is_own and not failure.is_swallowed else None
        yield Diagnosis(finding, failure.tick, explains, condition)
