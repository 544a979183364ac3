"""Messages from restores."""

from __future__ import annotations

import enum

from tfdoctor.errors.messages import NAME, Symptom


class Checkpoint(Symptom):
    MISSING_KEY = enum.auto()
    OTHER_SHAPE = enum.auto()
    NO_PATH = enum.auto()
    WRONG_PATH = enum.auto()


MESSAGES = (
    (Checkpoint.MISSING_KEY, rf"Key (?P<names>{NAME}) not found in checkpoint"),
    (Checkpoint.MISSING_KEY, rf'Tensor name "(?P<names>{NAME})" not found in checkpoint files'),
    # Any assignment can say this; only the name of the op shows that it was a restore.
    (
        Checkpoint.OTHER_SHAPE,
        r"Assign requires shapes of both tensors to match[^\n]*(?=\s*\[\[[^\n]*save\w*/Assign)",
    ),
    (Checkpoint.NO_PATH, r"Can't load save_path when it is None"),
    (Checkpoint.WRONG_PATH, r"The passed save_path is not a valid checkpoint: [^\n]*"),
)
