"""Finds a cell's line in the notebook's JSON, which is all of it that a code host can point at."""

from __future__ import annotations

import json
import re
from functools import cache

from tfdoctor.findings import Location
from tfdoctor.source.reading import MAX_NOTEBOOK_MB, UnreadableError, read_bytes

_STRING = re.compile(rb'"([^"\\]*(?:\\.[^"\\]*)*")(\s*:)?')


def line_in_file(location: Location) -> int | None:
    """None if the file doesn't hold the place, as when the notebook came from stdin."""
    assert location.cell is not None
    try:
        return _lines_by_cell(location.path)[location.cell - 1][(location.line or 1) - 1]
    except (UnreadableError, ValueError, LookupError, TypeError, AttributeError):
        return None


@cache
def _lines_by_cell(path: str) -> list[list[int]]:
    lines = read_bytes(path, MAX_NOTEBOOK_MB).splitlines()
    document = json.loads(b"".join(_numbered(line, n) for n, line in enumerate(lines, 1)))
    if "cells" in document:
        return [_lines_of(cell.get("source")) for cell in document["cells"]]
    cells = [cell for sheet in document["worksheets"] for cell in sheet["cells"]]
    return [_lines_of(cell.get("input")) for cell in cells]


def _numbered(line: bytes, number: int) -> bytes:
    """Starts each string but the keys with its line's number, which thus survives parsing."""
    return _STRING.sub(lambda s: s[0] if s[2] else b'"%d %s' % (number, s[1]), line)


def _lines_of(source: str | list[str] | None) -> list[int]:
    numbers = []
    for piece in [source] if isinstance(source, str) else source or []:
        number, _, text = piece.partition(" ")
        numbers += [int(number)] * max(1, len(text.encode(errors="replace").splitlines()))
    return numbers
