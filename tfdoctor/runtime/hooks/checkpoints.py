"""Observes restores, saves, and searches for a checkpoint."""

from __future__ import annotations

import sys
from typing import Any

from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hooks import Function, patch
from tfdoctor.runtime.recording.history import tick
from tfdoctor.runtime.reporting.monitor import monitor


def install() -> None:
    from tensorflow.python.training import saver

    patch(saver.Saver, "restore", _restore)
    # The public functions are bound in many modules. Each of them calls one of these by name.
    patch(saver.checkpoint_management, "_GetCheckpointFilename", _state_file)
    patch(saver.checkpoint_management, "checkpoint_exists_internal", _exists)


@guarded
def _log(tell: Function) -> None:
    """A program that has no checkpoints doesn't pay for the import."""
    if monitor.is_watching:
        from tfdoctor.runtime.checkpoints import log

        tell(log)


def _restore(original: Function) -> Function:
    def restore(saver: Any, sess: Any, save_path: Any) -> Any:
        began = tick()
        try:
            result = original(saver, sess, save_path)
        except Exception:
            _log(lambda log: log.restored(saver, sess, save_path, began, sys.exc_info()[1]))
            raise
        _log(lambda log: log.restored(saver, sess, save_path, began, None))
        return result

    return restore


def _state_file(original: Function) -> Function:
    def _GetCheckpointFilename(save_dir: Any, latest_filename: Any) -> Any:
        path = original(save_dir, latest_filename)
        _log(lambda log: log.opening_state(save_dir, path))
        return path

    return _GetCheckpointFilename


def _exists(original: Function) -> Function:
    def checkpoint_exists_internal(checkpoint_prefix: Any) -> Any:
        exists = original(checkpoint_prefix)
        if not exists and sys._getframe(1).f_code.co_name == "checkpoint_exists":
            _log(lambda log: log.missed_prefix(checkpoint_prefix))
        return exists

    return checkpoint_exists_internal
