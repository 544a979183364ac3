"""What a file defines and imports, read from its bytes. That is far cheaper than its syntax."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

_DEFINITION = re.compile(rb"\n(?:([ \t]*)(?:async )?(?:def|class)[ \t]+(\w+)|(\w+) *= *[\w.]+ *\()")
_IMPORT = re.compile(rb"import[ \t]+(\([^)]*|(?:[^\n#;\\]+|\\\n)*)")
_ORIGIN = re.compile(rb"(?:^|[ \t;:])from[ \t]+([\w.]+)[ \t]*$")
_IMPORTED = re.compile(rb"([\w.*]+)(?:\s+as\s+(\w+))?")
_SEARCHES_TO_AN_INDEX = 500
_WORD_BYTES = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")


class Imported(NamedTuple):
    origin: bytes  # empty for a plain `import`
    name: bytes
    alias: bytes


class Outline:
    def __init__(self, code: bytes) -> None:
        self._code = code
        self._searches = 0

    def mentions(self, name: bytes) -> Iterable[int]:
        """Searching is quicker than an index of all words, until it has been done often."""
        self._searches += 1
        if self._searches < _SEARCHES_TO_AN_INDEX:
            return mentions(self._code, name)
        return self._words.get(name, ())

    @cached_property
    def _words(self) -> dict[bytes, list[int]]:
        words: dict[bytes, list[int]] = {}
        for word in re.finditer(rb"\w+", self._code):
            words.setdefault(word[0], []).append(word.start())
        return words

    @cached_property
    def imports(self) -> list[Imported]:
        found: list[Imported] = []
        for match in _IMPORT.finditer(self._code):
            before = self._code[max(0, match.start() - 200) : match.start()].rpartition(b"\n")[2]
            origin = _ORIGIN.search(before)
            if origin or not before.strip() or before.rstrip().endswith((b":", b";")):
                module = origin[1] if origin else b""
                found += (Imported(module, *names) for names in _IMPORTED.findall(match[1]))
        return found

    def owners(self, offset: int) -> list[bytes]:
        """The definitions around a place, outermost first. Each is taken to reach to the next."""
        starts, names = self._definitions
        decorates = self._code[max(offset - 1, 0) : offset] == b"@"  # and so belongs to the next
        return names[min(bisect_right(starts, offset) - 1 + decorates, len(names) - 1)]

    @cached_property
    def _definitions(self) -> tuple[list[int], list[list[bytes]]]:
        starts = [0]
        indents: list[int] = []
        names: list[list[bytes]] = [[]]
        for match in _DEFINITION.finditer(b"\n" + self._code):
            indent = len(match[1] or b"")
            level = bisect_left(indents, indent)
            indents[level:] = [indent]
            starts.append(match.start())
            names.append([*names[-1][:level], match[2] or match[3]])
        return starts, names


def occurrences(code: bytes, text: bytes) -> Iterator[int]:
    offset = code.find(text)
    while offset >= 0:
        yield offset
        offset = code.find(text, offset + 1)


def mentions(code: bytes, name: bytes) -> Iterator[int]:
    """Where a name stands as a whole word."""
    for offset in occurrences(code, name):
        neighbours = (
            code[max(offset - 1, 0) : offset] + code[offset + len(name) : offset + len(name) + 1]
        )
        if _WORD_BYTES.isdisjoint(neighbours):
            yield offset
