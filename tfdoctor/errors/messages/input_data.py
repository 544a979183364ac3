"""Messages from input pipelines."""

from __future__ import annotations

import enum

from tfdoctor.errors.messages import NAME, Symptom


class Input(Symptom):
    QUEUE_CLOSED = enum.auto()


MESSAGES = (
    (
        Input.QUEUE_CLOSED,
        rf"\w*Queue '(?:_\d+_)?(?P<names>{NAME})' is closed and has insufficient elements",
    ),
)
