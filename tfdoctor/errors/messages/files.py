"""Messages from files that are used in a way that GFile does not support."""

from __future__ import annotations

import enum

from tfdoctor.errors.messages import Symptom


class Files(Symptom):
    NEGATIVE_SEEK = enum.auto()
    NOT_OPEN_FOR_READING = enum.auto()
    NOT_UTF8 = enum.auto()
    NEEDS_BYTES = enum.auto()


MESSAGES = (
    (Files.NEGATIVE_SEEK, r"Seeking to a negative position"),
    (Files.NOT_OPEN_FOR_READING, r"File isn't open for reading"),
    (Files.NOT_UTF8, r"'utf-?8' codec can't decode byte"),
    (Files.NEEDS_BYTES, r"a bytes-like object is required, not 'str'|expected bytes, str found"),
    (Files.NEEDS_BYTES, r"startswith first arg must be str or a tuple of str, not bytes"),
)
