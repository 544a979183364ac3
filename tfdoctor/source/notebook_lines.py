"""Finds a cell's line in the notebook's JSON, which is all of it that a code host can point at."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cache

from tfdoctor.findings import Location
from tfdoctor.source.reading import MAX_NOTEBOOK_MB, UnreadableError, read_bytes

_STRING = rb'"[^"\\]*(?:\\.[^"\\]*)*"'
_SOURCE = re.compile(rb'"(?:source|input)"\s*:\s*((?:\[(?:[\s,]*%b)*|%b))' % (_STRING, _STRING))


def line_in_file(location: Location) -> int | None:
    """None if the file doesn't hold the place, as when the notebook came from stdin."""
    assert location.cell is not None
    try:
        return _lines_by_cell(location.path)[location.cell - 1][(location.line or 1) - 1]
    except (UnreadableError, ValueError, LookupError, TypeError, AttributeError):
        return None


@cache
def _lines_by_cell(path: str) -> list[list[int]]:
    raw = read_bytes(path, MAX_NOTEBOOK_MB).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    document = json.loads(b"".join(_numbered(raw)))
    if "cells" in document:
        return [_lines_of(cell.get("source")) for cell in document["cells"]]
    cells = [cell for sheet in document["worksheets"] for cell in sheet["cells"]]
    return [_lines_of(cell.get("input")) for cell in cells]


def _numbered(raw: bytes) -> Iterator[bytes]:
    """Starts each string of source with its line's number, which thus survives parsing."""
    done, number = 0, 1
    for source in _SOURCE.finditer(raw):
        for string in re.compile(_STRING).finditer(raw, *source.span(1)):
            before = raw[done : string.start() + 1]
            done, number = string.start() + 1, number + before.count(b"\n")
            yield from (before, b"%d " % number)
    yield raw[done:]


def _lines_of(source: str | list[str] | None) -> list[int]:
    numbers = []
    for piece in [source] if isinstance(source, str) else source or []:
        number, _, text = piece.partition(" ")
        numbers += [int(number)] * max(1, len(text.encode(errors="replace").splitlines()))
    return numbers
