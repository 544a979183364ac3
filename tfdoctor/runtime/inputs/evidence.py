"""Puts what the files show into notes."""

from __future__ import annotations

import os
from typing import Iterator, Sequence

from tfdoctor.findings import Note, counted
from tfdoctor.runtime.inputs import paths
from tfdoctor.runtime.inputs.contents import Kind, Record
from tfdoctor.runtime.recording.file_uses import latest
from tfdoctor.runtime.user_code import locations

_NAMES_SHOWN = 4
_PATHS_CHECKED = 20_000


def some(files: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(files))
    more = len(distinct) - _NAMES_SHOWN
    named = ", ".join(map(paths.shown, distinct[:_NAMES_SHOWN]))
    return f"{named} and {more:,} more" if more > 0 else named


def about_missing(path: str, listed: Sequence[str]) -> Iterator[Note]:
    if paths.invisible(path):
        yield Note(f"the path has invisible characters: {', '.join(paths.invisible(path))}")
    near = paths.nearest(path)
    if near:
        yield Note(f"the nearest path that exists is {paths.shown(near)}")
    if paths.is_local(path) and not os.path.isabs(path):
        yield Note(f"a relative path starts from {paths.shown(os.getcwd())}")
    if 1 < len(listed) <= _PATHS_CHECKED and all(map(paths.is_local, listed)):
        absent = sum(not os.path.exists(each) for each in listed)
        yield Note(f"missing: {absent:,} of the {len(listed):,} listed files")


def about_pattern(pattern: str) -> Iterator[Note]:
    if paths.invisible(pattern):
        yield Note(f"the pattern has invisible characters: {', '.join(paths.invisible(pattern))}")
    folder, names = paths.beside(pattern)
    if folder:
        holds = f"holds {some(names)}" if names else "is empty"
        yield Note(f"the nearest folder that exists is {paths.shown(folder)}, which {holds}")


def about_empty_list() -> Iterator[Note]:
    """The list was made in Python, where only the last pattern that found nothing is known."""
    if latest.unmatched and latest.unmatched[1]:
        pattern, tried = latest.unmatched
        message = f"the likely cause: no file matched {paths.shown(pattern)}"
        yield Note(message, locations.locate(tried))
        yield from about_pattern(pattern)


def name_record(record: Record, kind: Kind) -> str:
    path = paths.shown(record.path)
    return path if kind is Kind.WHOLE else f"{kind.value} {record.number} of {path}"


def about_record(record: Record, kind: Kind) -> Note:
    features = _features(record.data) if kind is Kind.TFRECORD else ""
    if features:
        return Note(f"that record holds {features}")
    if kind is Kind.LINES:
        return Note(f"that line begins `{record.data[:120].decode(errors='replace')!r}`")
    begins = f", and begins `{record.data[:16]!r}`" if record.data else ""
    return Note(f"that {kind.value} has {counted(len(record.data), 'byte')}{begins}")


def _features(data: bytes) -> str:
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped,unused-ignore]
    from tensorflow.core.example.example_pb2 import Example

    try:
        features = sorted(Example.FromString(data).features.feature.items())
    except DecodeError:
        return ""
    described = []
    for name, feature in features[:20]:
        kind = feature.WhichOneof("kind") or "bytes_list"
        values = getattr(feature, kind).value
        amount = counted(len(values), kind.replace("_list", " value"))
        if kind == "bytes_list" and len(values) == 1:
            amount = f"a string of {counted(len(values[0]), 'byte')}"
        described.append(f"`{name}` ({amount})")
    return ", ".join(described) + (" and more" if len(features) > 20 else "")
