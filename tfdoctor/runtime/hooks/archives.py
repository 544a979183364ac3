"""Observes `zipfile`, and so `.npz` files, where the file is a GFile."""

from __future__ import annotations

import sys
import weakref
import zipfile
from typing import Any

from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hooks import Function, patch
from tfdoctor.runtime.recording.history import tick
from tfdoctor.runtime.recording.records import ArchiveUse, Failure
from tfdoctor.runtime.reporting.monitor import monitor
from tfdoctor.runtime.user_code import stack
from tfdoctor.runtime.user_code.stack import Stack

_NUMPY_CALLS = {"load", "savez", "savez_compressed"}

_opened: weakref.WeakKeyDictionary[Any, Stack] = weakref.WeakKeyDictionary()
_archives: weakref.WeakKeyDictionary[Any, ArchiveUse] = weakref.WeakKeyDictionary()


def install() -> None:
    from tensorflow.python.lib.io.file_io import FileIO

    patch(FileIO, "__init__", _open_gfile)
    patch(zipfile.ZipFile, "__init__", _open_archive)
    patch(zipfile.ZipFile, "open", _use_archive)
    patch(zipfile.ZipFile, "_write_end_record", _finish_archive)
    # Below `is_zipfile`, which a program may have imported by name already.
    patch(zipfile, "_check_zipfile", _check_zipfile)


def _open_gfile(original: Function) -> Function:
    def __init__(file: Any, *args: Any, **kwargs: Any) -> None:
        original(file, *args, **kwargs)
        if monitor.open_blocks:
            _note_opening(file)

    return __init__


@guarded
def _note_opening(file: Any) -> None:
    _opened[file] = stack.current()


def opened_at(file: Any) -> Stack:
    return _opened.get(file, ())


def _open_archive(original: Function) -> Function:
    def __init__(archive: Any, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> None:
        use = _describe(file, "zipfile.ZipFile", writing=mode != "r")
        try:
            original(archive, file, mode, *args, **kwargs)
        except Exception as error:
            _report(use, error)
            raise
        if use is not None:
            _follow(archive, file, use)

    return __init__


@guarded
def _follow(archive: Any, file: Any, use: ArchiveUse) -> None:
    # A file that refuses `tell` is wrapped, and then written in order, which works.
    if archive.fp is file and (archive._seekable or not use.writing):
        _archives[archive] = use


@guarded
def _use_of(archive: Any) -> ArchiveUse | None:
    return _archives.get(archive) if _archives else None


def _use_archive(original: Function) -> Function:
    def open(archive: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return original(archive, *args, **kwargs)
        except Exception as error:
            _report(_use_of(archive), error)
            raise

    return open


def _finish_archive(original: Function) -> Function:
    def _write_end_record(archive: Any) -> None:
        use = _use_of(archive)
        try:
            original(archive)
        except Exception as error:
            _report(use, error)
            raise
        if use is not None and archive.filelist:
            _report(use, None)

    return _write_end_record


def _check_zipfile(original: Function) -> Function:
    def _check_zipfile(fp: Any) -> Any:
        try:
            return original(fp)
        except Exception as error:
            _report(_describe(fp, "zipfile.is_zipfile", writing=False), error)
            raise

    return _check_zipfile


@guarded
def _describe(file: Any, consumer: str, *, writing: bool) -> ArchiveUse | None:
    from tensorflow.python.lib.io.file_io import FileIO

    # A subclass with a `seek` of its own may have cured the fault.
    if not monitor.open_blocks or getattr(type(file), "seek", None) is not FileIO.seek:
        return None
    for frame in stack.frames(sys._getframe()):
        module, function = frame.f_globals.get("__name__", ""), frame.f_code.co_name
        if module.startswith("numpy.") and function in _NUMPY_CALLS:
            consumer = f"np.{function}"
    opened = opened_at(file)
    return ArchiveUse(tick(), consumer, str(file.name), writing, stack.current(), opened, None)


@guarded
def _report(use: ArchiveUse | None, error: Exception | None) -> None:
    if use is None:
        return
    if error is not None:
        use = use._replace(failure=Failure.of(error) or Failure(error))
        monitor.advise(error, use)
    monitor.settle(use)
