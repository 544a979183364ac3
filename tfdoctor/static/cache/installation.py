"""Tells one state of tfdoctor's code from another, without importing it."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder

from tfdoctor.findings.names import rule_names
from tfdoctor.version import __version__

PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
_PARSER = ("tree_sitter", "tree_sitter_python")
_NOT_FOR_CHECK = {"__pycache__", "fixes", "logs", "plugins", "report", "rules", "runtime"}


def fingerprint() -> bytes:
    """A version's number isn't enough: an editable install keeps it through every change."""
    specs = filter(None, map(PathFinder.find_spec, _PARSER))
    folders = [PACKAGE, *(each for spec in specs for each in spec.submodule_search_locations or ())]
    files = sorted(stamp for folder in folders for stamp in _stamps(folder))
    return ascii((__version__, sys.version, rule_names(), files)).encode()


def _stamps(folder: str) -> Iterator[tuple[str, int, int, int]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir():
                status = entry.stat()
                yield entry.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            elif entry.name not in _NOT_FOR_CHECK:
                yield from _stamps(entry.path)
