"""Keeps each file's report for as long as all that it rests on stays the same."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from contextlib import suppress

from tfdoctor.static.cache import codec, rows
from tfdoctor.static.cache.store import Store
from tfdoctor.static.cache.verifier import Verifier
from tfdoctor.static.options import Options
from tfdoctor.static.reports import FileReport


class Cache:
    """For one check: it remembers what it saw on the disk."""

    def __init__(self, folder: str) -> None:
        self._store = Store(folder)
        self._table = rows.Table(self._store.load())
        self._holds = Verifier(self._table).holds
        self._new: list[bytes] = []
        self._used: set[bytes] = set()

    def get(self, path: str, options: Options) -> FileReport | None:
        key = _key(path, options)
        self._used.add(key)
        if body := self._table.get(key):
            evidence, _, report = body.split(b"\t")
            if self._holds(evidence):
                return codec.decode(report)
        return None

    def put(self, path: str, options: Options, report: FileReport) -> None:
        if not report.evidence:
            return
        self._new += report.evidence.new_rows
        if not report.failure:  # that may have been the machine's doing
            with suppress(codec.UnknownTypeError):
                fields = report.evidence.key, json.dumps(path).encode(), codec.encode(report)
                self._new.append(_key(path, options) + b"\t".join(fields))

    def save(self) -> None:
        if not self._new:
            return
        self._table.update(self._new)
        # Tidying visits every row, which a check of one file can afford only now and then.
        must_tidy = self._store.has_outgrown(self._table.size)
        if must_tidy:
            self._keep(lambda key, path: os.path.exists(path))
            if not self._store.has_room_for(self._table.size):
                self._keep(lambda key, path: key in self._used)
        self._store.save(self._table.rows, is_tidy=must_tidy)

    def _keep(self, is_wanted: Callable[[bytes, str], bool]) -> None:
        """Drops the other reports, and what only they, or reports since replaced, rested on."""
        keys: list[bytes] = []
        for key, body in self._table.of_kind(rows.REPORT):
            evidence, path, _ = body.split(b"\t")
            if is_wanted(key, json.loads(path)):
                keys += key, evidence
        self._table.keep(keys)


def _key(path: str, options: Options) -> bytes:
    return rows.key_of(rows.REPORT, ascii((path, options)).encode())
