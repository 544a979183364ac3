"""Checks many files: on all cores if there are enough of them."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Iterator
from functools import cache, partial

from tfdoctor.static.driver.analysis import Analyzer
from tfdoctor.static.driver.containment import contained, failed
from tfdoctor.static.driver.garbage import collecting_by_hand
from tfdoctor.static.options import Options, Overlay
from tfdoctor.static.reports import FileReport

_FILES_FOR_A_WORKER = 24

Job = tuple[str, Options]
Checked = tuple[str, FileReport]


def check_files(jobs: list[Job], overlay: Overlay = ()) -> Iterator[Checked]:
    """The reports come in no fixed order."""
    workers = min(_cores(), len(jobs) // _FILES_FOR_A_WORKER)
    make_checker = partial(_checker, overlay)
    if workers < 2:
        with collecting_by_hand():
            yield from map(make_checker(), jobs)
    else:
        from tfdoctor.static.driver.pool import map_in_stretches

        yield from map_in_stretches(make_checker, jobs, workers, _was_fatal)


def _checker(overlay: Overlay) -> Callable[[Job], Checked]:
    analyzer_for = cache(partial(Analyzer, overlay=overlay))

    def check(job: Job) -> Checked:
        path, options = job
        report = contained(analyzer_for(options).check_file, path)
        # After a failure, what it remembers may be half made.
        if report.failure or analyzer_for(options).is_full:
            analyzer_for.cache_clear()
            gc.collect()
        return path, report

    return check


def _was_fatal(job: Job) -> Checked:
    reason = "the process that checked it died, perhaps at a limit on its memory"
    return job[0], failed(job[0], "crash", reason)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
