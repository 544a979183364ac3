"""A report as JSON. Reading one builds only the plain records that are listed here."""

from __future__ import annotations

import json
from functools import cache
from typing import Any

from tfdoctor.findings import Finding, Location, Note, Problem, Table
from tfdoctor.static.reports import FileReport, Trail

_BLANK = vars(FileReport())


class UnknownTypeError(Exception):
    pass


def encode(report: FileReport) -> bytes:
    fields = {**vars(report), "evidence": None}
    filled = [(name, _plain(value)) for name, value in fields.items() if value != _BLANK.get(name)]
    return json.dumps(filled, separators=(",", ":")).encode()


def decode(text: bytes) -> FileReport:
    report = FileReport()
    vars(report).update(_DECODER.raw_decode(text.decode())[0])
    return report


def _plain(value: object) -> object:
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, list):
        return list(map(_plain, value))
    name = type(value).__name__
    if isinstance(value, tuple) and _records().get(name) is type(value):
        return {name: list(map(_plain, value))}
    raise UnknownTypeError(name)


def _record(tagged: dict[str, Any]) -> object:
    ((name, fields),) = tagged.items()
    return tuple.__new__(_records()[name], fields)


@cache
def _records() -> dict[str, type[tuple[Any, ...]]]:
    """A clean file needs none, and is spared the import."""
    from tfdoctor.findings.repairs import Import, Insert, Move, Repair, Replace

    findings = Finding, Location, Note, Problem, Table, Trail
    kinds: list[type[tuple[Any, ...]]] = [tuple, *findings, Repair, Import, Insert, Move, Replace]
    return {kind.__name__: kind for kind in kinds}


_DECODER = json.JSONDecoder(object_hook=_record)
