"""Ends the process without unwinding it.

A `finally`, a handler or an exit function can write half-trained weights in any format, or
rename and delete files. Only not running them is safe.
"""

from __future__ import annotations

import contextlib
import gc
import io
import os
import sys
from typing import NoReturn

_WRITERS = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
_TENSORFLOW_WRITERS = ("EventFileWriter", "FileIO", "GFile", "FastGFile", "TFRecordWriter")


def leave() -> NoReturn:
    _flush_files()
    multiprocessing = sys.modules.get("multiprocessing")
    for child in multiprocessing.active_children() if multiprocessing else ():
        child.terminate()  # its workers would wait for their parent forever
    os._exit(0)  # patched by `WatchedProgram`, which reports first


def _flush_files() -> None:
    """So that the logs and summaries of the steps that ran are whole."""
    for each in (sys.stdout, sys.stderr, *filter(_is_writer, gc.get_objects())):
        with contextlib.suppress(Exception):  # closed, or the program's own kind of stream
            each.flush()


def _is_writer(each: object) -> bool:
    kind = type(each)
    return kind in _WRITERS or (
        kind.__name__ in _TENSORFLOW_WRITERS and kind.__module__.startswith("tensorflow")
    )
