"""Reads the comments that silence findings."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cache

from tfdoctor.findings import Finding, Location, Problem
from tfdoctor.source.file import SourceFile
from tfdoctor.source.project import Project
from tfdoctor.source.reading import UnreadableError, shown


def silenced(findings: list[Finding], project: Project) -> list[Finding]:
    @cache
    def texts_of(path: str) -> dict[int | None, str]:
        try:
            return _texts_with_comments(project.read(os.path.abspath(path)))
        except UnreadableError:
            return {}

    def text_at(place: Location) -> str:
        return texts_of(place.path).get(place.cell, "")

    commented = [finding for finding in findings if any(map(text_at, finding.places))]
    if not commented:
        return []
    from tfdoctor.settings.comments import is_suppressed

    return [finding for finding in commented if is_suppressed(finding, text_at)]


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
