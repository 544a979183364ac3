"""A Jupyter notebook, as one program made of its code cells in order."""

from __future__ import annotations

import json
import keyword
import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

from tree_sitter import Node

from tfdoctor.findings import Location, Problem
from tfdoctor.source import magics
from tfdoctor.source.file import SourceFile, refuse_if_dense
from tfdoctor.source.parsing import first_error, parse
from tfdoctor.source.reading import (
    MAX_SOURCE_MB,
    UnreadableError,
    shown,
)

_PYTHON = re.compile("python|pyspark", re.IGNORECASE)
_SETS_UP = re.compile(
    r"sess|initiali[sz]|restore|runner|coord|_stop|_graph|\.(?:run|eval)\b", re.IGNORECASE
)
_SESSION_NAME = re.compile(r"\b(\w+) *= *[\w.]*Session\(|Session\(.{0,200}\) +as +(\w+)")
_BINDING = re.compile(r"^(?:(?:def|class) +(\w+)|(\w[\w, ]*)=(?!=))", re.MULTILINE)


class Cell(NamedTuple):
    number: int  # among all cells, from 1
    text: str  # as the user wrote it, with "\n" line ends
    start: int  # the offset of its Python in the notebook's `code`


class Notebook(SourceFile):
    """In `code`, what comes from a cell keeps its column, and its line counted from `start`."""

    def __init__(self, path: str, texts: dict[int, str]) -> None:
        super().__init__(path, b"")
        self.cells: list[Cell] = []
        self.skipped_cells: list[Problem] = []
        self._cell_lines: dict[int, list[str]] = {}
        self._session_names = {
            assigned or entered
            for text in texts.values()
            for assigned, entered in _SESSION_NAME.findall(text)
        }
        code = bytearray()
        for number, text in texts.items():
            self.cells.append(Cell(number, text, len(code)))
            code += self._python_of(self.cells[-1]) + b"\n\n"
        self.code = bytes(code)

    @classmethod
    def read(cls, path: str, raw: bytes) -> Notebook:
        document = _load(path, raw)
        try:
            is_python = _has_python_kernel(document)
            texts = dict(_code_cells(document)) if is_python else {}
        except (AttributeError, KeyError, TypeError):
            raise UnreadableError(path, "JSON, but not a notebook of format 3 or 4") from None
        if sum(map(len, texts.values())) > MAX_SOURCE_MB << 20:
            raise UnreadableError(path, f"its code is larger than the limit of {MAX_SOURCE_MB} MB")
        refuse_if_dense(path, "".join(texts.values()).encode(errors="replace"))
        notebook = cls(path, texts)
        notebook.is_python = is_python
        return notebook

    def cell_at(self, offset: int) -> Cell:
        return self.cells[bisect_right(self.cells, offset, key=lambda cell: cell.start) - 1]

    def locate(self, node: Node) -> Location:
        if not self.cells:
            return Location(shown(self.path))
        cell = self.cell_at(node.start_byte)
        return self._in_cell(cell, super().locate(node), self.line_at(cell.start) - 1)

    def _in_cell(self, cell: Cell, place: Location, lines_before: int) -> Location:
        if cell.number not in self._cell_lines:
            self._cell_lines[cell.number] = cell.text.split("\n")
        lines = self._cell_lines[cell.number]
        line, end_line = (
            min((each or 1) - lines_before, len(lines)) for each in (place.line, place.end_line)
        )
        return place._replace(
            cell=cell.number, line=line, end_line=end_line, source_line=lines[line - 1]
        )

    def _python_of(self, cell: Cell) -> bytes:
        code = magics.to_python(cell.text).encode(errors="replace")
        error = first_error(parse(code))
        if error is None:
            return code
        place = self._in_cell(cell, SourceFile(self.path, code).locate(error), 0)
        self.skipped_cells.append(Problem(place, "invalid syntax, so this cell is skipped"))
        return self._stand_in(cell.text).encode()

    def _stand_in(self, text: str) -> str:
        """What a broken cell may do once it is mended, so that its absence raises no alarm."""
        bound = re.findall(r"\w+", " ".join(map("".join, _BINDING.findall(text))))
        names = [name for name in bound if name.isidentifier() and not keyword.iskeyword(name)]
        statements = [f"{name} = {magics.UNKNOWN_VALUE}" for name in dict.fromkeys(names)]
        if _SETS_UP.search(text) or not self._session_names.isdisjoint(re.findall(r"\w+", text)):
            statements.insert(0, magics.ANYTHING_MAY_HAPPEN)
        return "; ".join(statements)


def _load(path: str, raw: bytes) -> Any:
    try:
        return json.loads(raw)
    except RecursionError:
        reason = "not a notebook: its JSON is nested past the limit of Python's stack"
        raise UnreadableError(path, reason) from None
    except ValueError as error:
        reason = f"not a notebook: its JSON is cut off or damaged ({error})"
        raise UnreadableError(path, reason) from None


def _has_python_kernel(document: Any) -> bool:
    metadata = document.get("metadata") or {}
    language = (
        (metadata.get("kernelspec") or {}).get("language")
        or (metadata.get("language_info") or {}).get("name")
        or metadata.get("language")
    )
    return not language or bool(_PYTHON.search(language))


def _code_cells(document: Any) -> Iterator[tuple[int, str]]:
    if "cells" in document:
        cells, field = document["cells"], "source"
    else:
        cells = [cell for sheet in document["worksheets"] for cell in sheet["cells"]]
        field = "input"
    for number, cell in enumerate(cells, 1):
        if cell["cell_type"] == "code" and _PYTHON.search(cell.get("language") or "python"):
            source = cell.get(field) or ""
            # Early notebooks of format 3 keep their lines without line ends.
            lacks_ends = field == "input" and isinstance(source, list) and "\n" not in source[0]
            text = ("\n" if lacks_ends else "").join(source)
            yield number, re.sub(r"\r\n?", "\n", text)
