"""One Python file: its text, its syntax, and places in it."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Sequence
from functools import cached_property
from importlib.util import decode_source

from tree_sitter import Node

from tfdoctor.findings import Location, Problem
from tfdoctor.source import lowering, syntax
from tfdoctor.source.parsing import first_error, parse

MAX_SOURCE_MB = 8
NOTEBOOK_SUFFIX = ".ipynb"
_PYTHON2_ONLY = re.compile(rb"^[ \t]*(print +[^ (=,.\n]|print *>>|except [\w.]+ *, *\w+ *:)", re.M)


class UnreadableError(Exception):
    def __init__(self, path: str, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.problem = Problem(Location(shown(path), line), message)


def shown(path: str) -> str:
    """An absolute path as reports give it: relative, if it is below the working directory."""
    return path.removeprefix(os.path.join(os.getcwd(), ""))


class SourceFile:
    is_python = True  # a notebook may be in another language
    skipped_cells: Sequence[Problem] = ()  # unlike `problems`, they leave the rest fit to check

    def __init__(self, path: str, code: bytes) -> None:
        self.path = path  # absolute
        self.code = code  # UTF-8, with "\n" line ends
        self.acts_on_import: bool | None = None

    @classmethod
    def read(cls, path: str, raw: bytes | None = None) -> SourceFile:
        """From disk, unless its bytes are given."""
        if path.lower().endswith(NOTEBOOK_SUFFIX):
            from tfdoctor.source.notebook import Notebook

            return Notebook.read(path, raw)
        return cls(path, _decode(path, read_bytes(path, MAX_SOURCE_MB) if raw is None else raw))

    @cached_property
    def root(self) -> Node:
        return parse(self.code)

    @cached_property
    def statements(self) -> list[syntax.Statement]:
        return lowering.block(self.root)

    def drop_syntax(self) -> None:
        """It takes some forty times the room of the text, and is made again on demand."""
        vars(self).pop("root", None)
        vars(self).pop("statements", None)

    @cached_property
    def problems(self) -> list[Problem]:
        error = first_error(self.root)
        return [Problem(self.locate(error), "invalid syntax")] if error else []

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

    def _position(self, offset: int) -> tuple[int, int, str]:
        start = self.code.rfind(b"\n", 0, offset) + 1
        end = self.code.find(b"\n", offset)
        text = self.code[start : end if end >= 0 else None].decode()
        column = len(self.code[start:offset].decode(errors="ignore")) + 1
        return self.code.count(b"\n", 0, start) + 1, column, text


def _decode(path: str, raw: bytes) -> bytes:
    if b"\0" in raw:
        raise UnreadableError(path, "binary data or UTF-16, not Python source")
    # Line ends come first, as a coding line counts only among the first two lines.
    raw = raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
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


def read_bytes(path: str, limit_mb: int) -> bytes:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError(path, "not a regular file")
        if status.st_size > limit_mb << 20:
            raise UnreadableError(path, f"larger than the limit of {limit_mb} MB")
        with open(path, "rb") as stream:
            return stream.read()
    except OSError as error:
        raise UnreadableError(path, (error.strerror or str(error)).lower()) from None
