"""Messages from restores."""

from __future__ import annotations

import enum

from tfdoctor.errors.messages import NAME, Symptom


class Checkpoint(Symptom):
    MISSING_KEY = enum.auto()
    OTHER_SHAPE = enum.auto()
    NO_PATH = enum.auto()
    WRONG_PATH = enum.auto()
    NO_FILES = enum.auto()  # from the reader, and from `restore` in early versions
    NO_META_GRAPH = enum.auto()
    NO_STATE = enum.auto()


MESSAGES = (
    (Checkpoint.MISSING_KEY, rf"Key (?P<names>{NAME}) not found in checkpoint"),
    (Checkpoint.MISSING_KEY, rf'Tensor name "(?P<names>{NAME})" not found in checkpoint files'),
    # Any assignment can say this; only the name of the op shows that it was a restore.
    (
        Checkpoint.OTHER_SHAPE,
        r"Assign requires shapes of both tensors to match[^\n]*"
        r"(?=\s*[^\n]{0,120}?\[\[[^\n]*save\w*/Assign)",
    ),
    (Checkpoint.NO_PATH, r"Can't load save_path when it is None"),
    (Checkpoint.WRONG_PATH, r"The passed save_path is not a valid checkpoint: [^\n]*"),
    (Checkpoint.NO_FILES, r"Failed to find any matching files for (?P<names>\S+)"),
    (Checkpoint.NO_FILES, r"constructor: Failed to get matching files on (?P<names>\S+): "),
    (Checkpoint.NO_FILES, r"Restore called with invalid save path:? u?'?(?P<names>[^\s']+)"),
    (Checkpoint.NO_FILES, r"Unable to open table file (?P<names>\S+): "),
    (Checkpoint.NO_META_GRAPH, r"File (?P<names>[^\n]+\.meta) does not exist"),
    (Checkpoint.NO_META_GRAPH, r"File does not exist\. Received: (?P<names>[^\n]+\.meta)"),
    # Python's own words, for a program that takes `get_checkpoint_state` to have found one.
    (Checkpoint.NO_STATE, r"'NoneType' object has no attribute '(?:all_)?model_checkpoint_paths?'"),
)
