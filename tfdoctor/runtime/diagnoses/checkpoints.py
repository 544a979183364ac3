"""A checkpoint is absent, differs from the graph, or is overwritten as soon as it is restored."""

from __future__ import annotations

from typing import Iterator

from tfdoctor import errors
from tfdoctor.errors.messages.checkpoints import Checkpoint
from tfdoctor.errors.messages.input_data import Input
from tfdoctor.findings import Finding, Note
from tfdoctor.findings.advice import checkpoints as advice
from tfdoctor.findings.advice.initialization import init_after_restore
from tfdoctor.runtime.checkpoints import paths
from tfdoctor.runtime.checkpoints.restores import Misfit, Restored, Restores, searches
from tfdoctor.runtime.diagnoses import Diagnosis, examines
from tfdoctor.runtime.graphs import resources, weights
from tfdoctor.runtime.recording.history import Run, tick
from tfdoctor.runtime.recording.records import SessionRecord
from tfdoctor.runtime.user_code import tracebacks
from tfdoctor.runtime.user_code.locations import RUNS, locate


class _Weights:
    """Kept because each end of an epoch has the session examined, and the search is long."""

    are_its_own = False  # the session has trained, saved or assigned them


@examines(SessionRecord)
def overwritten_restore(record: SessionRecord) -> Iterator[Diagnosis]:
    restores = record.state(Restores)
    undone = [(each, each.undone_by()) for each in restores.latest.copy().values()]
    for restored, run in [restores.wasted] if restores.wasted else undone:
        if run is None:
            continue
        # A later cell may reset the weights on its way to restoring them again.
        is_apart = restored.tick < run.episode
        if is_apart and _was_initialized_before(record, restored):
            continue  # the notebook is being run again
        is_unused = not restores.wasted and not weights.first_use(
            restored.later, restored.variables
        )
        finding = init_after_restore(locate(run.stack, RUNS), locate(restored.stack, RUNS))
        is_provisional = record.is_watched and is_apart and is_unused
        yield Diagnosis(finding, run.tick, is_provisional=is_provisional)


def _was_initialized_before(record: SessionRecord, restored: Restored) -> bool:
    writers = (op for each in restored.variables for op in resources.writers(each))
    first = record.completed.first_run_of(writers)
    return first is not None and first.tick < restored.tick


@examines(SessionRecord)
def unfit_restore(record: SessionRecord) -> Iterator[Diagnosis]:
    for misfit in record.state(Restores).misfits.copy().values():
        yield _failed(record, misfit) if misfit.failures else _silent(record, misfit)


@examines(SessionRecord)
def fruitless_search(record: SessionRecord) -> Iterator[Diagnosis]:
    miss = searches.miss_for(record)
    if miss and not record.state(Restores).misfits:
        use = _untrained_use(record, miss.tick)
        if use:
            finding = advice.untrained_weights(miss.search, locate(use.stack, RUNS))
            yield Diagnosis(finding, miss.tick, is_provisional=record.is_watched)


@examines(BaseException)
def failure_before_the_restore(error: BaseException) -> Iterator[Diagnosis]:
    """The program uses the None that a search gave it, or imports a graph that isn't there."""
    if not isinstance(error, (OSError, AttributeError, TypeError)):
        return
    reading, miss = errors.read(str(error)), searches.miss
    at = locate(tracebacks.of_error(error), ["import_meta_graph"])
    symptom = reading.symptom if reading else None
    path = ", ".join(reading.names) if reading else ""
    adds_suffix = "'NoneType' and 'str'" in str(error) and at and ".meta" in at.source_line
    if miss and (symptom is Checkpoint.NO_STATE or adds_suffix or path == "None.meta"):
        yield Diagnosis(advice.restore_from_none(at, miss.search), miss.tick)
    elif symptom is Checkpoint.NO_META_GRAPH:
        search = advice.Search(path, "import_meta_graph", at, *paths.explain_meta(path))
        yield Diagnosis(advice.restore_from_wrong_path(search), tick())


def _silent(record: SessionRecord, misfit: Misfit) -> Diagnosis:
    later = [
        failure
        for failure in record.failures.copy()
        if failure.tick > misfit.tick
        and "InvalidArgumentError" in failure.classes
        and any(word in failure.message.lower() for word in ("shape", "size", "is not in ["))
    ]
    notes = [Note("so this run fails", locate(each.stack, RUNS)) for each in later[:1]]
    return Diagnosis(_word(misfit, notes), misfit.tick, tuple(later))


def _failed(record: SessionRecord, misfit: Misfit) -> Diagnosis:
    """A program may try a restore, and train from the start if that fails."""
    failure = misfit.failures[0]
    variables = {each.variable for each in misfit.wanted}
    unset = [
        each
        for each in record.failures.copy()
        if each.tick > failure.tick
        and variables.intersection(resources.named_by(each.reading, record.graph))
    ]
    restores = record.state(Restores).latest.copy().values()
    is_restored = any(each.tick > misfit.tick for each in restores)
    if unset and not is_restored:
        note = Note("the error is caught, so this run has no weights", locate(unset[0].stack, RUNS))
        return Diagnosis(_word(misfit, [note]), misfit.tick, (*misfit.failures, *unset), unset[-1])
    use = None if failure.escaped or is_restored else _untrained_use(record, misfit.tick)
    if use and misfit.differences:
        finding = _word(misfit, [advice.untrained_use(locate(use.stack, RUNS))])
        return Diagnosis(finding, misfit.tick, misfit.failures, is_provisional=record.is_watched)
    if use and misfit.search:
        finding = advice.untrained_weights(misfit.search, locate(use.stack, RUNS))
        return Diagnosis(finding, misfit.tick, misfit.failures, is_provisional=record.is_watched)
    return Diagnosis(_word(misfit, []), misfit.tick, misfit.failures, failure)


def _word(misfit: Misfit, evidence: list[Note]) -> Finding:
    restored_at = locate(misfit.stack, RUNS)
    if misfit.path is not None and misfit.differences:
        name = misfit.differences[0].name
        variable = next(each.variable for each in misfit.wanted if each.name == name)
        return advice.checkpoint_mismatch(
            misfit.path,
            misfit.differences,
            len({each.name for each in misfit.wanted}),
            restored_at,
            created_at=None if variable is None else resources.describe(variable).created_at,
            is_silent=not misfit.failures,
            evidence=evidence,
        )
    if misfit.path is not None and misfit.search:
        finding = advice.restore_from_wrong_path(misfit.search)
    else:
        finding = advice.restore_from_none(restored_at, misfit.search)
    return finding._replace(notes=(*finding.notes, *evidence))


def _untrained_use(record: SessionRecord, since: int) -> Run | None:
    """The first run that computes with initial values, in a session that never gets others."""
    # A run that is under way, or that failed, may have been the first step of training.
    failed = (f for f in record.failures.copy() if f.tick > since and f.escaped)
    if not record.knows_all_runs or any(f.symptom is not Input.QUEUE_CLOSED for f in failed):
        return None
    known = record.state(_Weights)
    if known.are_its_own:
        return None
    variables = weights.trainable(record.graph)
    if (
        weights.first_training(record.attempted, variables)
        or weights.has_saved(record)
        or weights.may_have_changed(record.completed, record.graph)
    ):
        known.are_its_own = True
        return None
    use = weights.first_use(record.completed, variables)
    return use if use and use.tick > since else None
