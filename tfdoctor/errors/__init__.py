"""Reads TensorFlow's error messages. Text in, facts out: nothing here imports TensorFlow."""

from __future__ import annotations

import re
from typing import NamedTuple

from tfdoctor.errors.literals import may_match
from tfdoctor.errors.messages import (
    NODE,
    Symptom,
    building,
    checkpoints,
    devices,
    files,
    functions,
    input_data,
    sessions,
    state,
    threads,
    versions,
)

__all__ = ["Reading", "Symptom", "read"]

# The first row that matches wins, so causes come before the errors that they trigger.
MESSAGES: list[tuple[Symptom, str]] = [
    row
    for table in (
        devices,
        state,
        checkpoints,
        files,
        sessions,
        functions,
        versions,
        building,
        input_data,
        threads,
    )
    for row in table.MESSAGES
]


class Reading(NamedTuple):
    symptom: Symptom
    quote: str  # the words that were recognized
    names: tuple[str, ...]  # the variables or the queue that the message names
    node: str | None  # the op that failed; not always one of the user's graph


def read(text: str) -> Reading | None:
    """What an error message says, or None for one that isn't in the table."""
    for symptom, pattern in MESSAGES:
        match = may_match(pattern, text) and re.search(pattern, text)
        if match:
            names = match.groupdict().get("names")
            node = re.search(NODE, text[match.start() :])
            return Reading(
                symptom,
                match.group(),
                tuple(name.rstrip(".") for name in names.split(", ")) if names else (),
                node.group("node") if node else None,
            )
    return None
