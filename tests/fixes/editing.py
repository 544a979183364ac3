"""Applies edits to the bytes of one file, with no check before or after."""

import json

from tfdoctor.findings import Location
from tfdoctor.findings.repairs import Repair
from tfdoctor.fixes.documents import Document
from tfdoctor.fixes.edits import splices_of


def edited(raw, make_edits, name="main.py"):
    """`make_edits` gets a function that gives the place of a text's first occurrence."""
    document = Document(name, raw)

    def at(text):
        page = next(page for page in document.pages.values() if text in page.text)
        start = page.text.index(text)
        (line, column), (end_line, end_column) = (
            (page.text.count("\n", 0, offset) + 1, offset - page.text.rfind("\n", 0, offset))
            for offset in (start, start + len(text))
        )
        return Location(name, line, column, end_line, end_column, page.cell)

    repair = Repair(tuple(make_edits(at)), is_safe=True)
    return document.changed(splices_of(repair, lambda _: document)).raw


def notebook(*sources, as_lines=True, **formatting):
    cells = [
        {
            "cell_type": "code",
            "outputs": [{"text": ['"source": ["run()\\n"] \N{SNOWMAN}'], "size": 1.50}],
            "source": source.splitlines(keepends=True) if as_lines else source,
            "metadata": {"source": "run()"},
        }
        for source in sources
    ]
    title = {"source": "run()", "cell_type": "markdown"}
    return json.dumps({"nbformat": 4, "cells": [title, *cells]}, **formatting).encode()
