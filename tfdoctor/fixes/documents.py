"""A file's bytes as pages of text, and the way back that leaves every other byte alone."""

from __future__ import annotations

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterable
from functools import cached_property

from tfdoctor.fixes import notebook_json
from tfdoctor.fixes.pages import DeclinedError, Page, Patch, Splice, in_order, spliced
from tfdoctor.source import magics
from tfdoctor.source.file import SourceFile
from tfdoctor.source.notebook import Notebook
from tfdoctor.source.reading import UnreadableError

_LINE_END = re.compile(r"\r\n?|\n")


class Document:
    def __init__(self, path: str, raw: bytes) -> None:
        self.path = path
        self.raw = raw
        try:
            self._source = source = SourceFile.read(path, raw)
        except UnreadableError as error:
            raise DeclinedError(str(error)) from None
        if isinstance(source, Notebook):
            pages = [Page(path, n, text, magics.to_python(text)) for n, text, _ in source.cells]
        else:
            text = source.code.decode()
            pages = [Page(path, None, text, text)]
        self.pages = {page.cell: page for page in pages}

    def changed(self, splices: Iterable[Splice]) -> Document:
        """It is read back, and must hold the intended text and be as valid as before."""
        changes: dict[int | None, list[Patch]] = {}
        for (page, start, end), text, _ in in_order(splices):
            changes.setdefault(page.cell, []).append((start, end, text))
        try:
            if isinstance(self._source, Notebook):
                raw = notebook_json.changed(self.raw, changes)
            else:
                raw = self._changed_script(changes[None])
        except UnicodeError:
            raise DeclinedError("the file's encoding can't hold the result") from None
        result = Document(self.path, raw)
        intended = {n: spliced(page.text, changes.get(n, ())) for n, page in self.pages.items()}
        if intended != {n: page.text for n, page in result.pages.items()}:
            raise DeclinedError("the result can't be saved in the file's own format")
        for cell in changes:
            old, new = self.pages[cell], result.pages[cell]
            if new.root.has_error or (not _compiles(new) and _compiles(old)):
                raise DeclinedError("the result would not be valid Python")
        return result

    @cached_property
    def _encoding(self) -> str:
        lines = io.BytesIO(b"\n".join(self.raw.splitlines()[:2]))
        return tokenize.detect_encoding(lines.readline)[0]

    def _changed_script(self, changes: list[Patch]) -> bytes:
        saved = self.raw.decode(self._encoding)
        if saved.encode(self._encoding) != self.raw:
            raise DeclinedError(f"saving it as {self._encoding} would change other bytes")

        def in_saved(offset: int) -> int:
            row = page.row_of(offset)
            return starts[row] + offset - page.starts[row]

        def with_line_ends(offset: int, text: str) -> str:
            row = min(page.row_of(offset), len(ends) - 1)
            return text.replace("\n", ends[row][0]) if ends else text

        page = self.pages[None]
        ends = list(_LINE_END.finditer(saved))
        starts = [0, *(end.end() for end in ends)]
        placed = [(in_saved(a), in_saved(b), with_line_ends(a, text)) for a, b, text in changes]
        return spliced(saved, placed).encode(self._encoding)


def _compiles(page: Page) -> bool:
    """Python is stricter than the grammar, on indentation for one. Nothing is run."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(page.python, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
    return True
