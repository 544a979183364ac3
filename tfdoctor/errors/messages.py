"""TensorFlow's error messages, as 1.15 and 2.x word them."""

from __future__ import annotations

import enum


class Symptom(enum.Enum):
    UNSET_VARIABLE = enum.auto()
    UNSET_TABLE = enum.auto()
    MODEL_NOT_READY = enum.auto()
    QUEUE_CLOSED = enum.auto()
    NEGATIVE_SEEK = enum.auto()
    NOT_OPEN_FOR_READING = enum.auto()


_NAME = r"[\w./>-]+"
NODE = rf"(?:\{{\{{node |\[\[node |\[\[Node: )(?P<node>{_NAME})"

# The first row that matches wins, so causes come before the errors that they trigger.
MESSAGES = (
    # A ref variable: FailedPreconditionError.
    (Symptom.UNSET_VARIABLE, rf"Attempting to use uninitialized value (?P<names>{_NAME})"),
    # A plain read of a resource variable: FailedPreconditionError.
    (Symptom.UNSET_VARIABLE, rf"Error while reading resource variable (?P<names>{_NAME})"),
    (Symptom.UNSET_VARIABLE, rf"Could not find variable (?P<names>{_NAME})"),
    # Any other use of one: NotFoundError. The name stands between a container and a C++ type.
    (
        Symptom.UNSET_VARIABLE,
        rf"Resource [^/\s]+/(?P<names>{_NAME})/(?:N10tensorflow3VarE|(?:class )?tensorflow::Var)"
        r" does not exist",
    ),
    (Symptom.UNSET_VARIABLE, rf"Could not find resource: [^/\s]+/(?P<names>{_NAME})"),
    (Symptom.UNSET_TABLE, r"Table not initialized"),
    # RuntimeError from Supervisor and MonitoredSession, after their own initializers ran.
    (Symptom.MODEL_NOT_READY, rf"Variables not initialized: (?P<names>{_NAME}(?:, {_NAME})*)"),
    (
        Symptom.QUEUE_CLOSED,
        rf"\w*Queue '(?:_\d+_)?(?P<names>{_NAME})' is closed and has insufficient elements",
    ),
    (Symptom.NEGATIVE_SEEK, r"Seeking to a negative position"),
    (Symptom.NOT_OPEN_FOR_READING, r"File isn't open for reading"),
)
