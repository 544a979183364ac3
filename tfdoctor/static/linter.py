"""From paths to the findings that the user is shown, with each file under its own settings."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from tfdoctor.settings.lookup import Lookup
from tfdoctor.source.discovery import find_files
from tfdoctor.static.options import Options, Overlay
from tfdoctor.static.reports import FileReport
from tfdoctor.static.results import CheckResult, merge
from tfdoctor.static.sieve import Sieve

Reports = Iterator[tuple[str, FileReport]]
Tracker = Callable[[Reports, int], Reports]


class Linter:
    def __init__(
        self, lookup: Lookup, *, wants_trails: bool = False, cache_folder: str | None = None
    ) -> None:
        self._lookup = lookup
        self._wants_trails = wants_trails
        self._cache_folder = cache_folder

    def check(
        self, paths: Iterable[str], overlay: Overlay = (), track: Tracker | None = None
    ) -> CheckResult:
        """`track` is handed the reports as they come, and their number, to show progress."""
        files, unlisted = find_files(paths, self._lookup)
        return self.recheck(merge({}, unlisted), files, overlay, track)

    def recheck(
        self,
        earlier: CheckResult,
        files: list[str],
        overlay: Overlay = (),
        track: Tracker | None = None,
    ) -> CheckResult:
        """The same result, with new reports on these files."""
        if self._cache_folder and files and not overlay:  # the cache speaks only of the disk
            new = self._through_cache(self._cache_folder, files, track)
        else:
            new = _analyze({path: self._options_for(path) for path in files}, overlay, track)
        return merge(
            {**earlier.reports, **{path: new[path] for path in files}},
            earlier.unlisted,
            Sieve(self._lookup).passes,
        )

    def _through_cache(
        self, folder: str, files: list[str], track: Tracker | None
    ) -> dict[str, FileReport]:
        from tfdoctor.static.cache import Cache

        cache = Cache(folder)
        jobs = {path: self._options_for(path, wants_evidence=True) for path in files}
        kept = {path: report for path in files if (report := cache.get(path, jobs[path]))}
        new = _analyze({path: jobs[path] for path in files if path not in kept}, (), track)
        for path, report in new.items():
            cache.put(path, jobs[path], report)
        cache.save()
        return kept | new

    def _options_for(self, path: str, *, wants_evidence: bool = False) -> Options:
        target_tf = self._lookup.for_file(path).chosen.target_tf
        return Options(self._wants_trails, target_tf, wants_evidence)


def _analyze(
    jobs: dict[str, Options], overlay: Overlay, track: Tracker | None
) -> dict[str, FileReport]:
    if not jobs:
        return {}
    from tfdoctor.static.driver.workers import (
        check_files,  # and with it, the parser and the interpreter
    )

    reports = check_files(list(jobs.items()), overlay)
    return dict(track(reports, len(jobs)) if track else reports)
