"""Follows data backwards through queues, iterators and the functions of datasets."""

from __future__ import annotations

from typing import Any, Iterable

from tfdoctor.runtime.graphs import graph
from tfdoctor.runtime.graphs.graph import Op, base_type
from tfdoctor.runtime.graphs.resources import is_variable
from tfdoctor.runtime.recording.records import SessionRecord

Tensor = Any

_SETTINGS = {"Optimize", "Model", "Options", "Finalize", "MaxIntraOpParallelism", "SetStats"}
# Stages that give out as many elements as they take, in one pass.
KEEP_COUNT = {*_SETTINGS, "Shuffle", "Prefetch", "Cache", "Map", "ParallelMap", "Repeat"}
MAPS = {"Map", "ParallelMap", "MapAndBatch"}
BATCHES = {"Batch", "PaddedBatch", "ParallelBatch", "MapAndBatch"}
FLATTENS = {"FlatMap", "Interleave", "ParallelInterleave", "LegacyParallelInterleave"}
_KEEP_ELEMENTS = (KEEP_COUNT - MAPS) | {"ShuffleAndRepeat", "Take", "Skip", "Shard", "Filter"}


def stage(op: Op) -> str:
    """What kind of dataset an op makes, such as "Batch". Empty for other ops."""
    kind, is_dataset, _ = op.type.replace("Experimental", "").partition("Dataset")
    return str(kind) if is_dataset else ""


def constant(tensor: Tensor) -> Any:
    from tensorflow.python.framework.tensor_util import constant_value

    return constant_value(tensor)


def functions(op: Op) -> list[Any]:
    """The graphs of the functions that an op calls."""
    if not stage(op) and op.type not in ("If", "StatelessIf"):
        return []
    names = [value.func.name for value in op.node_def.attr.values() if value.HasField("func")]
    bodies = (getattr(op.graph._functions.get(name), "graph", None) for name in names)
    return [body for body in bodies if body is not None]


def assignments(variable: Op) -> list[Op]:
    return [op for op in graph.users(variable) if op.type.startswith("Assign")]


def _original(owner: Any, node: Any) -> Op | None:
    parts = node.name.split("/")
    named = (graph.find_op(owner, "/".join(parts[start:])) for start in range(len(parts)))
    return next((op for op in named if op is not None and op.type == node.op), None)


def is_take(op: Op) -> bool:
    return bool(op.type.startswith(("QueueDequeue", "IteratorGetNext")))


class Flow:
    """Everything upstream of some ops, nearest first."""

    def __init__(self, record: SessionRecord, roots: Iterable[Op]) -> None:
        self._record = record
        self._callers: dict[Any, Op] = {}
        self.ops = list(roots)
        seen = set(self.ops)
        for op in self.ops:
            for earlier in self._before(op):
                if earlier not in seen:
                    seen.add(earlier)
                    self.ops.append(earlier)

    def datasets(self, iterator: Op) -> list[Op]:
        """The last stage of each dataset that this session gave to an iterator."""
        if iterator.type == "OneShotIterator":
            # Its function holds copies of the dataset's ops, named after them.
            factory = iterator.graph._functions[iterator.get_attr("dataset_factory").name]
            made = (_original(iterator.graph, node) for node in factory.definition.node_def)
            stages = [op for op in made if op and stage(op) and stage(op) not in _SETTINGS]
            return sorted(stages, key=lambda op: int(op._id))[-1:]
        if iterator.type.startswith("IteratorFromStringHandle"):
            handles = (
                op for op in iterator.graph.get_operations() if op.type == "IteratorToStringHandle"
            )
            used = [op for op in handles if self._record.attempted.first_run_of([op])]
            owners = {op.inputs[0].op for op in used} - {iterator}
            return [dataset for owner in owners for dataset in self.datasets(owner)]
        makers = (op for op in graph.users(iterator) if op.type == "MakeIterator")
        return [op.inputs[0].op for op in makers if self._record.attempted.first_run_of([op])]

    def step_back(self, tensor: Tensor) -> tuple[Tensor, bool] | None:
        """What a queue, iterator or argument passes on as `tensor`, and if it batches that."""
        op = tensor.op
        if op.type.startswith("QueueDequeue"):
            puts = graph.enqueues(graph.origin(op.inputs[0].op))
            if len(puts) == 1:
                return puts[0].inputs[1 + tensor.value_index], base_type(op) != "QueueDequeue"
        elif is_take(op):
            datasets = self.datasets(op.inputs[0].op)
            if len(datasets) == 1:
                return self._component(datasets[0], tensor.value_index)
        elif op.type == "Placeholder" and op.graph in self._callers:
            for outer, inner in zip(op.graph.external_captures, op.graph.internal_captures):
                if inner is tensor:
                    return outer, False
            caller = self._callers[op.graph]
            if stage(caller) in MAPS | FLATTENS | {"Filter"}:
                index = [each.op for each in op.graph.inputs].index(op)
                return self._component(caller.inputs[0].op, index)
        return None

    def _component(self, dataset: Op, index: int) -> tuple[Tensor, bool] | None:
        kind, bodies = stage(dataset), functions(dataset)
        if kind in ("TensorSlice", "Tensor"):
            return dataset.inputs[index], False
        if kind in ("TFRecord", "TextLine", "FixedLengthRecord"):
            return dataset.outputs[0], False
        if kind in MAPS and bodies:
            return bodies[0].outputs[index], kind in BATCHES
        if kind in FLATTENS and bodies:
            return self._component(graph.origin(bodies[0].outputs[0].op), index)
        if kind in _KEEP_ELEMENTS | BATCHES:
            found = self._component(dataset.inputs[0].op, index)
            return found and (found[0], found[1] or kind in BATCHES)
        if kind == "Zip":
            for part in dataset.inputs:
                if "output_shapes" not in part.op.node_def.attr:
                    break
                width = len(part.op.get_attr("output_shapes"))
                if index < width:
                    return self._component(part.op, index)
                index -= width
        return None

    def _before(self, op: Op) -> list[Op]:
        found = graph.parents(op)
        if base_type(op).endswith("Queue"):
            found += graph.enqueues(op)
        elif is_variable(op) and op.get_attr("dtype") == "string":
            found += assignments(op)
        elif op.type.startswith("IteratorGetNext"):
            found += self.datasets(op.inputs[0].op)
        for body in functions(op):
            self._callers[body] = op
            found += body.get_operations()
        return found
