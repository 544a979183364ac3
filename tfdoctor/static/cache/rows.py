"""The cache's data: lines of ASCII, each a key and a body. A key's first letter gives the kind.

A *read* or an *answer* is one fact about the disk. A *group* lists the keys of facts and of other
groups. Their keys are hashes of their bodies, so all reports and processes share equal ones, and a
widely imported module is written down once. A *report* names the one key that it rests on.
"""

from __future__ import annotations

from binascii import b2a_base64
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from hashlib import sha256

READ, ANSWER, GROUP, REPORT = b"r", b"a", b"g", b"f"
KEY_SIZE = 13  # the kind, and 72 bits
_ROWS_INDEXED_IN_A_SEARCH = 8  # in the time that one takes


def key_of(kind: bytes, body: bytes) -> bytes:
    return kind + b2a_base64(sha256(body).digest()[:9], newline=False)


def digest(outcome: bytes | str) -> str:
    """A file is known by its bytes. Sizes and times can stay the same through an edit."""
    return sha256(outcome).hexdigest()[:32] if isinstance(outcome, bytes) else outcome


class Table:
    """Sorted, so that the check of one file need not parse the rows of the others."""

    def __init__(self, rows: list[bytes]) -> None:
        self.rows = rows
        self._searches = 0
        self._bodies: dict[bytes, bytes] | None = None

    @property
    def size(self) -> int:
        return sum(map(len, self.rows))

    def get(self, key: bytes) -> bytes | None:
        if self._bodies is not None:
            return self._bodies.get(key)
        self._searches += 1
        if self._searches * _ROWS_INDEXED_IN_A_SEARCH > len(self.rows):
            self._bodies = {row[:KEY_SIZE]: row[KEY_SIZE:] for row in self.rows}
        index = self._find(key)
        return None if index is None else self.rows[index][KEY_SIZE:]

    def of_kind(self, kind: bytes) -> Iterator[tuple[bytes, bytes]]:
        return ((row[:KEY_SIZE], row[KEY_SIZE:]) for row in self.rows if row.startswith(kind))

    def update(self, rows: Iterable[bytes]) -> None:
        added = []
        for key, row in {row[:KEY_SIZE]: row for row in rows}.items():
            if (index := self._find(key)) is None:
                added.append(row)
            else:
                self.rows[index] = row
        self.rows += added
        self.rows.sort()
        self._bodies = None

    def keep(self, keys: Iterable[bytes]) -> None:
        """Only these rows, and the members of the groups among them."""
        groups = dict(self.of_kind(GROUP))
        kept = set(keys)
        pending = list(kept)
        while pending:
            new = set(groups.get(pending.pop(), b"").split()) - kept
            kept |= new
            pending += new
        self.rows = [row for row in self.rows if row[:KEY_SIZE] in kept]
        self._bodies = None

    def _find(self, key: bytes) -> int | None:
        index = bisect_left(self.rows, key)
        return index if index < len(self.rows) and self.rows[index].startswith(key) else None
