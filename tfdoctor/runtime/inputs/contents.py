"""Reads data files as TensorFlow's readers divide them, in bounded time and with no session."""

from __future__ import annotations

import enum
import gzip
import itertools
import os
import struct
import time
import zlib
from typing import Iterator, NamedTuple, Sequence

TIME_LIMIT_S = 3.0
_LARGEST_RECORD = 256 << 20


class Kind(enum.Enum):
    """Each value is what one element is called."""

    TFRECORD = "record"
    LINES = "line"
    FIXED = "fixed-length record"
    WHOLE = "file"


class Format(NamedTuple):
    kind: Kind
    compression: str = ""
    header: int = 0  # lines or bytes
    footer: int = 0
    length: int = 0


class Record(NamedTuple):
    path: str
    number: int  # from 1; of a line, its number in the file
    data: bytes


class Unreadable(Exception):
    """The rest of the files can't be examined, so nothing is known about them."""


class Damaged(Unreadable):
    def __init__(self, path: str, fault: str) -> None:
        super().__init__(fault)
        self.path = path


def records(paths: Sequence[str], form: Format) -> Iterator[Record]:
    deadline = time.monotonic() + TIME_LIMIT_S
    for path in paths:
        # Not a pipe or a device: reading one would take data from the program.
        if not os.path.isfile(path) or time.monotonic() > deadline:
            raise Unreadable(path)
        try:
            for record in _records_in(path, form):
                if time.monotonic() > deadline:
                    raise Unreadable(path)
                yield record
        except (OSError, EOFError, zlib.error) as error:
            raise Unreadable(path) from error


def count(paths: Sequence[str], form: Format, at_most: int) -> int | None:
    try:
        return sum(1 for _ in itertools.islice(records(paths, form), at_most))
    except Unreadable:
        return None


def first_damage(paths: Sequence[str], form: Format) -> Damaged | None:
    try:
        for _ in records(paths, form):
            pass
    except Unreadable as error:
        return error if isinstance(error, Damaged) else None
    return None


def _records_in(path: str, form: Format) -> Iterator[Record]:
    if form.compression not in ("", "GZIP") or (form.compression and form.kind is Kind.FIXED):
        raise Unreadable(path)
    size = os.path.getsize(path)
    with gzip.open(path, "rb") if form.compression else open(path, "rb") as file:
        if form.kind is Kind.WHOLE:
            if size > _LARGEST_RECORD:
                raise Unreadable(path)
            yield Record(path, 1, file.read())
        elif form.kind is Kind.LINES:
            for number, line in enumerate(iter(lambda: file.readline(_LARGEST_RECORD), b""), 1):
                if number > form.header:
                    yield Record(path, number, line.rstrip(b"\n").replace(b"\r", b""))
        elif form.kind is Kind.FIXED:
            file.seek(form.header)
            for index in range((size - form.header - form.footer) // form.length):
                yield Record(path, index + 1, file.read(form.length))
        else:
            for number, head in enumerate(iter(lambda: file.read(12), b""), 1):
                if len(head) < 12:  # TensorFlow takes this for the end
                    return
                if head[8:] != _checksum(head[:8]):
                    raise Damaged(path, _bad_header(head, number))
                (length,) = struct.unpack("<Q", head[:8])
                if length > _LARGEST_RECORD:
                    raise Unreadable(path)
                data = file.read(length)
                if len(file.read(4)) < 4:
                    raise Damaged(path, f"is cut off in record {number}")
                yield Record(path, number, data)


def _bad_header(head: bytes, number: int) -> str:
    if number > 1:
        return f"is damaged at record {number}"
    if head.startswith(b"\x1f\x8b"):
        return "is compressed with GZIP, and the reader is not told so"
    return "does not begin like an uncompressed TFRecord file"


def _checksum(length: bytes) -> bytes:
    """The masked CRC-32C that follows a record's length."""
    crc = 0xFFFFFFFF
    for byte in length:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x82F63B78 * (crc & 1))
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)
