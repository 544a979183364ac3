"""Messages about code that `tf.function` or `Dataset.map` traces."""

from __future__ import annotations

import enum

from tfdoctor.errors.messages import NAME, Symptom


class Functions(Symptom):
    VARIABLE_ON_LATER_TRACE = enum.auto()
    # A graph tensor gives these anywhere: while it is traced, once leaked, and in graph mode.
    NO_NUMPY_METHOD = enum.auto()
    NO_CONVERSION_TO_ARRAY = enum.auto()
    NO_CONVERSION_TO_NUMBER = enum.auto()
    OUT_OF_SCOPE = enum.auto()  # of the function, the loop or the branch that made the tensor
    RETRACED = enum.auto()  # a warning in the log; `names` is the function


_TENSOR = r"(?:Symbolic)?Tensor"

MESSAGES: tuple[tuple[Symptom, str], ...] = (
    (
        Functions.VARIABLE_ON_LATER_TRACE,
        r"tf\.function only supports singleton tf\.Variables created on the first call",
    ),
    (Functions.VARIABLE_ON_LATER_TRACE, r"tried to create variables on non-first call"),
    (Functions.VARIABLE_ON_LATER_TRACE, r"Creating variables on a non-first call to a function"),
    (Functions.NO_NUMPY_METHOD, rf"'{_TENSOR}' object has no attribute 'numpy'"),
    (Functions.NO_NUMPY_METHOD, r"numpy\(\) is only available when eager execution is enabled"),
    (
        Functions.NO_CONVERSION_TO_ARRAY,
        rf"Cannot convert a symbolic (?:tf\.)?Tensor \((?P<names>{NAME}):\d+\) to a numpy array",
    ),
    (Functions.NO_CONVERSION_TO_NUMBER, rf"'{_TENSOR}' object cannot be interpreted as an integer"),
    (Functions.NO_CONVERSION_TO_NUMBER, rf"must be real number, not {_TENSOR}\b"),
    (
        Functions.NO_CONVERSION_TO_NUMBER,
        rf"must be a string or a (?:real )?number, not '{_TENSOR}'",
    ),
    (Functions.NO_CONVERSION_TO_NUMBER, r"a sequence of integers or a single integer, got '<tf\."),
    (Functions.OUT_OF_SCOPE, r"is out of scope and cannot be used here"),
    (Functions.OUT_OF_SCOPE, r"cannot be accessed here: it is defined in another function"),
    (Functions.OUT_OF_SCOPE, r"An op outside of the function building code is being passed"),
    (Functions.OUT_OF_SCOPE, rf"because '(?P<names>{NAME})' is in a while loop"),
    (Functions.OUT_OF_SCOPE, rf"Operation '?(?P<names>{NAME})'? has been marked as not fetchable"),
    (
        Functions.RETRACED,
        r"out of the last \d+ calls to (?:<(?:function|bound method) (?P<names>[\w.<>]+) )?"
        r".{0,300}?triggered tf\.function retracing",
    ),
)
