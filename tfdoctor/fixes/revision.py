"""Relates the findings after a set of splices to those before it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from tfdoctor.findings import Finding, Location
from tfdoctor.fixes.documents import Document
from tfdoctor.fixes.pages import Page, Span, Splice, in_order

Finder = Callable[[str], Document | None]  # gives only the documents that were changed


class Revision:
    def __init__(self, splices: Iterable[Splice], old: Finder, new: Finder) -> None:
        self._old = old
        self._new = new
        self._splices: dict[Page, list[Splice]] = defaultdict(list)
        for splice in in_order(splices):
            self._splices[splice.span.page].append(splice)

    def successors(self, old: list[Finding], new: list[Finding]) -> dict[Finding, list[Finding]]:
        """For each old finding, the new ones that are of its rule and at its code."""
        unmoved: dict[object, list[Finding]] = defaultdict(list)
        rewritten: list[tuple[Span, Finding]] = []
        for finding in new:
            origin, splice = self._trace(finding.location)
            if splice is None:
                unmoved[finding.rule, origin].append(finding)
            elif splice.stands_for:
                rewritten.append((splice.stands_for, finding))
        successors = {}
        for finding in old:
            start = _start(finding.location, self._old)
            successors[finding] = unmoved[finding.rule, start] + [
                each
                for span, each in rewritten
                if each.rule == finding.rule and isinstance(start, Span) and span.holds(start)
            ]
        return successors

    def blamed_by(self, finding: Finding) -> set[Splice]:
        """The splices that wrote code which the finding points at."""
        places = [finding.location, *(note.location for note in finding.notes)]
        return {splice for _, splice in map(self._trace, places) if splice}

    def _trace(self, place: Location | None) -> tuple[Span | Location | None, Splice | None]:
        """Where a new place was before, or else the splice that wrote it."""
        start = _start(place, self._new)
        if not isinstance(start, Span):
            return start, None
        document = self._old(start.page.path)
        assert document
        page, offset = document.pages[start.page.cell], start.start
        for splice in self._splices[page]:
            if offset < splice.span.start:
                break
            if offset < splice.span.start + len(splice.text):
                return None, splice
            offset -= len(splice.text) - (splice.span.end - splice.span.start)
        return Span(page, offset, offset), None


def _start(place: Location | None, find: Finder) -> Span | Location | None:
    document = find(place.path) if place and place.line else None
    page = document.pages.get(place.cell) if place and document else None
    if not place or not page or (place.line or 0) > len(page.lines):
        return place
    offset = page.start_of(place)
    return Span(page, offset, offset)
