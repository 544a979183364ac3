"""Decides, by the settings, which findings the user is shown."""

from __future__ import annotations

import os
from functools import cache

from tfdoctor.findings import Finding
from tfdoctor.settings.lookup import Lookup
from tfdoctor.source.discovery import SUFFIXES, is_excluded


class Sieve:
    """A verdict depends on a finding and on the file whose check found it, and on no other."""

    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup
        self._is_excluded = cache(is_excluded)

    def passes(self, finding: Finding, checked: str) -> bool:
        paths = [os.path.abspath(place.path) for place in finding.places] or [checked]
        return all(
            self._lookup.for_file(p).reports(finding.rule, p) for p in {checked, paths[0]}
        ) and not self._is_all_excluded(paths, checked)

    def _is_all_excluded(self, paths: list[str], checked: str) -> bool:
        """Whether it points to no line of the user's own. A file named outright counts as such."""
        settings = self._lookup.for_file(checked)
        if checked in paths or self._is_excluded(checked, settings):
            return False
        code = [path for path in paths if path.lower().endswith(SUFFIXES)]  # not a version's pin
        return bool(code) and all(self._is_excluded(path, settings) for path in code)
