"""Which files a pipeline reads, and how much it needs of them, from the graph's constants."""

from __future__ import annotations

import os
from typing import NamedTuple

from tfdoctor.runtime.graphs import graph
from tfdoctor.runtime.graphs.graph import Op, base_type
from tfdoctor.runtime.graphs.resources import is_variable
from tfdoctor.runtime.inputs import contents, paths
from tfdoctor.runtime.inputs.contents import Format, Kind
from tfdoctor.runtime.inputs.flow import (
    BATCHES,
    FLATTENS,
    KEEP_COUNT,
    Flow,
    Tensor,
    assignments,
    constant,
    stage,
)

# These choose among the names of their first input, and make no new one.
_CHOOSES = {"Identity", "Reshape", "RandomShuffle", "Gather", "ReadVariableOp", "StridedSlice"}
_SLICES = ("TensorSlice", "Range")


class Listing(NamedTuple):
    files: tuple[str, ...]
    op: Op
    patterns: tuple[str, ...] = ()


class Source(NamedTuple):
    op: Op
    output: Tensor  # stands for one record
    form: Format | None
    listing: Listing | None


class Supply(NamedTuple):
    """How much one pass over the input holds."""

    size: int
    unit: str
    op: Op
    listing: Listing | None


def sources(flow: Flow) -> list[Source]:
    found = []
    for op in flow.ops:
        if base_type(op) in ("ReaderRead", "ReaderReadUpTo"):
            puts = graph.enqueues(graph.origin(op.inputs[1].op))
            listing = _listing(flow, puts[0].inputs[1]) if len(puts) == 1 else None
            found.append(Source(op, op.outputs[1], _reader_format(op.inputs[0].op), listing))
        elif op.type == "ReadFile" or stage(op) in ("TFRecord", "TextLine", "FixedLengthRecord"):
            found.append(Source(op, op.outputs[0], _format(op), _listing(flow, op.inputs[0])))
    return found


def supply(flow: Flow, at_most: int) -> Supply | None:
    """None unless the pipeline has a single origin, whose size can be established."""
    found = sources(flow)
    if any(stage(op) in ("Generator", "Concatenate") for op in flow.ops):
        return None
    if not found:
        return _in_memory(flow)
    source = found[-1]
    if (
        source.form is None
        or source.listing is None
        or any((other.form, other.listing) != (source.form, source.listing) for other in found)
    ):
        return None
    files = source.listing.files
    whole = source.form.kind is Kind.WHOLE
    count = len(files) if whole else contents.count(files, source.form, at_most)
    unit = source.form.kind.value
    return None if count is None else Supply(count, unit, source.op, source.listing)


def full_batch(flow: Flow) -> tuple[int, Op] | None:
    """The size of the only batch, if a smaller one is dropped and records reach it one for one."""
    batches = [op for op in flow.ops if "DequeueMany" in op.type or stage(op) in BATCHES]
    if len(batches) != 1 or not all(_is_one_for_one(flow, op) for op in flow.ops):
        return None
    (op,) = batches
    if stage(op) and not (op.inputs[-1].dtype.is_bool and constant(op.inputs[-1])):
        return None
    size = constant(op.inputs[-3 if stage(op) == "MapAndBatch" else 1])
    return None if size is None else (int(size), op)


def passes(flow: Flow) -> tuple[int | None, Op | None]:
    """How often the input is gone through (None if endless or unknown), and what says so."""
    limits = [op for op in flow.ops if op.type.endswith("CountUpTo")]
    if limits:
        return (int(limits[0].get_attr("limit")) if len(limits) == 1 else None), limits[0]
    repeats = [op for op in flow.ops if stage(op).endswith("Repeat")]
    if not repeats:
        return (1 if any(stage(op) for op in flow.ops) else None), None
    count = constant(repeats[0].inputs[-1]) if len(repeats) == 1 else None
    return (None if count is None or count < 0 else int(count)), repeats[0]


def _is_one_for_one(flow: Flow, op: Op) -> bool:
    if stage(op) in FLATTENS:
        return bool(sources(flow))
    if stage(op):
        readers = {"TFRecord", "TextLine", "FixedLengthRecord", *_SLICES}
        return stage(op) in KEEP_COUNT | BATCHES | readers
    if "EnqueueMany" in op.type:  # right for a producer's own list, which no queue comes before
        return not graph.queues_awaited([op])
    return "Enqueue" not in op.type or op._control_flow_context is None


def _in_memory(flow: Flow) -> Supply | None:
    origins = [op for op in flow.ops if stage(op) in _SLICES or "EnqueueMany" in op.type]
    if len(origins) != 1 or any(
        op.type == "Placeholder" and not op.graph.building_function for op in flow.ops
    ):
        return None
    (op,) = origins
    if stage(op) == "Range":
        bounds = [constant(each) for each in op.inputs]
        size = None if any(each is None for each in bounds) else len(range(*map(int, bounds)))
    else:
        shape = op.inputs[-1].shape
        size = shape.as_list()[0] if shape.ndims else None
    return None if size is None else Supply(size, "element", op, None)


def _listing(flow: Flow, tensor: Tensor) -> Listing | None:
    for _ in flow.ops:  # a queue may feed itself
        op = tensor.op
        if op.type == "Const":
            return Listing(_strings(tensor), op)
        if op.type == "MatchingFiles":
            return _matches(op)
        if base_type(op) in _CHOOSES:
            tensor = op.inputs[0]
        elif is_variable(op):
            writes = assignments(op)
            if len(writes) != 1:
                return None
            tensor = writes[0].inputs[1]
        else:
            earlier = flow.step_back(tensor)
            if earlier is None or not hasattr(earlier[0], "graph"):
                return None
            tensor = earlier[0]
    return None


def unmatched(flow: Flow) -> Listing | None:
    """A pattern in the pipeline that matches no file."""
    listings = (_matches(op) for op in flow.ops if op.type == "MatchingFiles")
    return next((each for each in listings if each and not each.files), None)


def _matches(op: Op) -> Listing | None:
    from tensorflow.python.lib.io.file_io import get_matching_files_v2

    if constant(op.inputs[0]) is None:
        return None
    patterns = _strings(op.inputs[0])
    if not all(map(paths.is_local, patterns)):
        return None
    found = (
        name
        for pattern in patterns
        if os.path.isdir(paths.fixed_folder(pattern) or ".")
        for name in sorted(get_matching_files_v2(pattern))
    )
    return Listing(tuple(found), op, patterns)


def _strings(tensor: Tensor) -> tuple[str, ...]:
    import numpy as np

    values = np.asarray(constant(tensor), dtype=object).flat
    return tuple(os.fsdecode(value) for value in values if isinstance(value, bytes))


def _reader_format(reader: Op) -> Format | None:
    kind = base_type(reader)
    if kind == "WholeFileReader":
        return Format(Kind.WHOLE)
    if kind == "TFRecordReader":
        return Format(Kind.TFRECORD, reader.get_attr("compression_type").decode())
    if kind == "TextLineReader":
        return Format(Kind.LINES, header=reader.get_attr("skip_header_lines"))
    if kind == "FixedLengthRecordReader" and not reader.get_attr("hop_bytes"):
        sizes = (reader.get_attr(f"{part}_bytes") for part in ("header", "footer", "record"))
        return Format(Kind.FIXED, reader.get_attr("encoding").decode(), *sizes)
    return None


def _format(op: Op) -> Format | None:
    if op.type == "ReadFile":
        return Format(Kind.WHOLE)
    if any(constant(each) is None for each in list(op.inputs)[1:]):
        return None
    if stage(op) == "FixedLengthRecord":
        header, length, footer = (int(constant(op.inputs[index])) for index in (1, 2, 3))
        return Format(Kind.FIXED, "".join(_strings(op.inputs[-1])), header, footer, length)
    kind = Kind.TFRECORD if stage(op) == "TFRecord" else Kind.LINES
    return Format(kind, "".join(_strings(op.inputs[1])))
