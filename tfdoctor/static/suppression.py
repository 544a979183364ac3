"""Decides which findings the user is shown, by the settings and by comments in the source."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cache

from tfdoctor.findings import Finding, Location, Problem
from tfdoctor.settings.lookup import Lookup
from tfdoctor.source.discovery import SUFFIXES, is_excluded
from tfdoctor.source.file import SourceFile, UnreadableError, shown
from tfdoctor.source.project import Project


class Sieve:
    """A verdict depends on a finding and on the file whose check found it, and on no other."""

    def __init__(self, lookup: Lookup, project: Project) -> None:
        self._lookup = lookup
        self._project = project
        self._texts = cache(self._read)
        self._is_excluded = cache(is_excluded)

    def passes(self, finding: Finding, checked: str) -> bool:
        paths = [os.path.abspath(place.path) for place in finding.places] or [checked]
        return (
            all(self._lookup.for_file(p).reports(finding.rule, p) for p in {checked, paths[0]})
            and not self._is_all_excluded(paths, checked)
            and not self._is_suppressed(finding)
        )

    def _is_all_excluded(self, paths: list[str], checked: str) -> bool:
        """Whether it points to no line of the user's own. A file named outright counts as such."""
        settings = self._lookup.for_file(checked)
        if checked in paths or self._is_excluded(checked, settings):
            return False
        code = [path for path in paths if path.lower().endswith(SUFFIXES)]  # not a version's pin
        return bool(code) and all(self._is_excluded(path, settings) for path in code)

    def _is_suppressed(self, finding: Finding) -> bool:
        if not any(map(self._text_at, finding.places)):
            return False
        from tfdoctor.settings.comments import is_suppressed

        return is_suppressed(finding, self._text_at)

    def _text_at(self, place: Location) -> str:
        return self._texts(place.path).get(place.cell, "")

    def _read(self, path: str) -> dict[int | None, str]:
        try:
            return _texts_with_comments(self._project.read(os.path.abspath(path)))
        except UnreadableError:
            return {}


def faulty_comments(source: SourceFile) -> Iterator[Problem]:
    for cell, text in _texts_with_comments(source).items():
        from tfdoctor.settings.comments import directives_in

        for directive in directives_in(text):
            place = Location(shown(source.path), directive.line, cell=cell)
            yield from (Problem(place, mistake) for mistake in directive.mistakes)


def _texts_with_comments(source: SourceFile) -> dict[int | None, str]:
    """By cell, or under None for a whole file. Only those that may speak to us."""
    if cells := getattr(source, "cells", None):
        return {cell.number: cell.text for cell in cells if "tfdoctor" in cell.text}
    return {None: source.code.decode()} if b"tfdoctor" in source.code else {}
