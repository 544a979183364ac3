"""The input ends before its first element, or ends as it should with nothing to catch that."""

from __future__ import annotations

from typing import Iterator

from tfdoctor.errors.messages.input_data import Input
from tfdoctor.findings import Finding, Note, counted
from tfdoctor.runtime.diagnoses import Diagnosis, examines
from tfdoctor.runtime.graphs import graph
from tfdoctor.runtime.hooks.clean_stops import absorbed
from tfdoctor.runtime.inputs import pipelines
from tfdoctor.runtime.recording.records import Failure, SessionRecord
from tfdoctor.runtime.user_code import handlers, loops, spelling
from tfdoctor.runtime.user_code.handlers import Handler
from tfdoctor.runtime.user_code.locations import RUNS, locate, locate_op

_MOST_COUNTED = 20_000


class _Endings:
    """Worked out once for each call, however many epochs end there."""

    def __init__(self) -> None:
        self.findings: dict[tuple[object, ...], Finding | None] = {}


@examines(SessionRecord)
def input_ended(record: SessionRecord) -> Iterator[Diagnosis]:
    ends = [
        failure
        for failure in record.failures.copy()
        if failure.symptom in (Input.QUEUE_CLOSED, Input.END_OF_SEQUENCE)
    ]
    if not ends or pipelines.dead_runners(record):
        return
    known = record.state(_Endings).findings
    for failure in ends:
        key = failure.fetched, failure.stack
        if key not in known:
            known[key] = _explain(record, failure)
        finding = known[key]
        if finding and finding.rule == "empty-input":
            yield Diagnosis(finding, failure.tick, (failure,))
        elif finding and failure.in_main_thread and not _is_handled(failure):
            yield Diagnosis(finding, failure.tick, (failure,), failure)


def _is_handled(failure: Failure) -> bool:
    if failure in absorbed:
        return True
    return handlers.handler_for(failure.stack, failure.classes) is not Handler.NONE


def _explain(record: SessionRecord, failure: Failure) -> Finding | None:
    take = graph.find_op(record.graph, (failure.reading and failure.reading.node) or "")
    if take is None or not take.type.startswith(("QueueDequeue", "IteratorGetNext", "ReaderRead")):
        return None
    gave_nothing = record.knows_all_runs and record.completed.first_run_of([take]) is None
    if not gave_nothing and _is_handled(failure):
        return None
    from tfdoctor.findings.advice.input_data import unhandled_end_of_input
    from tfdoctor.runtime.inputs import shortage, sources
    from tfdoctor.runtime.inputs.flow import Flow, stage

    flow = Flow(record, [take])
    run_at = locate(failure.stack, RUNS)
    has_one_input = "Iterator" not in take.type or len(flow.datasets(take.inputs[0].op)) == 1
    short = shortage.explain(flow) if gave_nothing and has_one_input else None
    if short:
        first = Note("so the very first read raised `OutOfRangeError`, in this run", run_at)
        return short._replace(notes=(*short.notes, first))
    if _is_handled(failure):
        return None
    passes, limit = sources.passes(flow)
    stages = [op for op in flow.ops if stage(op) and not op.graph.building_function]
    if failure.symptom is Input.QUEUE_CLOSED and not stages and not _reached_limit(record):
        return None  # it was closed by a stop, or by the program
    notes = [Note("it ended before giving out a single element")] if gave_nothing else []
    # A managed session absorbs the end as a rule, so counting would only delay it.
    is_counted = has_one_input and not record.is_managed
    supply = sources.supply(flow, _MOST_COUNTED) if is_counted else None
    if supply and passes and supply.size < _MOST_COUNTED:
        batch = sources.full_batch(flow)
        epochs = counted(passes, "epoch") if stages else f"`num_epochs={passes}`"
        sizes = f", in batches of {batch[0]}" if batch else ""
        notes.append(Note(f"it holds {counted(supply.size, supply.unit)}, for {epochs}{sizes}"))
    elif not stages:
        notes.append(Note("`num_epochs` sets its end"))
    loop = loops.hoist(failure.stack, ())
    return unhandled_end_of_input(
        run_at,
        locate_op(limit or (stages[-1] if stages else take)),
        spelling.spell(failure.stack).tf,
        loop_at=locate(loop) if loop != failure.stack else None,
        evidence=notes,
    )


def _reached_limit(record: SessionRecord) -> bool:
    ended = record.runner_failures.copy().values()
    return any(failure.symptom is Input.EPOCH_LIMIT for failure in ended)
