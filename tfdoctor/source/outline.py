"""What a file defines and imports, read from its bytes. That is far cheaper than its syntax."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from tfdoctor.source.quotes import line_before, long_strings

_DEFINITION = re.compile(rb"\n(?:([ \t]*)(?:async )?(?:def|class)[ \t]+(\w+)|(\w+) *= *[\w.]+ *\()")
_IMPORT = re.compile(rb"import[ \t]+(\([^)]*|(?:[^\n#;\\]+|\\\n)*)")
_ORIGIN = re.compile(rb"(?:^|[ \t;:])from[ \t]+([\w.]+)[ \t]*$")
_IMPORTED = re.compile(rb"([\w.*]+)(?:\s+as\s+(\w+))?")
_HEAD = rb"(?:(?:async )?(?:def|class)[ \t]+(\w+)|[^\s#)\]}'\"])"
_SEARCHES_TO_AN_INDEX = 500
_WORD_BYTES = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")

Span = tuple[int, int]  # of bytes
Holder = tuple[bytes, ...]  # the name of a function, or those of a class and its method


class Imported(NamedTuple):
    origin: bytes  # empty for a plain `import`
    name: bytes
    alias: bytes


class Outline:
    def __init__(self, code: bytes) -> None:
        self._code = code
        self._searches = 0
        self._uses: dict[bytes, list[int]] = {}

    def mentions(self, name: bytes) -> Iterable[int]:
        """Searching is quicker than an index of all words, until it has been done often."""
        self._searches += 1
        if self._searches < _SEARCHES_TO_AN_INDEX:
            return mentions(self._code, name)
        return self._words.get(name, ())

    def uses(self, name: bytes) -> list[int]:
        """The mentions in code, other than where it is defined."""
        if name not in self._uses:
            self._uses[name] = [
                at
                for at in self.mentions(name)
                if not self._code.endswith((b"def ", b"class "), 0, at) and not self.is_prose(at)
            ]
        return self._uses[name]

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
            before = line_before(self._code, match.start())
            origin = _ORIGIN.search(before)
            if origin or not before.strip() or before.rstrip().endswith((b":", b";")):
                module = origin[1] if origin else b""
                found += (Imported(module, *names) for names in _IMPORTED.findall(match[1]))
        return found

    def owners(self, offset: int) -> list[bytes]:
        """The definitions around a place, outermost first. Each is taken to reach to the next."""
        starts, names = self._definitions
        # A decorator belongs to the next one.
        decorates = b"@" in self._code[max(offset - 1, 0) : offset + 1]
        return names[min(bisect_right(starts, offset) - 1 + decorates, len(names) - 1)]

    def spans_within(self, name: bytes) -> set[Span]:
        """All that the definitions of this name own, at any depth."""
        return self._spans_by_owner.get(name, set())

    @cached_property
    def _spans_by_owner(self) -> dict[bytes, set[Span]]:
        starts, names = self._definitions
        found: dict[bytes, set[Span]] = {}
        for span, owners in zip(pairwise([*starts, len(self._code)]), names, strict=True):
            for owner in owners:
                found.setdefault(owner, set()).add(span)
        return found

    def holder(self, offset: int) -> Holder:
        owners = self.owners(offset)
        return tuple(owners[: 1 + is_class_name(owners[0])] if owners else ())

    def definition(self, name: bytes) -> Span | None:
        """Of the function or class of this name, if it stands at the top level."""
        return self._defined.get(name)

    @cached_property
    def _defined(self) -> dict[bytes, Span]:
        return dict(self.statements)

    @cached_property
    def statements(self) -> list[tuple[bytes, Span]]:
        """Those of the top level."""
        return self.statements_in((0, len(self._code)), b"")

    def statements_in(self, block: Span, indent: bytes) -> list[tuple[bytes, Span]]:
        """Each reaches to the next, and has the name of the function or class that it defines."""
        first, end = block
        starts: list[int] = []
        names: list[bytes] = []
        is_decorated = False
        for head in re.finditer(b"\n" + indent + _HEAD, b"\n" + self._code[first:end]):
            start = first + head.start()
            if bisect_right(self._long_strings, start) % 2:
                continue
            if not is_decorated:
                starts.append(start)
                names.append(b"")
            names[-1], is_decorated = head[1] or b"", head[0].endswith(b"@")
        return list(zip(names, pairwise([*starts, end]), strict=True))

    def is_prose(self, offset: int) -> bool:
        """Whether a place is in a triple-quoted string, or on a line that is all comment."""
        return bool(
            bisect_right(self._long_strings, offset) % 2
            or line_before(self._code, offset).lstrip().startswith(b"#")
        )

    @cached_property
    def _long_strings(self) -> list[int]:
        return long_strings(self._code)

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


def is_class_name(name: bytes) -> bool:
    return name.lstrip(b"_")[:1].isupper()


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
