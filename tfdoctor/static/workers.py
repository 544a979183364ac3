"""Checks many files: on all cores if there are enough of them."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial

from tfdoctor.static.analysis import Analyzer, FileReport
from tfdoctor.static.options import Options

_FILES_FOR_A_WORKER = 24
_BATCH = 12  # neighbours import the same modules, so they go to the same worker
_OBJECTS_BEFORE_COLLECTING = 10_000


def check_files(paths: list[str], options: Options) -> Iterator[FileReport]:
    workers = min(_cores(), len(paths) // _FILES_FOR_A_WORKER)
    if workers < 2:
        analyzer = Analyzer(options)
        with _collecting_by_hand():
            yield from (_check(analyzer, path) for path in paths)
        return
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(workers, initializer=gc.disable) as pool:
        yield from pool.map(partial(_check_in_worker, options), paths, chunksize=_BATCH)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_analyzer_of_worker = cache(Analyzer)


def _check_in_worker(options: Options, path: str) -> FileReport:
    return _check(_analyzer_of_worker(options), path)


def _check(analyzer: Analyzer, path: str) -> FileReport:
    report = analyzer.check_file(path)
    # Between files, what is new is either garbage or syntax that stays, so one look is enough.
    if gc.get_count()[0] > _OBJECTS_BEFORE_COLLECTING:
        gc.collect(0)
    return report


@contextmanager
def _collecting_by_hand() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
