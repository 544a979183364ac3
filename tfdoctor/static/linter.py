"""From paths to the findings that the user is shown, with each file under its own settings."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from tfdoctor.settings.lookup import Lookup
from tfdoctor.source.discovery import find_files
from tfdoctor.source.project import Project
from tfdoctor.static.options import Options, Overlay
from tfdoctor.static.results import CheckResult, merge
from tfdoctor.static.suppression import Sieve
from tfdoctor.static.workers import Checked, check_files

Tracker = Callable[[Iterator[Checked], int], Iterator[Checked]]


class Linter:
    def __init__(self, lookup: Lookup, *, wants_trails: bool = False) -> None:
        self._lookup = lookup
        self._wants_trails = wants_trails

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
        jobs = [(path, self._options_for(path)) for path in files]
        reports = check_files(jobs, overlay)
        new = dict(track(reports, len(jobs)) if track else reports)
        sieve = Sieve(self._lookup, Project(overlay))
        return merge(
            {**earlier.reports, **{path: new[path] for path in files}},
            earlier.unlisted,
            sieve.passes,
        )

    def _options_for(self, path: str) -> Options:
        return Options(self._wants_trails, self._lookup.for_file(path).chosen.target_tf)
