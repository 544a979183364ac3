"""Cuts a log of any size down to the excerpts that are worth parsing.

Nothing here loops over lines in Python. Each block is searched for a few marker words, and the
text around one is passed on only if what follows the word, digits aside, is new.
"""

from __future__ import annotations

import codecs
import re
from collections import Counter
from typing import BinaryIO, Iterator, NamedTuple

BLOCK = 1 << 20
REACH = 48 << 10  # holds a chain of tracebacks on either side of its message
_LINE = 4 << 10  # an excerpt grows by up to this much to hold whole lines
_DIGITS = b"0123456789"
_FULL_WIDTH = 200
# What one marker may cost at one width.
_MOST_WORDINGS = 1000
_MOST_BYTES = 4 << 20


class UnreadableLog(ValueError):
    """The message completes a sentence that starts with the file's name."""


class Excerpt(NamedTuple):
    line: int
    text: str
    follows_gap: bool


class _Marker:
    """A word that announces an error, and the wordings that were seen after it.

    A flood of different wordings, such as one for each file, uses up the allowance. From then on
    only their first `short_width` bytes are compared, and after a second flood, nothing.
    """

    def __init__(self, word: bytes, short_width: int, reach: int) -> None:
        self.word = word
        self.reach = reach
        self.counts: Counter[bytes] = Counter()
        self.widths = [_FULL_WIDTH, short_width]
        self.spent_bytes = self.spent_wordings = 0

    def windows(self, buffer: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
        if not self.widths:
            return
        pattern = re.compile(re.escape(self.word) + b".{0,%d}" % self.widths[0])
        found = pattern.findall(buffer, start, end)
        if not found:
            return
        wordings = b"\n".join(found).translate(None, _DIGITS).split(b"\n")
        index = covered = 0
        for wording, count in Counter(wordings).items():  # in the order of first appearance
            if wording not in self.counts:
                index = wordings.index(wording, index)
                start = buffer.find(found[index], start)
                if self.spent_wordings >= _MOST_WORDINGS or self.spent_bytes >= _MOST_BYTES:
                    self.widths.pop(0)
                    self.spent_bytes = self.spent_wordings = 0
                    yield from self.windows(buffer, start, end)
                    return
                self.spent_wordings += 1
                self.spent_bytes += start + self.reach - max(covered, start - self.reach)
                covered = start + self.reach
                yield start - self.reach, covered
            self.counts[wording] += count


class Scanner:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._markers = [
            _Marker(b"Error", 24, REACH),
            _Marker(b"Exception", 24, REACH),
            _Marker(b"Detected at node", 16, REACH),  # its exception's own line says nothing
            _Marker(b"op_kernel.cc:", 64, _LINE),
            _Marker(b"status: ", 32, _LINE),
            _Marker(b"tf.function retracing", 0, _LINE),
        ]

    @property
    def is_complete(self) -> bool:
        """Whether every different error was looked at."""
        return all(marker.widths[:1] == [_FULL_WIDTH] for marker in self._markers)

    def repeats(self, words: str) -> int:
        """How many lines, at least, hold these words after a marker, digits aside."""
        wanted = words.encode(errors="replace").translate(None, _DIGITS)[:80]
        return max(
            sum(count for wording, count in marker.counts.items() if wanted in wording)
            for marker in self._markers
        )

    def excerpts(self) -> Iterator[Excerpt]:
        """In order and without overlap. The start and the end of the log are always among them."""
        blocks = _blocks(self._stream)
        buffer = next(blocks, b"")
        windows = [(0, REACH)]
        line = 1  # the line at `counted`
        scanned = counted = given = 0
        while True:
            block = next(blocks, b"")
            buffer += block
            end = _line_end(buffer, max(scanned, len(buffer) - 2 * REACH)) if block else len(buffer)
            for marker in self._markers:
                windows += marker.windows(buffer, scanned, end)
            if not block:
                windows.append((end - REACH, end))
            for first, last in _merged(windows):
                first = max(_line_start(buffer, max(first, 0)), given, counted)
                last = _line_end(buffer, last)
                if first < last:
                    line += buffer.count(b"\n", counted, first)
                    yield Excerpt(line, buffer[first:last].decode(errors="replace"), first > given)
                    counted, given = first, last
            if not block:
                return
            dropped = max(0, end - REACH - _LINE)
            line += buffer.count(b"\n", counted, dropped)
            buffer, windows = buffer[dropped:], []
            scanned, counted, given = end - dropped, max(0, counted - dropped), given - dropped


def _blocks(stream: BinaryIO) -> Iterator[bytes]:
    """A bare CR ends a line where no LF does. Among LFs it only redraws a progress bar."""
    block = stream.read(BLOCK)
    _refuse_other_formats(block)
    cr_ends_lines = b"\r" in block and b"\n" not in block.rstrip()
    while block:
        yield block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if cr_ends_lines else block
        block = stream.read(BLOCK)


def _refuse_other_formats(head: bytes) -> None:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0\r\0\n\0" in head:
        raise UnreadableLog(
            "is UTF-16, as PowerShell's `>` writes it; convert it to UTF-8 with"
            " `Get-Content LOG | Set-Content -Encoding utf8 NEW` or `iconv -f utf-16 -t utf-8`"
        )
    if head.startswith((b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"PK\x03\x04")):
        raise UnreadableLog("is compressed; unpack it, as in `zcat LOG | tfdoctor explain -`")


def _merged(windows: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for first, last in sorted(windows):
        if merged and first <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
        else:
            merged.append((first, last))
    return merged


def _line_start(buffer: bytes, position: int) -> int:
    return buffer.rfind(b"\n", max(0, position - _LINE), position) + 1 or position


def _line_end(buffer: bytes, position: int) -> int:
    return buffer.find(b"\n", position, position + _LINE) + 1 or min(position, len(buffer))
