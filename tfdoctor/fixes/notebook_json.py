"""Changes the source of cells inside a notebook's JSON text, so that its formatting stays."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from tfdoctor.fixes.pages import Patch, spliced

_DECODER = json.JSONDecoder()
_GAP = re.compile(r"[\s,:]*")
# What stands for one character of a page: a line end, a surrogate pair, an escape, or itself.
_CHARACTER = re.compile(
    r"(?P<line_end>(?:\\r|\\u000d)(?:\\n|\\u000a)?|\\n|\\u000a)"
    r"|\\ud[89ab]..\\ud[c-f]..|\\u....|\\.|.",
    re.IGNORECASE | re.DOTALL,
)


class _Value(NamedTuple):
    start: int
    end: int


def changed(raw: bytes, changes: Mapping[int | None, list[Patch]]) -> bytes:
    text = raw.decode()
    placed: list[Patch] = []
    for number, (cell, field) in enumerate(_cells(text), 1):
        if number in changes:
            source = _members(text, cell)[field]
            placed += _in_json(text, source, changes[number], lacks_ends=field == "input")
    return spliced(text, placed).encode()


def _cells(text: str) -> Iterator[tuple[_Value, str]]:
    top = _members(text, _Value(text.index("{"), len(text)))
    if "cells" in top:
        yield from ((cell, "source") for cell in _items(text, top["cells"]))
    else:
        for sheet in _items(text, top["worksheets"]):
            yield from ((cell, "input") for cell in _items(text, _members(text, sheet)["cells"]))


def _items(text: str, container: _Value) -> Iterator[_Value]:
    position = container.start + 1
    while (gap := _GAP.match(text, position)) and text[gap.end()] not in "]}":
        _, position = _DECODER.raw_decode(text, gap.end())
        yield _Value(gap.end(), position)


def _members(text: str, container: _Value) -> dict[str, _Value]:
    items = list(_items(text, container))
    keys = (json.loads(text[start:end]) for start, end in items[::2])
    return dict(zip(keys, items[1::2], strict=True))


def _in_json(text: str, source: _Value, changes: list[Patch], lacks_ends: bool) -> Iterator[Patch]:
    is_list = text[source.start] == "["
    strings = list(_items(text, source)) if is_list else [source]
    lacks_ends = lacks_ends and is_list and "\n" not in json.loads(text[slice(*strings[0])])
    offsets, line_ends = [], []
    for start, end in strings:
        for character in _CHARACTER.finditer(text, start + 1, end - 1):
            offsets.append(character.start())
            if character["line_end"]:
                line_ends.append(character[0])
        if lacks_ends:
            offsets.append(end - 1)
    offsets.append(strings[-1].end - 1)
    # In a list of lines, a line end also closes one string and opens the next.
    line_break = "" if lacks_ends else line_ends[0] if line_ends else r"\n"
    if len(strings) > 1:
        line_break += text[strings[0].end - 1 : strings[1].start + 1]
    elif is_list and not line_ends:
        line_break += f'",{text[source.start + 1 : strings[0].start] or " "}"'
    only_ascii = text.isascii()
    for start, end, new in changes:
        lines = (json.dumps(line, ensure_ascii=only_ascii)[1:-1] for line in new.split("\n"))
        begin = offsets[start]
        if not new and end == len(offsets) - 1:  # leave no empty string at the end of the list
            begin = next((a.end - 1 for a, b in pairwise(strings) if b.start + 1 == begin), begin)
        yield begin, offsets[end], line_break.join(lines)
