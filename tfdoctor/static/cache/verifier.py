"""Tells whether the disk is still as a check found it."""

from __future__ import annotations

import json

from tfdoctor.source.folders import Folders
from tfdoctor.source.ledger import Ledger
from tfdoctor.source.reading import UnreadableError, read_bytes
from tfdoctor.static.cache import rows

_DECODER = json.JSONDecoder()


class Verifier:
    def __init__(self, table: rows.Table) -> None:
        self._table = table
        self._questions = vars(Folders(Ledger()))
        self._true: set[bytes] = set()
        self._false: set[bytes] = set()

    def holds(self, key: bytes) -> bool:
        if key in self._false:
            return False
        holds = self._verify(key)
        (self._true if holds else self._false).add(key)
        return holds

    def _verify(self, key: bytes) -> bool:
        body = self._table.get(key)
        if body is None:  # it was lost with a worker
            return False
        if key.startswith(rows.GROUP):
            for member in body.split():
                if member not in self._true and not self.holds(member):
                    return False
            return True
        fields, _ = _DECODER.raw_decode(body.decode())
        if key.startswith(rows.READ):
            path, limit_mb, digest = fields
            return bool(rows.digest(_outcome(path, limit_mb)) == digest)
        name, *arguments, answer = fields
        return bool(self._questions[name](*arguments) == answer)


def _outcome(path: str, limit_mb: int) -> bytes | str:
    try:
        return read_bytes(path, limit_mb)
    except UnreadableError as error:
        return str(error)
