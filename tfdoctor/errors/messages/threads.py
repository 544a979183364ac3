"""Messages from input threads that are shut down."""

from __future__ import annotations

import enum

from tfdoctor.errors.messages import Symptom

SESSION_CLOSED = "Attempted to use a closed Session"


class Shutdown(Symptom):
    CLOSED_SESSION = enum.auto()
    CANCELLED = enum.auto()


MESSAGES = (
    (Shutdown.CLOSED_SESSION, SESSION_CLOSED),
    (
        Shutdown.CANCELLED,
        r"(?:Enqueue|Dequeue) operation was cancelled|Session has been closed",
    ),
)
