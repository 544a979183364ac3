"""Cleans the excerpts of a log, and deals their lines to the runs and processes that wrote them."""

from __future__ import annotations

import html
import re
from typing import Iterable

from tfdoctor.logs.events import Run
from tfdoctor.logs.process import ProcessReader
from tfdoctor.logs.scanning import Excerpt

_NOISE = re.compile(r"(?:\x1b|\\u001b|\^\[|#033|\ufffd)\[[\d;?]*[A-Za-z]|[\0\ufeff]")
_PROCESS = re.compile(
    r"\[(?:rank ?\d+|\d+,\d+|\d+|default\d+)\]|pid=\d+|^ ?\d{1,3}: |^[\w.-]{1,40}[_-]\d+ +\|"
    r"|(?:worker|ps|chief|master|replica|task)[-_ :]?\d+[]:]"
)
_STARTS_PROGRAM = re.compile(
    r"cpu_feature_guard|opened (?:CUDA|dynamic) library libcu(?:blas|dart)|absl::InitializeLog"
    r"|Using TensorFlow backend|[$>] ?python[\d.]* +\S"
)


def parse(excerpts: Iterable[Excerpt]) -> list[Run]:
    runs = [Run()]
    processes: dict[str, ProcessReader] = {}
    for excerpt in excerpts:
        if excerpt.follows_gap:
            processes.clear()
        text = _NOISE.sub("", excerpt.text).replace("\xa0", " ")
        if "File &quot;" in text or "&lt;function " in text:  # copied from a web page's source
            text = html.unescape(text)
        for number, whole in enumerate(text.split("\n"), excerpt.line):
            if '\\n  File \\"' in whole:  # a traceback in a JSON record
                whole = whole.replace('\\"', '"').replace("\\n", "\r").replace("\\t", "\t")
            for line in whole.rstrip("\r").split("\r"):  # progress bars end with a bare CR
                if runs[-1].has_died and _STARTS_PROGRAM.search(line):
                    runs.append(Run())
                    processes.clear()
                tag = _PROCESS.search(line, 0, 80)
                name = tag.group() if tag and _is_prefix(line[: tag.start()]) else ""
                if name not in processes:
                    processes[name] = ProcessReader(runs[-1])
                processes[name].take(line, number)
    for process in processes.values():
        process.finish()
    return runs


def _is_prefix(text: str) -> bool:
    """Whether a process's tag may follow this text: `shape [3]` and `rows[0]` are no tags."""
    return not re.search(r"[a-z]{3}|[a-z_)] ?$", text)
