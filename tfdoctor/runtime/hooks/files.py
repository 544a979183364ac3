"""Observes reads through text-mode GFiles, and patterns that match no file."""

from __future__ import annotations

import glob
import os
from typing import Any

from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hooks import Function, patch
from tfdoctor.runtime.hooks.archives import opened_at
from tfdoctor.runtime.recording.file_uses import TextRead, latest
from tfdoctor.runtime.recording.history import tick
from tfdoctor.runtime.recording.records import Failure
from tfdoctor.runtime.reporting.monitor import monitor
from tfdoctor.runtime.user_code import stack


def install() -> None:
    from tensorflow.python.lib.io import file_io

    patch(file_io.FileIO, "_prepare_value", _decode)
    patch(file_io.FileIO, "read", _read)
    patch(file_io, "get_matching_files_v2", _match)
    patch(glob, "glob", _match)


def _decode(original: Function) -> Function:
    def _prepare_value(file: Any, val: Any) -> Any:
        try:
            return original(file, val)
        except UnicodeDecodeError as error:
            if monitor.open_blocks:
                _undecodable(file, error)
            raise

    return _prepare_value


@guarded
def _undecodable(file: Any, error: UnicodeDecodeError) -> None:
    read = TextRead(tick(), str(file.name), stack.current(), opened_at(file), Failure(error))
    monitor.advise(error, read)
    monitor.settle(read)


def _read(original: Function) -> Function:
    def read(file: Any, *args: Any, **kwargs: Any) -> Any:
        data = original(file, *args, **kwargs)
        if monitor.open_blocks and isinstance(data, str):
            _decoded(file, data)
        return data

    return read


@guarded
def _decoded(file: Any, data: str) -> None:
    identity = id(data), len(data)
    latest.text = TextRead(tick(), str(file.name), stack.current(), opened_at(file), None, identity)


def _match(original: Function) -> Function:
    def match(*args: Any, **kwargs: Any) -> Any:
        found = original(*args, **kwargs)
        if not found and args and monitor.open_blocks:
            _unmatched(args[0])
        return found

    return match


@guarded
def _unmatched(pattern: Any) -> None:
    if isinstance(pattern, (str, bytes)):
        latest.unmatched = os.fsdecode(pattern), stack.current()
