"""What a session did with its weights, and which other sessions there were."""

from __future__ import annotations

from collections import deque
from typing import Any, Iterable, NamedTuple

from tfdoctor.runtime.graphs import resources
from tfdoctor.runtime.graphs.graph import Op, base_type, origin
from tfdoctor.runtime.recording.history import History, Run
from tfdoctor.runtime.recording.records import SessionRecord
from tfdoctor.runtime.reporting.monitor import monitor
from tfdoctor.runtime.user_code.stack import Stack

_CLOSED_KEPT = 16
_CLOSED = "_tfdoctor_closed_sessions"


class Peer(NamedTuple):
    """What is kept of a session after it is gone."""

    born: int
    created: Stack
    completed: History


def remember_closed(record: SessionRecord) -> None:
    """Kept on the graph, to be freed with it."""
    closed = getattr(record.graph, _CLOSED, None) or deque(maxlen=_CLOSED_KEPT)
    setattr(record.graph, _CLOSED, closed)
    if _peer(record) not in closed:
        closed.append(_peer(record))


def peers(record: SessionRecord) -> list[Peer]:
    """This session, the others that are open, and the latest closed ones of its graph, by age."""
    found = {*map(_peer, [record, *monitor.records()]), *getattr(record.graph, _CLOSED, ())}
    return sorted(found, key=lambda peer: peer.born)


def trainable(graph: Any) -> list[Op]:
    return list(resources.collected(graph, "trainable_variables"))


def first_training(history: History, variables: Iterable[Op]) -> Run | None:
    return history.first_run_of(op for each in variables for op in resources.updaters(each))


def first_restore(history: History, variables: Iterable[Op]) -> Run | None:
    writers = (op for each in variables for op in resources.writers(each))
    return history.first_run_of(filter(resources.is_restoring, writers))


def first_assignment(history: History, graph: Any) -> Run | None:
    """Weights from a file of another format are assigned, or fed to their initializers."""
    variables = resources.collected(graph, "trainable_variables")
    return history.first_run_of(
        op
        for each, variable in variables.items()
        for op in resources.writers(each)
        if op is not variable.initializer or origin(op.inputs[1].op).type == "Placeholder"
    )


def first_use(history: History, variables: Iterable[Op]) -> Run | None:
    """The first run that computes with these variables, or fetches one."""
    wanted = set(variables)
    for run in history.runs.copy():
        roots = [op for op in run.roots if not _is_housekeeping(op)]
        if not run.by_runner and wanted.intersection(resources.upstream(roots)):
            return run
    return None


def grouped(roots: Iterable[Op]) -> set[Op]:
    """These ops, and the members of those that are groups."""
    found = set(roots)
    pending = list(found)
    while pending:
        op = pending.pop()
        members = set(op.control_inputs) - found if op.type == "NoOp" else set()
        found.update(members)
        pending.extend(members)
    return found


def has_saver(graph: Any) -> bool:
    return any(op.type == "RestoreV2" for op in graph.get_operations())


def has_saved(record: SessionRecord) -> bool:
    saves = (op for op in record.graph.get_operations() if op.type == "SaveV2")
    return record.attempted.first_run_of(saves) is not None


def may_have_changed(history: History, graph: Any) -> bool:
    """Whether any weight may have another value than its initial one, other than by an update."""
    variables = resources.collected(graph, "trainable_variables")
    # `Variable.load` runs one variable's initializer, and feeds the value.
    initializers = {variable.initializer for variable in variables.values()}
    writers = {op for each in variables for op in resources.possible_writers(each)}
    return history.first_run_of(writers - initializers) is not None or any(
        initializers.intersection(run.roots) for run in history.runs.copy()
    )


def _is_housekeeping(op: Op) -> bool:
    """Whether it only sets variables, or asks which of them are set."""
    # `Scaffold.finalize` builds a monitored session's readiness checks.
    if "report_uninitialized_variables" in op.name or resources.is_built_by(op, "finalize"):
        return True
    passive = {"NoOp", "Assign", "AssignVariableOp", "IsVariableInitialized", "VarIsInitializedOp"}
    return all(base_type(member) in passive for member in grouped([op]))


def _peer(record: SessionRecord) -> Peer:
    return Peer(record.created.tick, record.created.stack, record.completed)
