"""Finds the record that an op fails on, by running a copy of the op in a scratch session."""

from __future__ import annotations

import re
from typing import Any, Iterable

from tfdoctor.errors.messages.input_data import headline, mismatched_component
from tfdoctor.runtime.graphs.graph import Op, base_type, origin
from tfdoctor.runtime.inputs import contents
from tfdoctor.runtime.inputs.contents import Record
from tfdoctor.runtime.inputs.flow import Flow, Tensor, functions
from tfdoctor.runtime.inputs.sources import Source

_RECORD = "record"
_SHAPE_CHECK = "shape_check"
# Stateful in name only: a copy of these touches nothing of the program's.
_HARMLESS = ("Assert", "Random", "TruncatedNormal", "SampleDistortedBoundingBox", "If")


class _NotReplayable(Exception):
    """The op needs state, Python code or another input."""


class _Copy:
    """The ops between a reader and one op, with a placeholder for the reader."""

    def __init__(self, flow: Flow, source: Source) -> None:
        from tensorflow.core.framework.graph_pb2 import GraphDef

        self.definition = GraphDef()
        self.definition.versions.CopyFrom(source.op.graph.graph_def_versions)
        self.is_batched = "UpTo" in source.op.type
        self.reads_record = False
        self._flow = flow
        self._source = source
        self._names: dict[Op, str] = {}
        entry = self.definition.node.add(name=_RECORD, op="Placeholder")
        entry.attr["dtype"].type = 7  # DT_STRING
        entry.attr["shape"].shape.unknown_rank = True

    def add(self, op: Op) -> str:
        if op not in self._names:
            _require_harmless(op)
            self._names[op] = f"copy{len(self._names)}"
            inputs = [self._tensor(tensor) for tensor in op.inputs]
            inputs += [f"^{self.add(earlier)}" for earlier in op.control_inputs]
            node = self.definition.node.add(name=self._names[op], op=op.type, input=inputs)
            for key, value in op.node_def.attr.items():
                if not key.startswith("_"):
                    node.attr[key].CopyFrom(value)
            self._add_functions(op)
        return self._names[op]

    def add_shape_check(self, enqueue: Op, component: int) -> str:
        """Stands in for an enqueue, which checks each component against its queue's shape."""
        tensor = enqueue.inputs[1 + component]
        checked = [self._tensor(tensor)]
        node = self.definition.node.add(name=_SHAPE_CHECK, op="EnsureShape", input=checked)
        node.attr["T"].type = tensor.dtype.base_dtype.as_datatype_enum
        shapes = origin(enqueue.inputs[0].op).get_attr("shapes")
        node.attr["shape"].shape.CopyFrom(shapes[component])
        return _SHAPE_CHECK

    def _add_functions(self, op: Op) -> None:
        for body in functions(op):
            for inner in body.get_operations():
                if inner.type != "Placeholder":
                    _require_harmless(inner)
                self._add_functions(inner)
        library = self.definition.library.function
        for value in op.node_def.attr.values():
            name = value.func.name
            if name and all(known.signature.name != name for known in library):
                library.add().CopyFrom(op.graph._functions[name].definition)

    def _tensor(self, tensor: Tensor) -> str:
        if not hasattr(tensor, "graph"):  # captured from eager code
            raise _NotReplayable
        if tensor.op is self._source.op and tensor.name == self._source.output.name:
            self.reads_record = True
            return _RECORD
        earlier = self._flow.step_back(tensor)
        if earlier is None:
            return f"{self.add(tensor.op)}:{tensor.value_index}"
        self.is_batched |= earlier[1]
        return self._tensor(earlier[0])


def failing_record(flow: Flow, source: Source, op: Op, message: str) -> Record | None:
    """The first record on which `op` fails with this message."""
    if source.form is None or source.listing is None:
        return None
    copy = _Copy(flow, source)
    try:
        component = mismatched_component(message) if base_type(op) == "QueueEnqueue" else None
        target = copy.add(op) if component is None else copy.add_shape_check(op, component)
    except (_NotReplayable, RecursionError):
        return None
    if not copy.reads_record:
        return None
    return _search(copy, target, contents.records(source.listing.files, source.form), message)


def _require_harmless(op: Op) -> None:
    is_unsafe = op.op_def.is_stateful and not op.type.startswith(_HARMLESS)
    if is_unsafe or "PyFunc" in op.type or op.type in ("Placeholder", "ReadFile", "WriteFile"):
        raise _NotReplayable


def _search(copy: _Copy, target: str, records: Iterable[Record], message: str) -> Record | None:
    import numpy as np
    from tensorflow.core.protobuf.config_pb2 import ConfigProto
    from tensorflow.python.client.session import Session
    from tensorflow.python.framework import errors, importer, ops

    with ops.Graph().as_default() as scratch:
        try:
            importer.import_graph_def(copy.definition, name="")
        except ValueError:
            return None
    fed = scratch.get_tensor_by_name(f"{_RECORD}:0")._as_tf_output()
    targets = [scratch.get_operation_by_name(target)._c_op]
    config = ConfigProto(device_count={"GPU": 0}, use_per_session_threads=True)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    session: Any = Session(graph=scratch, config=config)
    try:
        session._extend_graph()
        for record in records:
            value = np.array([record.data] if copy.is_batched else record.data, dtype=object)
            try:  # below the patches, so that nothing takes these for the program's runs
                session._call_tf_sessionrun(None, {fed: value}, [], targets, None)
            except errors.OpError as error:
                said = headline(error.message)
                # In a batch, the message counts from the start of that batch.
                is_alike = re.sub(r"\d+", "", said) == re.sub(r"\d+", "", message)
                if (
                    _SHAPE_CHECK in error.message
                    or said == message
                    or (copy.is_batched and is_alike)
                ):
                    return record
    except contents.Unreadable:
        pass
    finally:
        session.close()
    return None
