"""A variable, table or iterator is used, by input threads or by a run, and has no value."""

from __future__ import annotations

from typing import Iterator, NamedTuple, Sequence

from tfdoctor.errors.messages.state import State
from tfdoctor.findings import Finding, Location, Note
from tfdoctor.findings.advice import initialization as advice
from tfdoctor.findings.advice.initialization import Kind, Omission, SetUp, Unset
from tfdoctor.runtime.checkpoints.audit import stem
from tfdoctor.runtime.checkpoints.restores import Restored, Restores, searches
from tfdoctor.runtime.diagnoses import Diagnosis, examines
from tfdoctor.runtime.graphs import graph, resources, weights
from tfdoctor.runtime.graphs.graph import Op
from tfdoctor.runtime.inputs import pipelines
from tfdoctor.runtime.recording.history import Run, episode
from tfdoctor.runtime.recording.records import Failure, SessionRecord
from tfdoctor.runtime.user_code import handlers, loops, spelling, stack
from tfdoctor.runtime.user_code.locations import RUNS, STARTS, locate, locate_op
from tfdoctor.runtime.user_code.stack import Stack

_ITERATORS = (Kind.ITERATOR, Kind.SHARED_ITERATOR)
# In the types of ops that change something: a run of one is no mere question.
_WORK = ("Assign", "Apply", "Scatter", "CountUpTo", "Queue", "GetNext", "Save")


class Need(NamedTuple):
    resource: Op
    stack: Stack
    roots: Sequence[Op]
    by_threads: bool


@examines(SessionRecord)
def unset_resources(record: SessionRecord) -> Iterator[Diagnosis]:
    """At most one for each initializer, since one run of it covers all of its kind."""
    reads: dict[str, list[pipelines.EarlyRead]] = {}
    for read in pipelines.early_reads(record):
        if read.written_by is None:
            reads.setdefault(resources.kind_of(read.resource).initializer, []).append(read)
    failed: dict[str, dict[Failure, Op]] = {}
    for failure, resource in _failed_runs(record):
        failed.setdefault(resources.kind_of(resource).initializer, {})[failure] = resource

    for initializer, early in reads.items():
        start = early[0].start
        evidence, failures = pipelines.consequences(record, early)
        need = Need(early[0].resource, start.stack, start.enqueue_ops, by_threads=True)
        explained = (*failures, *failed.pop(initializer, ()))
        yield Diagnosis(_word(record, need, evidence), start.tick, explained)
    for runs in failed.values():
        accidents = [f for f in runs if f.escaped or (f.is_swallowed and not _is_probe(record, f))]
        accidents.sort(key=lambda each: each.tick < episode.start)
        failure = accidents[0] if accidents else list(runs)[-1]
        need = Need(
            runs[failure],
            failure.stack,
            graph.find_ops(record.graph, failure.fetched),
            by_threads=False,
        )
        finding = _word(record, need, [failure.note("TensorFlow raised")])
        may_recover = record.is_watched and failure.in_main_thread
        yield Diagnosis(
            finding,
            failure.tick,
            tuple(runs),
            None if accidents else failure,
            is_provisional=may_recover and not any(each.escaped for each in runs),
        )


def _failed_runs(record: SessionRecord) -> Iterator[tuple[Failure, Op]]:
    """Those that the program hasn't recovered from by setting the value."""
    for failure in record.failures.copy():
        if failure.escaped and failure.tick < episode.start:
            continue  # it was reported with its cell or test, and would hide the next
        named = resources.named_by(failure.reading, record.graph) or _suspects(record, failure)
        for resource in named:
            set_by = _set_by(record, resource)
            if set_by is None or (failure.escaped and set_by.tick > failure.tick):
                yield failure, resource
                break


def _suspects(record: SessionRecord, failure: Failure) -> list[Op]:
    """The message names no op of the graph for a table in `Dataset.map`, or behind a handle."""
    if failure.symptom is State.UNSET_TABLE:
        types = {"HashTable"}
    elif failure.symptom is State.UNSET_ITERATOR:
        types = {"Iterator"}
    else:
        return []
    found = [op for op in record.graph.get_operations() if graph.base_type(op) in types]
    reached = [op for op in found if record.attempted.first_run_of([op])]
    # Only the failure proves a lack: one that was set afterwards may have been the one.
    set_by = [_set_by(record, op) for op in reached]
    is_recovered = any(run and run.tick > failure.tick for run in set_by)
    return [] if is_recovered and not failure.escaped else reached


def _set_by(record: SessionRecord, resource: Op) -> Run | None:
    return record.completed.first_run_of(resources.writers(resource))


def _is_probe(record: SessionRecord, failure: Failure) -> bool:
    """Programs ask if variables have a value by fetching them, or by a run that answers no."""
    fetched = [graph.origin(op) for op in graph.find_ops(record.graph, failure.fetched)]
    if not fetched:
        return False
    if all(op.type == "ReadVariableOp" or resources.is_resource(op) for op in fetched):
        return True
    return handlers.answers_no(failure.stack, failure.classes) and not any(
        work in op.type for op in graph.ancestry(fetched) for work in _WORK
    )


def _word(record: SessionRecord, need: Need, evidence: Sequence[Note]) -> Finding:
    resource, unset = need.resource, resources.describe(need.resource)
    callees = STARTS if need.by_threads else RUNS
    used_at = locate(need.stack, callees)
    trainer = _trained_elsewhere(record, resource) if unset.kind is Kind.GLOBAL else None
    notes = [*_others(record, need, unset.kind), *evidence]
    notes += _sessions(record, resource, unset, trainer)
    variables = resources.collected(record.graph, "variables")
    is_collected = unset.kind is not Kind.GLOBAL or resource in variables
    restores = list(record.state(Restores).latest.copy().values())
    loaded = weights.first_restore(record.completed, variables) or next(iter(restores), None)
    if unset.kind is Kind.GLOBAL:
        loaded = loaded or weights.first_assignment(record.completed, record.graph)
    trainable = weights.trainable(record.graph)
    is_trained = weights.first_training(record.completed, trainable) is not None
    has_weights = is_trained or not record.knows_all_runs
    has_weights = has_weights or weights.may_have_changed(record.completed, record.graph)

    trains = weights.first_training(record.attempted, trainable) is not None
    omission = _omission(resource, restores, trains) if unset.kind is Kind.GLOBAL else None

    built = [] if unset.kind in _ITERATORS else resources.initializers(record.graph, unset.kind)
    ran = [(op, record.attempted.first_run_of([op])) for op in built]
    stale = [(op, run) for op, run in ran if run and op._id < resource._id]
    is_raced = any(run and op._id > resource._id for op, run in ran)
    if stale and is_collected and not (is_raced or trainer or omission):
        op, run = stale[-1]
        built_at = locate_op(op, [unset.kind.initializer])
        run_at = locate(run.stack, RUNS)
        if run_at and built_at and (run_at.path, run_at.line) != (built_at.path, built_at.line):
            notes.insert(0, Note("the initializer runs here", run_at))
        return advice.stale_initializer(
            unset,
            built_at,
            used_at,
            build_after=_beside(stack.of_op(resource), stack.of_op(op)),
            would_discard=run.graph_version < resource._id and (has_weights or bool(loaded)),
            evidence=notes,
        )

    unused = [op for op, run in ran if run is None and op._id > resource._id]
    if unused and is_collected and not record.is_managed and not trainer:
        built_at = locate_op(unused[0], [unset.kind.initializer])
        notes.append(advice.unused_initializer(built_at))
    miss = searches.miss_for(record) if unset.kind is Kind.GLOBAL else None
    if miss:
        notes.append(miss.search.note())
    late = _set_by(record, resource)
    anchor = _anchor(record, need)
    repair = loops.hoist(anchor, stack.of_op(resource), out_of_branches=anchor != need.stack)
    return advice.missing_init(
        unset,
        used_at,
        spelling.spell(anchor),
        by_input_threads=need.by_threads,
        repair_before=locate(repair, callees),
        condition="before this run" if late or (is_raced and is_collected) else "",
        set_up=_set_up(record, unset.kind),
        restored_at=_beside(loaded.stack, need.stack) if loaded else None,
        initialized_at=locate(late.stack, RUNS) if late and not loaded else None,
        trained_in=locate(trainer.created) if trainer else None,
        may_be_saved=not trains and (bool(miss) or weights.has_saver(record.graph)),
        would_discard=has_weights,
        is_collected=is_collected,
        omission=omission,
        evidence=notes,
    )


def _omission(variable: Op, restores: Sequence[Restored], trains: bool) -> Omission | None:
    """Training may mean to start some variables anew, whatever the checkpoint holds."""
    for restored in restores:
        if variable in restored.variables:
            continue
        if variable.name in restored.keys and any(map(_is_imported, restored.variables)):
            return Omission.OTHER_COPY
        if not trains and variable.name in restored.unused:
            return Omission.NOT_ASKED
        twins = (op for op in restored.variables if stem(op.name) == stem(variable.name))
        shape = variable.get_attr("shape")
        if not trains and any(_is_imported(op) and op.get_attr("shape") == shape for op in twins):
            return Omission.OTHER_COPY
    return None


def _is_imported(op: Op) -> bool:
    return not op.traceback or resources.is_built_by(op, "import_graph_def")


def _anchor(record: SessionRecord, need: Need) -> Stack:
    """The repair must run once. In the step loop, it would reset the value on every step."""
    if need.by_threads or not loops.is_called_in_loop(need.stack):
        return need.stack
    runs = (run for run in record.attempted.runs if run.graph_version >= need.resource._id)
    return next((run.stack for run in runs if not run.by_runner), need.stack)


def _beside(place: Stack, other: Stack) -> Location | None:
    """The line of `place` in the innermost call that the two stacks share."""
    for site, rival in zip(reversed(place), reversed(other)):
        if site != rival:
            return locate((site,), RUNS)
    return locate(place, RUNS)


def _set_up(record: SessionRecord, kind: Kind) -> SetUp:
    if record.is_managed:
        return SetUp.MANAGED
    if record.is_remote and kind is Kind.GLOBAL:
        return SetUp.CLUSTER
    return SetUp.FINALIZED if record.graph.finalized else SetUp.PLAIN


def _others(record: SessionRecord, need: Need, kind: Kind) -> list[Note]:
    """TensorFlow names only whichever variable it happens to read first."""
    if kind is not Kind.GLOBAL or not record.knows_all_runs:
        return []
    variables = resources.collected(record.graph, "variables")
    needed = resources.upstream(need.roots) or variables
    names = [
        op.name
        for op in needed
        if op in variables and op is not need.resource and _set_by(record, op) is None
    ]
    return [advice.also_unset(names)] if names else []


def _trained_elsewhere(record: SessionRecord, variable: Op) -> weights.Peer | None:
    others = (peer for peer in reversed(weights.peers(record)) if peer.born != record.created.tick)
    return next((p for p in others if weights.first_training(p.completed, [variable])), None)


def _sessions(
    record: SessionRecord, resource: Op, unset: Unset, trainer: weights.Peer | None
) -> Iterator[Note]:
    peers = weights.peers(record)
    if len(peers) == 1 or record.is_remote:
        return
    numbers = {peer.born: number for number, peer in enumerate(peers, 1)}
    yield advice.session_lacks(
        unset, numbers[record.created.tick], len(peers), locate(record.created.stack)
    )
    writers = resources.writers(resource)
    for peer in () if trainer else peers:
        if peer.born != record.created.tick and peer.completed.first_run_of(writers):
            yield advice.session_has(numbers[peer.born], locate(peer.created))
            return
