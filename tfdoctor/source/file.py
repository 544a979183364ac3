"""One Python file: its text, its syntax, and places in it."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from importlib.util import decode_source
from itertools import accumulate
from typing import Any

from tree_sitter import Node

from tfdoctor.findings import Location, Problem
from tfdoctor.source import lowering, syntax
from tfdoctor.source.outline import Outline
from tfdoctor.source.parsing import first_error, parse
from tfdoctor.source.reading import (
    NOTEBOOK_SUFFIX,
    UnreadableError,
    shown,
)
from tfdoctor.source.sketch import sketch
from tfdoctor.source.usual import UsualText

# Each can cost the parser a kilobyte, and it doesn't survive running out of memory.
MAX_MARKS = 1_200_000
_MARKS = b"\n\\()[]{},;:.=+-*/%&|^~<>@'\"#"
_PYTHON2_ONLY = re.compile(rb"^[ \t]*(print +[^ (=,.\n]|print *>>|except [\w.]+ *, *\w+ *:)", re.M)


class InvalidSyntaxError(Exception):
    """The file's `problems` say where."""


class SourceFile:
    is_python = True  # a notebook may be in another language
    skipped_cells: Sequence[Problem] = ()  # unlike `problems`, they leave the rest fit to check

    def __init__(self, path: str, code: bytes) -> None:
        self.path = path  # absolute
        self.code = code  # UTF-8, with "\n" line ends
        self.facts: dict[object, Any] = {}  # see `syntax.fact`
        self._lines: dict[int, str] = {}

    @classmethod
    def read(cls, path: str, raw: bytes) -> SourceFile:
        if path.lower().endswith(NOTEBOOK_SUFFIX):
            from tfdoctor.source.notebook import Notebook

            return Notebook.read(path, raw)
        code = _decode(path, raw)
        refuse_if_dense(path, code)
        return cls(path, code)

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.code)

    @cached_property
    def usual(self) -> UsualText:
        return UsualText(self.code, self.outline.imports)

    @cached_property
    def root(self) -> Node:
        return parse(self.code)

    @cached_property
    def statements(self) -> list[syntax.Statement]:
        return lowering.block(self.root)

    @cached_property
    def sketch(self) -> list[syntax.Statement]:
        return sketch(self.code, self.outline)

    def drop_syntax(self) -> None:
        """It takes some forty times the room of the text, and is made again on demand."""
        for name in ("root", "statements", "sketch"):
            vars(self).pop(name, None)

    @cached_property
    def problems(self) -> list[Problem]:
        error = first_error(self.root)
        return [Problem(self.locate(error), "invalid syntax")] if error else []

    def require_valid_syntax(self) -> None:
        if self.problems:
            raise InvalidSyntaxError

    @cached_property
    def is_python2(self) -> bool:
        """Whether only Python 2 can run it."""
        for match in _PYTHON2_ONLY.finditer(self.code):
            node = self.root.descendant_for_byte_range(match.start(1), match.start(1) + 1)
            if node and node.type in ("print", "except"):
                return True
        return False

    def locate(self, node: Node) -> Location:
        line, column, text = self._position(node.start_byte)
        end_line, end_column, _ = self._position(node.end_byte)
        return Location(shown(self.path), line, column, end_line, end_column, source_line=text)

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def _position(self, offset: int) -> tuple[int, int, str]:
        line = self.line_at(offset)
        start, end = self._line_starts[line - 1 : line + 1]
        if line not in self._lines:  # all the places on a long line share one copy of it
            self._lines[line] = self.code[start : end - 1].decode()
        text = self._lines[line]
        before = offset - start
        if not text.isascii():
            before = len(self.code[start:offset].decode(errors="ignore"))
        return line, before + 1, text

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(map(len, (self.code + b"\n").splitlines(keepends=True)))]


def refuse_if_dense(path: str, code: bytes) -> None:
    if len(code) > MAX_MARKS and len(code) - len(code.translate(None, _MARKS)) > MAX_MARKS:
        reason = f"it has more than the limit of {MAX_MARKS:,} punctuation marks and line ends"
        raise UnreadableError(path, reason)


def _decode(path: str, raw: bytes) -> bytes:
    if b"\0" in raw:
        raise UnreadableError(path, "binary data or UTF-16, not Python source")
    # Line ends come first, as a coding line counts only among the first two lines.
    raw = re.sub(rb"\r\n?", b"\n", raw) if b"\r" in raw else raw
    try:
        return decode_source(raw).encode()
    except (SyntaxError, ValueError, LookupError) as error:
        # A bad byte in those two lines comes wrapped in a SyntaxError.
        cause = error.__context__ if isinstance(error, SyntaxError) else error
        if not isinstance(cause, UnicodeDecodeError):
            raise UnreadableError(path, f"its coding line is wrong ({error})") from None
        line = raw.count(b"\n", 0, raw.find(cause.object[: cause.end]) + cause.start) + 1
        reason = (
            f"byte {cause.object[cause.start]:#x} is not valid {cause.encoding}: save the file as"
            " UTF-8, or name its encoding in the first line, as in `# coding: latin-1`"
        )
        raise UnreadableError(path, reason, line) from None
