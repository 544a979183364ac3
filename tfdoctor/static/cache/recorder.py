"""Notes what each check learns from the disk, also when it learns it from a memo."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Set
from typing import Any, cast

from tfdoctor.source.ledger import F, Ledger
from tfdoctor.static.cache import rows
from tfdoctor.static.reports import Evidence

_LARGEST_GROUP = 32


class Recorder(Ledger):
    def __init__(self) -> None:
        self._needs: set[bytes] = set()  # of the memoized call under way, or else of the check
        self._keys: dict[bytes, bytes] = {}  # by body
        self._new_rows: list[bytes] = []

    def take_evidence(self) -> Evidence:
        """For all since the last call."""
        evidence = Evidence(self._group(self._needs), self._new_rows)
        self._needs, self._new_rows = set(), []
        return evidence

    def memoize(self, function: F) -> F:
        memo: dict[tuple[Any, ...], tuple[object, bytes | None]] = {}

        def remembered(*arguments: Any) -> object:
            known = memo.get(arguments)
            if known is None:
                inner: set[bytes] = set()
                outer, self._needs = self._needs, inner
                try:
                    value = function(*arguments)
                    known = memo[arguments] = value, self._group(inner) if inner else None
                except BaseException:
                    outer |= inner
                    raise
                finally:
                    self._needs = outer
            if known[1]:
                self._needs.add(known[1])
            return known[0]

        return cast(F, remembered)

    def question(self, method: F) -> F:
        name = method.__name__.lstrip("_")
        memo: dict[tuple[str, ...], tuple[object, bytes]] = {}

        def asked(*arguments: str) -> object:
            known = memo.get(arguments)
            if known is None:
                answer = method(*arguments)
                body = json.dumps((name, *arguments, answer)).encode()
                known = memo[arguments] = answer, self._key(rows.ANSWER, body)
            self._needs.add(known[1])
            return known[0]

        return cast(F, asked)

    def note_read(self, path: str, limit_mb: int, outcome: bytes | str) -> None:
        body = json.dumps((path, limit_mb, rows.digest(outcome))).encode()
        self._needs.add(self._key(rows.READ, body))

    def _group(self, keys: Set[bytes], depth: int = 1) -> bytes:
        if len(keys) == 1:
            return next(iter(keys))
        if len(keys) > _LARGEST_GROUP:
            # Split by hash, programs that import nearly the same modules share most of the parts.
            parts = defaultdict(set)
            for key in keys:
                parts[key[depth] % 8].add(key)
            keys = {self._group(part, depth + 1) for part in parts.values()}
        return self._key(rows.GROUP, b" ".join(sorted(keys)))

    def _key(self, kind: bytes, body: bytes) -> bytes:
        key = self._keys.get(body)
        if key is None:
            key = rows.key_of(kind, body)
            self._new_rows.append(key + body)
            self._keys[body] = key
        return key
