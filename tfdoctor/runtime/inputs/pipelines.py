"""What a session's queue runners read before it had a value, and what came of that."""

from __future__ import annotations

from typing import Iterator, NamedTuple, Sequence

from tfdoctor.errors.messages.input_data import Input
from tfdoctor.findings import Note
from tfdoctor.runtime.graphs import graph, resources
from tfdoctor.runtime.graphs.graph import Op
from tfdoctor.runtime.recording.history import Run, tick
from tfdoctor.runtime.recording.records import Failure, SessionRecord, Start
from tfdoctor.runtime.user_code import locations

# An end, a shutdown or a lost server, and no fault of the pipeline.
_STOPS = {"OutOfRangeError", "CancelledError", "AbortedError", "UnavailableError"}


class EarlyRead(NamedTuple):
    resource: Op
    start: Start
    failure: Failure | None  # None if the thread won the race, or hasn't got there yet
    written_by: Run | None  # the first run that gave it a value, after the start


def early_reads(record: SessionRecord) -> list[EarlyRead]:
    """The variables and tables that had no value when runners that read them started."""
    found: dict[Op, EarlyRead] = {}
    for start in sorted(record.starts.copy().values(), key=lambda start: start.tick):
        for read in (*_failed_reads(record, start), *_certain_reads(record, start)):
            if read.resource not in found or (read.failure and not found[read.resource].failure):
                found[read.resource] = read
    return sorted(found.values(), key=lambda read: (read.failure is None, read.start.tick))


def consequences(
    record: SessionRecord, reads: Sequence[EarlyRead]
) -> tuple[list[Note], tuple[Failure, ...]]:
    """The errors that these reads led to, as notes and as failures."""
    failed = [(read.failure, read.start) for read in reads if read.failure]
    if not failed:
        return [], ()
    first, start = min(failed, key=lambda pair: pair[0].tick)
    notes = [first.note("an input thread died of")]
    # Only a coordinator closes the queues after a failure. Without one, their end is a real end.
    closed = closed_after(record, first) if start.has_coordinator else []
    notes += aftermath(record, closed)
    unset = {read.resource for read in reads}
    same = [
        failure
        for failure in (*record.runner_failures.copy().values(), *record.failures.copy())
        if unset.intersection(resources.named_by(failure.reading, record.graph))
    ]
    return notes, (*same, *closed)


def dead_runners(record: SessionRecord) -> list[tuple[Op, Failure]]:
    """The enqueue ops whose threads ended in an error that is no way of stopping, in order."""
    failed = record.runner_failures.copy()
    dead = {}
    for runner, start in record.starts.copy().items():
        stops = _STOPS.union(kind.__name__ for kind in runner.queue_closed_exception_types)
        for op in start.enqueue_ops:
            failure = failed.get(op.name)
            if failure and "OpError" in failure.classes and stops.isdisjoint(failure.classes):
                dead[op] = failure
    return sorted(dead.items(), key=lambda pair: pair[1].tick)


def closed_after(record: SessionRecord, cause: Failure) -> list[Failure]:
    """The program's runs that met a closed queue after this failure."""
    return [
        failure
        for failure in record.failures.copy()
        if failure.symptom is Input.QUEUE_CLOSED and failure.tick > cause.tick
    ]


def aftermath(record: SessionRecord, closed: Sequence[Failure]) -> list[Note]:
    """What the program saw of a dead input thread: a false end of input, or a hang."""
    notes = []
    if closed:
        message = (
            "so the queue was closed, and this run's `OutOfRangeError` is not the end of input"
        )
        notes.append(Note(message, locations.locate(closed[0].stack, locations.RUNS)))
    if record.blocked:
        who = "this run" if record.blocked.stack else "the program"
        message = f"so {who} hangs: nothing fills or closes the queue `{record.blocked.queue}`"
        notes.append(Note(message, locations.locate(record.blocked.stack, locations.RUNS)))
    return notes


def _failed_reads(record: SessionRecord, start: Start) -> Iterator[EarlyRead]:
    for op in start.enqueue_ops:
        failure = record.runner_failures.get(op.name)
        for resource in resources.named_by(failure.reading, record.graph) if failure else ():
            written_by = record.attempted.first_run_of(resources.writers(resource))
            if written_by is None or _is_late(written_by, start):
                yield EarlyRead(resource, start, failure, written_by)


def _certain_reads(record: SessionRecord, start: Start) -> Iterator[EarlyRead]:
    for resource, reader in _reads_of(record, start):
        if not record.knows_all_runs and resource not in start.probed_unset:
            continue
        touched_by = record.attempted.first_run_of(resources.possible_writers(resource))
        if touched_by is not None and not _is_late(touched_by, start):
            continue
        written_by = record.attempted.first_run_of(resources.writers(resource))
        if written_by is None and record.completed.first_run_of([reader]):
            continue  # it has a value all the same, as through another op with its `shared_name`
        deadline = written_by.tick if written_by else tick()
        if written_by is touched_by and _has_input(record, reader, deadline, frozenset()):
            yield EarlyRead(resource, start, None, written_by)


def _reads_of(record: SessionRecord, start: Start) -> list[tuple[Op, Op]]:
    """Walked once, because every end of input has the session examined again."""
    if start.enqueue_ops not in record.pipeline_reads:
        record.pipeline_reads[start.enqueue_ops] = list(resources.reads(start.enqueue_ops))
    return record.pipeline_reads[start.enqueue_ops]


def _is_late(run: Run, start: Start) -> bool:
    return run.tick > start.tick and not run.by_runner


def _has_input(record: SessionRecord, op: Op, deadline: int, asking: frozenset[Op]) -> bool:
    """Whether `op` could run before `deadline`. Behind a queue that is filled later, it can't."""
    started = {
        enqueue
        for start in record.starts.copy().values()
        if start.tick < deadline
        for enqueue in start.enqueue_ops
    }

    def fills(enqueue: Op, queue: Op) -> bool:
        if enqueue in started:
            return _has_input(record, enqueue, deadline, asking | {queue})
        run = record.attempted.first_run_of([enqueue])
        return run is not None and run.tick < deadline and not run.by_runner

    return all(
        queue not in asking and any(fills(each, queue) for each in graph.enqueues(queue))
        for queue in graph.queues_awaited([op])
    )
