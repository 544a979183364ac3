"""Variables, tables and iterators: which ops read them, which set them, and what they are for."""

from __future__ import annotations

from typing import Any, Iterable, Iterator

from tfdoctor.errors import Reading
from tfdoctor.errors.messages.state import State
from tfdoctor.findings.advice.initialization import Kind, Unset
from tfdoctor.runtime.graphs.graph import (
    Op,
    ancestry,
    base_type,
    certainly_run,
    find_op,
    find_ops,
    origin,
    users,
)
from tfdoctor.runtime.user_code import locations

_VARIABLES = {"Variable", "VarHandleOp"}
_TABLE = "HashTable"  # the mutable tables need no initializer
_ITERATOR = "Iterator"  # a one-shot iterator has another type
_READS = {
    "AssignAdd",
    "AssignAddVariableOp",
    "AssignSub",
    "AssignSubVariableOp",
    "CountUpTo",
    "IteratorGetNext",
    "LookupTableFind",
    "ReadVariableOp",
    "ResourceCountUpTo",
    "ResourceGather",
    "ResourceGatherNd",
}
_WRITES = {
    "Assign",
    "AssignVariableOp",
    "DeserializeIterator",
    "InitializeTable",
    "InitializeTableFromDataset",
    "InitializeTableFromTextFile",
    "LookupTableImport",
}
_UPDATES = ("Apply", "AssignAdd", "AssignSub", "Scatter", "StridedSliceAssign")
_RESTORES = {"Restore", "RestoreSlice"}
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
    "from_structure",
    "make_initializable_iterator",
    "minimize",
)


def is_resource(op: Op) -> bool:
    return is_variable(op) or base_type(op) in (_TABLE, _ITERATOR)


def is_variable(op: Op) -> bool:
    return base_type(op) in _VARIABLES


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
        if op.type == "MakeIterator"
        or (base_type(op) in _WRITES and origin(op.inputs[0].op) is resource)
    ]


def updaters(variable: Op) -> list[Op]:
    """The ops that change the value that it has, as an optimizer's do."""
    return [
        op
        for op in users(variable)
        if any(word in op.type for word in _UPDATES) and origin(op.inputs[0].op) is variable
    ]


def is_restoring(writer: Op) -> bool:
    """Whether the value that it writes comes from a checkpoint."""
    source = origin(writer.inputs[1].op)
    if source.type in ("Reshape", "Cast"):
        source = origin(source.inputs[0].op)
    return base_type(source) in _RESTORES


def upstream(roots: Iterable[Op]) -> list[Op]:
    """Every variable, table and iterator that a run of `roots` may touch, oldest first."""
    return sorted(filter(is_resource, ancestry(roots)), key=lambda op: op._id)


def possible_writers(resource: Op) -> list[Op]:
    if resource.type != "VarHandleOp" and base_type(resource) != _TABLE:
        return writers(resource)
    return [*writers(resource), *(op for op in users(resource) if op.type in _OPAQUE)]


def named_by(reading: Reading | None, graph: Any) -> list[Op]:
    """The variables, table or iterator that an error says have no value."""
    unset = (State.UNSET_VARIABLE, State.UNSET_TABLE, State.UNSET_ITERATOR, State.MODEL_NOT_READY)
    if reading is None or reading.symptom not in unset:
        return []
    found = [op for op in map(origin, find_ops(graph, reading.names)) if is_resource(op)]
    failed = find_op(graph, reading.node) if reading.node else None
    if not found and failed is not None and len(failed.inputs):
        found = [op for op in [origin(failed.inputs[0].op)] if is_resource(op)]
    return found


def kind_of(resource: Op) -> Kind:
    if base_type(resource) == _TABLE:
        return Kind.TABLE
    if base_type(resource) == _ITERATOR:
        return Kind.SHARED_ITERATOR if is_built_by(resource, "from_structure") else Kind.ITERATOR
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
    created_at = locations.locate_op(resource, _CREATORS)
    return Unset(kind_of(resource), resource.name, created_at, device=resource.device)


def is_built_by(op: Op, function: str) -> bool:
    return any(frame[2] == function for frame in op.traceback or ())


def initializers(graph: Any, kind: Kind) -> list[Op]:
    """The ops built to initialize all of a kind. An empty one shows only in its stack."""
    groups = (op for op in graph.get_operations() if op.type == "NoOp")
    return [op for op in groups if is_built_by(op, kind.initializer)]


def collected(graph: Any, collection: str) -> dict[Op, Any]:
    """The variables in a collection, by their ops."""
    found = {}
    for member in graph.get_collection(collection):
        op = find_op(graph, str(getattr(member, "name", "")).partition(":")[0])
        if op is not None and is_variable(op):
            found[op] = member
    return found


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
