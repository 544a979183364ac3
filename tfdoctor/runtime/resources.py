"""Variables and tables: which ops read them, which give them a value, and what they are for."""

from __future__ import annotations

from typing import Any, Iterable, Iterator

from tfdoctor.errors import Reading
from tfdoctor.errors.messages.state import State
from tfdoctor.findings.advice.initialization import Kind, Unset
from tfdoctor.runtime import stack, user_code
from tfdoctor.runtime.graph import Op, base_type, certainly_run, find_op, origin, users

_VARIABLES = {"Variable", "VarHandleOp"}
_TABLE = "HashTable"  # the mutable tables need no initializer
_READS = {
    "AssignAdd",
    "AssignAddVariableOp",
    "AssignSub",
    "AssignSubVariableOp",
    "CountUpTo",
    "LookupTableFind",
    "ReadVariableOp",
    "ResourceCountUpTo",
    "ResourceGather",
    "ResourceGatherNd",
}
_WRITES = {
    "Assign",
    "AssignVariableOp",
    "InitializeTable",
    "InitializeTableFromDataset",
    "InitializeTableFromTextFile",
    "LookupTableImport",
}
# Their bodies are functions, which may write any resource that they are given.
_OPAQUE = {"Case", "If", "PartitionedCall", "StatefulPartitionedCall", "While"}
_CREATORS = (
    "Variable",
    "get_variable",
    "get_local_variable",
    "input_producer",
    "limit_epochs",
    "match_filenames_once",
    "range_input_producer",
    "slice_input_producer",
    "string_input_producer",
    "StaticHashTable",
    "HashTable",
)


def is_resource(op: Op) -> bool:
    return base_type(op) in _VARIABLES or base_type(op) == _TABLE


def reads(roots: Iterable[Op]) -> Iterator[tuple[Op, Op]]:
    """Each variable or table that a run of `roots` fails without, and the op that reads it."""
    for op in certainly_run(roots):
        source = op.inputs[0].op if len(op.inputs) else None
        if source is not None and is_resource(source):
            is_ref_read = op.type == "Identity" and base_type(source) == "Variable"
            if is_ref_read or base_type(op) in _READS:
                yield source, op


def writers(resource: Op) -> list[Op]:
    """The ops that give it a value: its initializer, a restore, an assignment."""
    return [
        op
        for op in users(resource)
        if base_type(op) in _WRITES and origin(op.inputs[0].op) is resource
    ]


def possible_writers(resource: Op) -> list[Op]:
    if resource.type != "VarHandleOp" and base_type(resource) != _TABLE:
        return writers(resource)
    return [*writers(resource), *(op for op in users(resource) if op.type in _OPAQUE)]


def named_by(reading: Reading | None, graph: Any) -> list[Op]:
    """The variables or the table that an error says have no value."""
    unset = (State.UNSET_VARIABLE, State.UNSET_TABLE, State.MODEL_NOT_READY)
    if reading is None or reading.symptom not in unset:
        return []
    named = [find_op(graph, name) for name in reading.names]
    found = [op for op in (origin(op) for op in named if op is not None) if is_resource(op)]
    failed = find_op(graph, reading.node) if reading.node else None
    if not found and failed is not None and len(failed.inputs):
        found = [op for op in [origin(failed.inputs[0].op)] if is_resource(op)]
    return found


def kind_of(resource: Op) -> Kind:
    if base_type(resource) == _TABLE:
        return Kind.TABLE
    if _is_in("variables", resource) or not _is_in("local_variables", resource):
        return Kind.GLOBAL
    if _is_in("metric_variables", resource):
        return Kind.METRIC
    is_counted = any(op.type.endswith("CountUpTo") for op in users(resource))
    if is_counted and resource.name.endswith("/epochs"):
        return Kind.EPOCH_COUNTER
    if any(op.inputs[1].op.type == "MatchingFiles" for op in writers(resource)):
        return Kind.FILE_LIST
    return Kind.LOCAL


def describe(resource: Op) -> Unset:
    created_at = user_code.locate(stack.of_op(resource), _CREATORS)
    return Unset(kind_of(resource), resource.name, created_at)


def local_initializers(graph: Any) -> Iterator[Op]:
    """The ops that `local_variables_initializer` built. An empty one shows only in its stack."""
    for op in graph.get_operations():
        if op.type == "NoOp" and op.name.rpartition("/")[2].startswith("init"):
            callers = {frame[2] for frame in op.traceback or ()}
            if "local_variables_initializer" in callers:
                yield op


def existing_probe(resource: Op) -> Op | None:
    """An op already in the graph that tells whether a variable has a value."""
    wanted = {"VarHandleOp": "VarIsInitializedOp", "Variable": "Identity"}.get(base_type(resource))
    consumers = resource.outputs[0].consumers()
    usable = (op for op in consumers if op.type == wanted and not op.control_inputs)
    return next((op for op in usable if op._control_flow_context is None), None)


def _is_in(collection: str, resource: Op) -> bool:
    name = resource.outputs[0].name
    members = resource.graph.get_collection(collection)
    return any(getattr(member, "name", None) == name for member in members)
