"""An error stops a queue runner or a dataset, or a reader cycles over empty files."""

from __future__ import annotations

from typing import Iterator

from tfdoctor.errors.messages.input_data import Input
from tfdoctor.findings import Finding, Note
from tfdoctor.runtime.diagnoses import Diagnosis, examines
from tfdoctor.runtime.graphs import graph
from tfdoctor.runtime.graphs.graph import Op
from tfdoctor.runtime.hangs.stalls import Stall
from tfdoctor.runtime.inputs import pipelines
from tfdoctor.runtime.recording.records import Failure, SessionRecord
from tfdoctor.runtime.user_code import handlers
from tfdoctor.runtime.user_code.handlers import Handler
from tfdoctor.runtime.user_code.locations import RUNS, locate

_DATA_ERRORS = {"InvalidArgumentError", "NotFoundError", "DataLossError", "UnknownError"}
_DECODES = ("Decode", "Parse", "ReaderRead", "StringToNumber")


class _Explained:
    """The files are examined once for each error."""

    def __init__(self) -> None:
        self.runners: dict[Failure, Finding] = {}
        self.calls: dict[tuple[object, ...], Finding | None] = {}


@examines(SessionRecord)
def dead_runner(record: SessionRecord) -> Iterator[Diagnosis]:
    dead = [
        (enqueue, failure)
        for enqueue, failure in pipelines.dead_runners(record)
        if _is_about_data(failure)
    ]
    known = record.state(_Explained).runners
    for enqueue, failure in dead:
        alike = [other for _, other in dead if other.symptom is failure.symptom]
        if failure is not alike[0]:
            continue  # the other threads of a pipeline fail in the same way
        if failure not in known:
            from tfdoctor.runtime.inputs import failures
            from tfdoctor.runtime.inputs.flow import Flow

            known[failure] = failures.explain(Flow(record, [enqueue]), failure, in_thread=True)
        closed = pipelines.closed_after(record, failure)
        notes = pipelines.aftermath(record, closed) or [
            Note("no run reported this: the program went on with the input that was queued, if any")
        ]
        yield Diagnosis(_with(known[failure], notes), failure.tick, (*alike, *closed))


@examines(SessionRecord)
def failed_call(record: SessionRecord) -> Iterator[Diagnosis]:
    """The pipeline ran inside the program's own call, as a dataset's does."""
    known = record.state(_Explained).calls
    for failure in record.failures.copy():
        if failure.classes[0] not in _DATA_ERRORS or not _is_about_data(failure):
            continue
        handler = handlers.handler_for(failure.stack, failure.classes)
        # A program that skips bad records must not wait for a search after each of them.
        key = (failure.fetched, failure.stack, failure.symptom, failure.classes)
        if key not in known:
            known[key] = _explain_call(record, failure, search=handler is not Handler.SPECIFIC)
        finding = known[key]
        if finding:
            raised = Note(f"this run raised `{failure.classes[0]}`", locate(failure.stack, RUNS))
            is_lost = handler is Handler.NONE and not failure.in_main_thread
            condition = None if is_lost else failure
            yield Diagnosis(_with(finding, [raised]), failure.tick, (failure,), condition)


@examines(Stall)
def endless_reader_of_nothing(stall: Stall) -> Iterator[Diagnosis]:
    for read in stall.cycling:
        from tfdoctor.runtime.inputs import shortage
        from tfdoctor.runtime.inputs.flow import Flow

        finding = shortage.explain_cycling(Flow(stall.record, [read]))
        message = "so this run hangs: the reader opens the same files again and again"
        started = min((start.tick for start in stall.record.starts.copy().values()), default=0)
        yield Diagnosis(_with(finding, [Note(message, locate(stall.stack, RUNS))]), started)


def _is_about_data(failure: Failure) -> bool:
    """Not unset state, a device or the like, which other rules explain."""
    if failure.symptom is None:
        return failure.classes[0] != "FailedPreconditionError" or "directory" in failure.message
    return isinstance(failure.symptom, Input) and failure.symptom is not Input.SHUFFLE_CAPACITY


def _explain_call(record: SessionRecord, failure: Failure, *, search: bool) -> Finding | None:
    from tfdoctor.runtime.inputs import failures
    from tfdoctor.runtime.inputs.flow import Flow, is_take, stage

    whole = Flow(record, graph.find_ops(record.graph, failure.fetched))
    named = failures.failed_ops(whole, failure)
    takes = [op for op in whole.ops if op.type.startswith("IteratorGetNext")]
    roots: list[Op] = [
        op
        for op in takes
        if op in named
        or any(f"[[{each.name}]]" in failure.message for each in (op, op.inputs[0].op))
    ]
    if not roots and (failure.symptom is Input.NO_FILES or "MatchingFiles" in failure.message):
        return failures.explain(whole, failure, in_thread=False, search=search)
    if not roots:
        roots = [op for op in named if op.type.startswith(_DECODES) or op.type == "ReadFile"]
    flow = Flow(record, roots)
    if not any(is_take(op) or stage(op) or "Reader" in op.type for op in flow.ops):
        return None
    return failures.explain(flow, failure, in_thread=False, search=search)


def _with(finding: Finding, notes: list[Note]) -> Finding:
    """The finding with more notes, and without those that only point at its own line."""
    own = finding.location
    kept = [
        note
        for note in finding.notes
        if not (note.message.endswith(" here") and note.location in (None, own))
    ]
    return finding._replace(notes=(*kept, *notes))
