"""Which values are certainly tensors, or arrays that TensorFlow would turn into tensors."""

from __future__ import annotations

import re

from tfdoctor.static.engine.values import Const, Unknown, Value
from tfdoctor.static.tensorflow.nodes import Derived, Node

# Each gives a tensor, or a structure of nothing but tensors.
_GIVES_TENSORS = (
    r"[^\w.]+|tf\.(image|strings|math|linalg|signal|audio|nn)\.[a-z]\w+|tf\.(io\.)?(parse|decode)_\w+"
    r"|tf\.(split|unstack|convert_to_tensor|cond|py_function|numpy_function|argsort|sort)"
)
_KERAS_CALLABLE = r"Sequential|Model|load_model|Huber|\w+Crossentropy|Mean\w+Error"
_MAKE_ARRAYS = {
    *("array", "asarray", "astype", "reshape", "zeros", "ones", "full", "eye", "arange"),
    *("linspace", "stack", "concatenate", "expand_dims"),
}
_MAX_DEPTH = 20


class Element(Node):
    """What a dataset yields, or a traced function gets or returns: one tensor or several."""


def is_keras_callable(value: Value) -> bool:
    if isinstance(value, Unknown):
        return not value.plain and bool(re.fullmatch(_KERAS_CALLABLE, value.name))
    return isinstance(value, Node) and value.op.startswith("tf.keras.layers.")


def holds_tensors(value: Value, depth: int = _MAX_DEPTH) -> bool:
    """Whether it is a tensor or a structure of them, rather than some other TensorFlow object."""
    if isinstance(value, Derived):
        return is_keras_callable(value)
    if not isinstance(value, Node) or not depth:
        return False
    if value.is_tensor or isinstance(value, Element):
        return True
    if value.op:
        return bool(re.fullmatch(_GIVES_TENSORS, value.op))
    # An item of tensors, or what a layer made of them.
    inputs = [each for each in value.inputs if isinstance(each, Node)]
    if any(map(is_keras_callable, inputs)):
        return len(inputs) > 1
    return 0 < len(inputs) == len(value.inputs) and all(
        not _is_attribute(value, each) and holds_tensors(each, depth - 1) for each in inputs
    )


def _is_attribute(part: Node, of: Node) -> bool:
    return any(each is part and type(key) is not Const for key, each in of._parts.items())


def is_array(value: Value, depth: int = _MAX_DEPTH) -> bool:
    """Whether it is NumPy's array or a part of one."""
    if not isinstance(value, Unknown) or not value.plain or not value.operands or not depth:
        return False
    if value.operation == "()":
        is_sized = value.name in ("rand", "randn") and len(value.operands) > 1
        return is_sized or value.name in _MAKE_ARRAYS
    operands = value.operands[:1] if value.operation == "[]" else value.operands
    return value.operation in ("[]", "+", "-", "*", "/") and any(
        is_array(each, depth - 1) for each in operands
    )
