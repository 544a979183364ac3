"""Messages about variables, tables and iterators that have no value."""

from __future__ import annotations

import enum

from tfdoctor.errors.messages import NAME, Symptom


class State(Symptom):
    UNSET_VARIABLE = enum.auto()
    UNSET_TABLE = enum.auto()
    UNSET_ITERATOR = enum.auto()
    MODEL_NOT_READY = enum.auto()


MESSAGES = (
    # A ref variable: FailedPreconditionError.
    (State.UNSET_VARIABLE, rf"Attempting to use uninitialized value (?P<names>{NAME})"),
    # A plain read of a resource variable: FailedPreconditionError.
    (State.UNSET_VARIABLE, rf"Error while reading resource variable (?P<names>{NAME})"),
    (State.UNSET_VARIABLE, rf"Could not find variable (?P<names>{NAME})"),
    # Any other use of one: NotFoundError. The name stands between a container and a C++ type.
    (
        State.UNSET_VARIABLE,
        rf"Resource [^/\s]+/(?P<names>{NAME})/(?:N10tensorflow3VarE|(?:class )?tensorflow::Var)"
        r" does not exist",
    ),
    (State.UNSET_VARIABLE, rf"Could not find resource: [^/\s]+/(?P<names>{NAME})"),
    (State.UNSET_TABLE, r"Table not initialized"),
    (State.UNSET_ITERATOR, r"GetNext\(\) failed because the iterator has not been initialized"),
    # RuntimeError from Supervisor and MonitoredSession, after their own initializers ran.
    (State.MODEL_NOT_READY, rf"Variables not initialized: (?P<names>{NAME}(?:, {NAME})*)"),
)
