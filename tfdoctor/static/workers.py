"""Checks many files: on all cores if there are enough of them."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Iterator
from functools import cache, partial

from tfdoctor.static.analysis import Analyzer, FileReport
from tfdoctor.static.garbage import collecting_by_hand
from tfdoctor.static.options import Options, Overlay

_FILES_FOR_A_WORKER = 24
_BATCH = 12  # neighbours import the same modules, so they go to the same worker

Job = tuple[str, Options]
_check_in_this_worker: Callable[[Job], FileReport]


def check_files(jobs: list[Job], overlay: Overlay = ()) -> Iterator[FileReport]:
    workers = min(_cores(), len(jobs) // _FILES_FOR_A_WORKER)
    if workers < 2:
        with collecting_by_hand():
            yield from map(_checker(overlay), jobs)
        return
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(overlay,)) as pool:
        yield from pool.map(_check_in_worker, jobs, chunksize=_BATCH)


def _checker(overlay: Overlay) -> Callable[[Job], FileReport]:
    analyzer_for = cache(partial(Analyzer, overlay=overlay))
    return lambda job: analyzer_for(job[1]).check_file(job[0])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_worker(overlay: Overlay) -> None:
    global _check_in_this_worker
    gc.disable()
    _check_in_this_worker = _checker(overlay)


def _check_in_worker(job: Job) -> FileReport:
    return _check_in_this_worker(job)
