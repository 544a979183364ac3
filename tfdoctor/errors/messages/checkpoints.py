"""Messages from restores."""

from __future__ import annotations

import enum

from tfdoctor.errors.messages import NAME, Symptom


class Checkpoint(Symptom):
    MISSING_KEY = enum.auto()
    OTHER_SHAPE = enum.auto()
    NO_PATH = enum.auto()
    WRONG_PATH = enum.auto()
    NO_META_GRAPH = enum.auto()
    NO_STATE = enum.auto()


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
    (Checkpoint.NO_META_GRAPH, r"File (?P<names>[^\n]+\.meta) does not exist"),
    (Checkpoint.NO_META_GRAPH, r"File does not exist\. Received: (?P<names>[^\n]+\.meta)"),
    # Python's own words, for a program that takes `get_checkpoint_state` to have found one.
    (Checkpoint.NO_STATE, r"'NoneType' object has no attribute '(?:all_)?model_checkpoint_paths?'"),
)
