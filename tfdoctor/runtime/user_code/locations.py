"""Turns a stack into the place that a finding shows."""

from __future__ import annotations

import ast
import os
from typing import Collection

from tfdoctor.findings import Location
from tfdoctor.runtime.graphs.graph import Op
from tfdoctor.runtime.user_code import cells
from tfdoctor.runtime.user_code.stack import START_FOLDER, Stack, full_path, of_op
from tfdoctor.runtime.user_code.syntax import (
    call_at,
    lines_of,
)

RUNS = ("run", "eval", "partial_run", "restore")
STARTS = ("start_queue_runners", "create_threads", "QueueRunners", "start")
SPAWNS = ("start", "submit")
OPENS = ("GFile", "FastGFile", "Open", "FileIO")


def locate(stack: Stack, callees: Collection[str] = ()) -> Location | None:
    """The innermost line, narrowed to the call of one of `callees`, or to its only call."""
    if not stack:
        return None
    site = stack[0]
    call = call_at(site, callees)
    line = call.lineno if call else site.line
    path, text = _shown(site.path), _line(site.path, line)
    cell = cells.at(site.path)
    if cell is not None:
        path, line, compiled = cell.name, line + cell.skipped, text
        text = _line(path, line)
        if text != compiled:  # a magic, which IPython rewrote
            call = None
    if call is None:
        return Location(path, line, source_line=text)
    start = len(text.encode()[: call.col_offset].decode(errors="ignore"))  # ast counts bytes
    end = _end_of(call, text, start)
    return Location(path, line, start + 1, line, end + 1, source_line=text)


def locate_op(op: Op | None, callees: Collection[str] = ()) -> Location | None:
    """Where an op was built."""
    return None if op is None else locate(of_op(op), callees)


def _line(path: str, number: int) -> str:
    return "".join(lines_of(path)[number - 1 : number]).rstrip("\r\n")


def _shown(path: str) -> str:
    if path.startswith("<"):
        return path
    full = full_path(path)
    inside = os.path.join(START_FOLDER, "")
    return full[len(inside) :] if full.startswith(inside) else full


def _end_of(call: ast.Call, text: str, start: int) -> int:
    """Where a call ends on its first line. Found by parsing, as Python 3.7 records no ends."""
    wanted = ast.dump(call)
    for end in range(start + 1, len(text) + 1):
        if text[end - 1] == ")":
            try:
                if ast.dump(ast.parse(text[start:end], mode="eval").body) == wanted:
                    return end
            except SyntaxError:
                continue
    return len(text.rstrip())
