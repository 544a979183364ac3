"""A feeder's error ends the input, or the session's close kills the input threads."""

from __future__ import annotations

from typing import Iterator, Sequence

from tfdoctor.errors.messages.threads import SESSION_CLOSED
from tfdoctor.findings import Finding, Note
from tfdoctor.findings.advice import input_threads as advice
from tfdoctor.runtime.diagnoses import Diagnosis, examines
from tfdoctor.runtime.graphs import graph
from tfdoctor.runtime.graphs.graph import Op
from tfdoctor.runtime.recording import workers
from tfdoctor.runtime.recording.records import Failure, Moment, SessionRecord
from tfdoctor.runtime.recording.workers import Worker
from tfdoctor.runtime.user_code.locations import RUNS, SPAWNS, STARTS, locate
from tfdoctor.runtime.user_code.stack import Stack


@examines(SessionRecord)
def feeder_ended_input(record: SessionRecord) -> Iterator[Diagnosis]:
    """The hang that a dead feeder causes otherwise is diagnosed from the stall."""
    for worker in workers.failed():
        failure = worker.failure
        if failure is None or _is_shutdown(record, failure):
            continue
        queues = worker.queues(record) or worker.closed_queues(record)
        if not queues and worker.stopped_coordinator and not worker.ran:
            queues = _never_fed(record)  # it died before its first enqueue
        if not queues or not (worker.stopped_coordinator or worker.closed_queues(record)):
            continue
        ends = [
            each
            for each in record.failures.copy()
            if "OutOfRangeError" in each.classes and each.tick > worker.tick
        ]
        if record.blocked:
            hangs = "so this run hangs: nothing fills or closes the queue"
            effect = Note(hangs, locate(record.blocked.stack, RUNS))
        elif ends:
            message = "so this run's `OutOfRangeError` is not the end of input"
            effect = Note(message, locate(ends[0].stack, RUNS))
        elif worker.stopped_coordinator:
            effect = Note("so `should_stop()` became true, as it does at the end of input")
        else:
            effect = Note("so the queue was closed, as it is at the end of input")
        finding = feeder_died(worker, queues[0], effect, is_hang=record.blocked is not None)
        if worker.is_recovered:
            failure.escaped = False
        unless_caught = failure if worker.is_recovered else None
        # A dying thread may close its queue before its error is seen. An error of a run of its
        # own is seen at once, and may have an earlier cause.
        when = failure.tick if failure.fetched else worker.tick
        yield Diagnosis(finding, when, (failure, *ends), unless_caught)


def feeder_died(
    worker: Worker, queue: Op, effect: Note, *, is_hang: bool, evidence: Sequence[Note] = ()
) -> Finding:
    assert worker.failure is not None
    return advice.producer_died(
        queue.name,
        locate(worker.raised_at),
        worker.failure.note("the thread died of"),
        locate(worker.started, SPAWNS),
        effect,
        callers=[locate(worker.raised_at[n:]) for n in range(1, len(worker.raised_at))][-2:],
        is_hang=is_hang,
        evidence=evidence,
    )


@examines(SessionRecord)
def closed_under_threads(record: SessionRecord) -> Iterator[Diagnosis]:
    closed = record.closed
    if closed is None or not record.state(workers.Threads).is_orderly_close:
        return
    runners = record.state(workers.Threads).left_running
    if runners is not None:
        cancelled = [
            each for each in record.runner_failures.copy().values() if each.tick > closed.tick
        ]
        yield _closed_too_soon(closed, runners.stack, [], cancelled)
        return
    for worker in workers.failed():
        failure = worker.failure
        if failure and failure.tick > closed.tick and _is_shutdown(record, failure):
            for queue in worker.queues(record)[:1]:
                notes = [
                    failure.note("the thread died of")._replace(
                        location=locate(worker.raised_at, RUNS)
                    ),
                    advice.release_feeder(queue.name),
                ]
                yield _closed_too_soon(closed, worker.started, notes, [failure])


def _closed_too_soon(
    closed: Moment, started: Stack, evidence: list[Note], failures: list[Failure]
) -> Diagnosis:
    closed_at = locate(closed.stack, ["close"])
    by_block = closed_at is not None and ".close(" not in closed_at.source_line
    finding = advice.close_before_stop(
        None, closed_at, locate(started, STARTS), by_block=by_block, evidence=evidence
    )
    return Diagnosis(finding, closed.tick, tuple(failures))


def _is_shutdown(record: SessionRecord, failure: Failure) -> bool:
    """Whether the error only tells the thread that its queue or its session has closed."""
    if record.closed is not None and failure.tick > record.closed.tick:
        return "CancelledError" in failure.classes or SESSION_CLOSED in failure.message
    return not {"CancelledError", "OutOfRangeError", "StopIteration"}.isdisjoint(failure.classes)


def _never_fed(record: SessionRecord) -> list[Op]:
    """The queues that wait for fed values, and have had none."""
    enqueues = (op for op in record.graph.get_operations() if op.type.startswith("QueueEnqueue"))
    return [
        graph.origin(op.inputs[0].op)
        for op in enqueues
        if any(each.type == "Placeholder" for each in graph.certainly_run([op]))
        and record.attempted.first_run_of([op]) is None
    ]
