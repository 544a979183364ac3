"""Diverts a trial's checkpoints to a temporary folder, where the program can still read them.

A save at any step can replace the user's files, re-point `checkpoint`, or delete old ones.
"""

from __future__ import annotations

import functools
import inspect
import os
import shutil
import sys
import tempfile
import threading
from typing import Any, Callable

from tfdoctor.runtime.reporting.notices import say

_SAVED_MODEL_VARIABLES = os.path.join("variables", "variables")


class Scratch:
    """A temporary twin for each folder that the program saves to."""

    def __init__(self) -> None:
        self._root = ""
        self._twins: dict[str, str] = {}
        self._lock = threading.Lock()

    def holds(self, path: str) -> bool:
        return bool(self._root) and os.path.abspath(path).startswith(self._root + os.sep)

    def folder_to_write(self, folder: str) -> str:
        if self.holds(folder):
            return folder
        key = os.path.abspath(folder)
        with self._lock:
            if key not in self._twins:
                self._root = self._root or os.path.abspath(tempfile.mkdtemp(prefix="tfdoctor-"))
                self._twins[key] = tempfile.mkdtemp(dir=self._root)
                say(f"--steps discards what this run saves to `{folder or os.curdir}`")
            return self._twins[key]

    def file_to_write(self, path: str) -> str:
        folder, name = os.path.split(path)
        return os.path.join(self.folder_to_write(folder), name)

    def folder_to_read(self, folder: str) -> str:
        twin = self._twins.get(os.path.abspath(folder))
        return twin if twin and os.path.exists(os.path.join(twin, "checkpoint")) else folder

    def file_to_read(self, path: str) -> str:
        folder, name = os.path.split(path)
        twin = self._twins.get(os.path.abspath(folder))
        written = os.listdir(twin) if twin else ()
        is_ours = name in written or f"{name}.index" in written
        return os.path.join(twin, name) if twin and is_ours else path

    def remove(self) -> None:
        if self._root:
            shutil.rmtree(self._root, ignore_errors=True)


def divert(scratch: Scratch) -> None:
    import tensorflow as tf
    from tensorflow.python.training import saver

    train = tf.compat.v1.train
    management = sys.modules[train.latest_checkpoint.__module__]
    objects = sys.modules[train.Checkpoint.__module__].TrackableSaver

    def checkpoint_to_write(path: str) -> str:
        # SavedModelBuilder insists on a new folder, and its export needs its variables.
        is_export = path.endswith(_SAVED_MODEL_VARIABLES) and not os.path.exists(f"{path}.index")
        return path if is_export else scratch.file_to_write(path)

    _reroute(saver.Saver, "save", "save_path", checkpoint_to_write)
    _reroute(objects, "save", "file_prefix", checkpoint_to_write)
    _reroute(management, "update_checkpoint_state_internal", "save_dir", scratch.folder_to_write)
    _reroute(management, "_delete_file_if_exists", "filespec", scratch.file_to_write)

    _reroute(saver.Saver, "restore", "save_path", scratch.file_to_read)
    _reroute(objects, "restore", "save_path", scratch.file_to_read)
    _reroute(
        saver, "_import_meta_graph_with_return_elements", "meta_graph_or_file", scratch.file_to_read
    )
    _reroute(management, "get_checkpoint_state", "checkpoint_dir", scratch.folder_to_read)
    for module in {train, tf.train}:
        module.get_checkpoint_state = management.get_checkpoint_state

    if tf.__version__.startswith("1."):  # later, Keras doesn't train in sessions
        from tensorflow.python.keras.engine.network import Network

        _reroute(Network, "save", "filepath", scratch.file_to_write)
        _reroute(Network, "save_weights", "filepath", scratch.file_to_write)


def _reroute(owner: Any, name: str, parameter: str, change: Callable[[str], str]) -> None:
    """Patches a function so that its path goes through `change`."""
    original = getattr(owner, name)
    position = list(inspect.signature(original).parameters).index(parameter)

    def changed(path: Any) -> Any:
        return change(os.fsdecode(path)) if isinstance(path, (str, bytes, os.PathLike)) else path

    @functools.wraps(original)
    def rerouted(*args: Any, **kwargs: Any) -> Any:
        if position < len(args):
            args = (*args[:position], changed(args[position]), *args[position + 1 :])
        elif parameter in kwargs:
            kwargs[parameter] = changed(kwargs[parameter])
        return original(*args, **kwargs)

    setattr(owner, name, rerouted)
