"""Turns the edits of a repair into splices of text."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations

from tfdoctor.findings import Location
from tfdoctor.findings.repairs import Import, Insert, Move, Repair, Replace
from tfdoctor.fixes.documents import Document
from tfdoctor.fixes.imports import add_import
from tfdoctor.fixes.pages import DeclinedError, Page, Span, Splice
from tfdoctor.fixes.statements import Statement


def splices_of(repair: Repair, document: Callable[[str], Document]) -> dict[Splice, bool]:
    """With each, whether it changes which statements run, and in what order."""

    def page_of(place: Location) -> Page:
        if page := document(place.path).pages.get(place.cell):
            return page
        raise DeclinedError("the file changed while it was being checked")

    def statement(place: Location) -> Statement:
        return Statement.at(page_of(place), place)

    made: dict[Splice, bool] = {}
    moved = None
    for edit in repair.edits:
        if isinstance(edit, Replace):
            page = page_of(edit.place)
            span = Span(page, *page.find(edit.place)[1:])
            if page.is_magic(span.start):
                raise DeclinedError("the code to change is in a magic")
            made[Splice(span, edit.code, span)] = False
        elif isinstance(edit, Insert):
            made[statement(edit.place).add(edit.code, edit.after)] = True
        elif isinstance(edit, Move):
            behind, moved = moved, statement(edit.place)
            made |= dict.fromkeys(moved.move(statement(edit.to), edit.after, behind), True)
    uses = [splice.span for splice in made]
    imports = [
        splice
        for edit in repair.edits
        if isinstance(edit, Import)
        for splice in add_import(document(edit.path).pages.values(), edit.code, uses)
    ]
    made = dict.fromkeys(imports, False) | made
    for (a, *_), (b, *_) in combinations(made, 2):
        if a.page is b.page and a.start < b.end and b.start < a.end:
            raise DeclinedError("its edits overlap")
    return made


def paths_of(repair: Repair) -> list[str]:
    paths = []
    for edit in repair.edits:
        paths.append(edit.path if isinstance(edit, Import) else edit.place.path)
        if isinstance(edit, Move):
            paths.append(edit.to.path)
    return list(dict.fromkeys(paths))
