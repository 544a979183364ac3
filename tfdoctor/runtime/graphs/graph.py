"""Reads a graph. Nothing here adds an op: one more would change seeded random values."""

from __future__ import annotations

from typing import Any, Collection, Iterable, Iterator

Op = Any  # tf.Operation

_TAKES = {"QueueDequeue", "QueueDequeueMany", "QueueDequeueUpTo"}
_READS_FILES = {"ReaderRead", "ReaderReadUpTo"}
_INSPECTS = {"QueueSize", "QueueIsClosed"}
# With a static shape, TensorFlow folds these away and never computes their input.
SHAPE_ONLY = {"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike"}
_FORWARDS = {"Identity", "Switch", "RefSwitch", "Enter", "RefEnter"}


def op_of(element: Any) -> Op:
    return getattr(element, "op", element)


def find_op(graph: Any, name: str) -> Op | None:
    try:
        return graph.get_operation_by_name(name)
    except (KeyError, ValueError):
        return None


def find_ops(graph: Any, names: Iterable[str]) -> list[Op]:
    """Those that exist."""
    found = (find_op(graph, name) for name in names)
    return [op for op in found if op is not None]


def c_owner(graph: Any) -> object:
    """What deletes the C graph as it is finalized, if anything does. It holds no Python object."""
    stored = getattr(graph, "__dict__", {})  # a later TensorFlow's graph is itself a C++ object
    return stored.get("_scoped_c_graph") or stored.get("_c_graph")


def parents(op: Op) -> list[Op]:
    return [*(tensor.op for tensor in op.inputs), *op.control_inputs]


def ancestry(roots: Iterable[Op]) -> Iterator[Op]:
    """Every op that a run of `roots` may execute."""
    seen = set(roots)
    pending = list(seen)
    while pending:
        op = pending.pop()
        yield op
        new = set(parents(op)) - seen
        seen.update(new)
        pending.extend(new)


def certainly_run(roots: Iterable[Op], fed: Collection[str] = ()) -> Iterator[Op]:
    """The ops that no run of `roots` can skip, given the names of the fed tensors."""
    pending = list(roots)
    seen = set(pending)
    while pending:
        op = pending.pop()
        if op._control_flow_context is None:
            yield op
        if op.type in SHAPE_ONLY:
            continue
        needed = [tensor.op for tensor in op.inputs if tensor.name not in fed]
        for parent in (*needed, *op.control_inputs):
            if parent not in seen:
                seen.add(parent)
                pending.append(parent)


def origin(op: Op) -> Op:
    """The op whose output this one passes on, through branches and loops."""
    while op.type in _FORWARDS:
        op = op.inputs[0].op
    return op


def users(op: Op) -> Iterator[Op]:
    """The ops that take this one's output, through branches and loops."""
    for tensor in op.outputs:
        for consumer in tensor.consumers():
            if consumer.type in _FORWARDS:
                yield from users(consumer)
            else:
                yield consumer


def base_type(op: Op) -> str:
    kind: str = op.type
    return kind[:-2] if kind.endswith("V2") else kind


def queues_awaited(roots: Iterable[Op], fed: Collection[str] = ()) -> list[Op]:
    """The queues that a run of `roots` must take from."""
    queues = []
    for op in certainly_run(roots, fed):
        if base_type(op) in _TAKES:
            queues.append(origin(op.inputs[0].op))
        elif base_type(op) in _READS_FILES:
            queues.append(origin(op.inputs[1].op))
    # A queue chosen at run time, as by `QueueBase.from_list`, is unknown.
    return [queue for queue in queues if base_type(queue).endswith("Queue")]


def queues_filled(roots: Iterable[Op]) -> list[Op]:
    return _queues_given_to("QueueEnqueue", roots)


def queues_closed(roots: Iterable[Op]) -> list[Op]:
    return _queues_given_to("QueueClose", roots)


def _queues_given_to(kind: str, roots: Iterable[Op]) -> list[Op]:
    return [origin(op.inputs[0].op) for op in certainly_run(roots) if op.type.startswith(kind)]


def suppliers(queue: Op) -> list[Op]:
    """Every op that could end a wait on this queue, by filling or closing it."""
    passive = _TAKES | _READS_FILES | _INSPECTS
    return [op for op in users(queue) if base_type(op) not in passive]


def enqueues(queue: Op) -> list[Op]:
    return [op for op in suppliers(queue) if "Enqueue" in op.type]
