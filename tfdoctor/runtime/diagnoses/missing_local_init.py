"""A local variable is used, by input threads or by the program's own run, and has no value."""

from __future__ import annotations

from typing import Iterator, Sequence

from tfdoctor.findings import Finding, Note
from tfdoctor.findings.advice.initialization import SetUp, missing_init, unused_initializer
from tfdoctor.runtime import graph, pipelines, resources, stack, user_code
from tfdoctor.runtime.diagnoses import Diagnosis, examines
from tfdoctor.runtime.graph import Op
from tfdoctor.runtime.records import Failure, SessionRecord
from tfdoctor.runtime.stack import Stack
from tfdoctor.runtime.user_code import RUNS, STARTS, locate


@examines(SessionRecord)
def unset_local_variable(record: SessionRecord) -> Iterator[Diagnosis]:
    """At most one for a session, since one initializer covers all its local variables."""
    early = pipelines.early_reads(record)
    reads = [read for read in early if _was_never_initialized(record, read.resource)]
    failed_runs = dict(_failed_runs(record))
    if reads:
        variable, start = reads[0].resource, reads[0].start
        evidence, failures = pipelines.consequences(record, reads)
        finding = _word(record, variable, start.stack, evidence, by_threads=True)
        yield Diagnosis(finding, start.tick, (*failures, *failed_runs))
    elif failed_runs:
        accidents = [
            failure
            for failure in failed_runs
            if failure.escaped or (failure.is_swallowed and not _is_probe(record, failure))
        ]
        failure = accidents[0] if accidents else list(failed_runs)[-1]
        evidence = [failure.note("TensorFlow raised")]
        finding = _word(record, failed_runs[failure], failure.stack, evidence, by_threads=False)
        yield Diagnosis(finding, failure.tick, tuple(failed_runs), None if accidents else failure)


def _failed_runs(record: SessionRecord) -> Iterator[tuple[Failure, Op]]:
    for failure in record.failures.copy():
        named = resources.named_by(failure.reading, record.graph)
        # A readiness check that lists global variables too has another cause.
        if named and all(_was_never_initialized(record, variable) for variable in named):
            yield failure, named[0]


def _was_never_initialized(record: SessionRecord, variable: Op) -> bool:
    return (
        resources.kind_of(variable).is_local
        and record.attempted.first_run_of(resources.writers(variable)) is None
        and not _ran_stale_initializer(record, variable)
    )


def _ran_stale_initializer(record: SessionRecord, variable: Op) -> bool:
    """Whether the local initializer did run, but was built too early: another rule's fault."""
    for op in resources.local_initializers(record.graph):
        run = record.attempted.first_run_of([op]) if op._id < variable._id else None
        if run is not None and run.graph_version >= variable._id:
            return True
    return False


def _is_probe(record: SessionRecord, failure: Failure) -> bool:
    """Whether the run fetched only variables, which is how programs ask if they have a value."""
    fetched = [graph.origin(record.graph.get_operation_by_name(name)) for name in failure.fetched]
    return bool(fetched) and all(
        op.type == "ReadVariableOp" or resources.is_resource(op) for op in fetched
    )


def _word(
    record: SessionRecord, variable: Op, used: Stack, evidence: Sequence[Note], *, by_threads: bool
) -> Finding:
    # The repair must run once. In the step loop, it would reset a metric on every step.
    anchor = used
    if not by_threads and user_code.is_called_in_loop(used):
        runs = (run for run in record.attempted.runs if run.graph_version >= variable._id)
        anchor = next((run.stack for run in runs if not run.by_runner), used)
    repair = user_code.hoist(anchor, stack.of_op(variable), out_of_branches=anchor != used)
    callees = STARTS if by_threads else RUNS
    spelling = user_code.spell(anchor)
    set_up = SetUp.FINALIZED if record.graph.finalized else SetUp.PLAIN
    return missing_init(
        resources.describe(variable),
        locate(used, callees),
        spelling,
        by_input_threads=by_threads,
        repair_before=locate(repair, callees),
        set_up=SetUp.MANAGED if record.is_managed else set_up,
        evidence=[*evidence, *_unused_initializer(record, variable)],
    )


def _unused_initializer(record: SessionRecord, variable: Op) -> Iterator[Note]:
    for op in resources.local_initializers(record.graph):
        if op._id > variable._id and record.attempted.first_run_of([op]) is None:
            built_at = locate(stack.of_op(op), ["local_variables_initializer"])
            yield unused_initializer(built_at)
            return
