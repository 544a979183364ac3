"""Messages from files that are used in a way that GFile does not support."""

from __future__ import annotations

import enum

from tfdoctor.errors.messages import Symptom


class Files(Symptom):
    NEGATIVE_SEEK = enum.auto()
    NOT_OPEN_FOR_READING = enum.auto()


MESSAGES = (
    (Files.NEGATIVE_SEEK, r"Seeking to a negative position"),
    (Files.NOT_OPEN_FOR_READING, r"File isn't open for reading"),
)
