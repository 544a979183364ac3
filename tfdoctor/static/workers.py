"""Checks many files: on all cores if there are enough of them."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from functools import cache, partial

from tfdoctor.static.analysis import Analyzer, FileReport
from tfdoctor.static.garbage import collecting_by_hand
from tfdoctor.static.options import Options

_FILES_FOR_A_WORKER = 24
_BATCH = 12  # neighbours import the same modules, so they go to the same worker


def check_files(paths: list[str], options: Options) -> Iterator[FileReport]:
    workers = min(_cores(), len(paths) // _FILES_FOR_A_WORKER)
    if workers < 2:
        with collecting_by_hand():
            yield from map(Analyzer(options).check_file, paths)
        return
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(workers, initializer=gc.disable) as pool:
        yield from pool.map(partial(_check_in_worker, options), paths, chunksize=_BATCH)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_analyzer_of_worker = cache(Analyzer)


def _check_in_worker(options: Options, path: str) -> FileReport:
    return _analyzer_of_worker(options).check_file(path)
