"""Turns what an input function returns into tensors to fetch, and the steps that ready them."""

from __future__ import annotations

import contextlib
import numbers
from typing import Any, Iterator, Mapping

import tensorflow.compat.v1 as tf
from tensorflow.python.data.ops import dataset_ops
from tensorflow.python.training import input as queue_inputs

from tfdoctor.runtime.graphs import graph
from tfdoctor.runtime.probe import BadRequest
from tfdoctor.runtime.user_code import locations, stack

_MOST_CPUS = 64  # a higher index is reported as an absent device


def tensors_of(value: Any, name: str = "batch") -> Iterator[tuple[str, Any]]:
    """Each tensor of a result, under the expression that reaches it."""
    if isinstance(value, dataset_ops.DatasetV2):
        value = tf.data.make_initializable_iterator(value)
    if hasattr(value, "get_next"):
        value = value.get_next()
    if isinstance(value, (tf.Tensor, tf.SparseTensor, tf.RaggedTensor)):
        yield name, value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from tensors_of(item, f"{name}[{key!r}]")
    elif isinstance(value, (tuple, list)):
        fields = getattr(value, "_fields", None)
        for index, item in enumerate(value):
            yield from tensors_of(item, f"{name}.{fields[index]}" if fields else f"{name}[{index}]")


def delivered(tensors: dict[str, Any], device: str) -> dict[str, Any]:
    """Readers and decoders have only CPU kernels, so just the finished batch is moved."""
    with tf.device(device):
        moved: dict[str, Any] = tf.nest.map_structure(tf.identity, tensors, expand_composites=True)
    return moved


def session_config(device: str | None) -> Any:
    """A session has one CPU device unless it asks for more."""
    try:
        spec = tf.DeviceSpec.from_string(device or "")
    except ValueError:
        raise BadRequest(f"`{device}` is not a device name, such as /cpu:0 or /gpu:0") from None
    index = spec.device_index or 0
    if spec.device_type == "CPU" and 0 < index < _MOST_CPUS:
        return tf.ConfigProto(device_count={"CPU": index + 1})
    return None


def initializers() -> list[Any]:
    """In order: each may read what the earlier ones set."""
    iterators: dict[Any, Any] = {}
    for op in tf.get_default_graph().get_operations():
        if op.type == "MakeIterator":
            iterators.setdefault(graph.origin(op.inputs[1].op), op)
    return [
        tf.global_variables_initializer(),
        tf.local_variables_initializer(),
        tf.tables_initializer(),
        *iterators.values(),
    ]


@contextlib.contextmanager
def one_pass() -> Iterator[list[str]]:
    """Builds endless repetitions as a single pass. Yields the places where it did."""
    places: list[str] = []
    limit_epochs, repeat = queue_inputs.limit_epochs, dataset_ops.DatasetV2.repeat

    def once() -> int:
        places.append(str(locations.locate(stack.current()) or "a library"))
        return 1

    def limit_epochs_once(tensor: Any, num_epochs: Any = None, name: Any = None) -> Any:
        return limit_epochs(tensor, once() if num_epochs is None else num_epochs, name)

    def repeat_once(dataset: Any, count: Any = None, *args: Any, **kwargs: Any) -> Any:
        is_endless = count is None or (isinstance(count, numbers.Integral) and int(count) < 0)
        # `from_tensors(x).repeat()` is a constant to zip with the data, not the data.
        is_constant = type(getattr(dataset, "_dataset", dataset)).__name__.endswith("TensorDataset")
        return repeat(dataset, once() if is_endless and not is_constant else count, *args, **kwargs)

    queue_inputs.limit_epochs, dataset_ops.DatasetV2.repeat = limit_epochs_once, repeat_once
    try:
        yield places
    finally:
        queue_inputs.limit_epochs, dataset_ops.DatasetV2.repeat = limit_epochs, repeat
