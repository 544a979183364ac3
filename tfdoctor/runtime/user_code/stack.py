"""Finds the user's own frames. It keeps no frame and reads no local, so it keeps nothing alive."""

from __future__ import annotations

import functools
import os
import sys
import sysconfig
from types import FrameType
from typing import Any, Iterable, Iterator, NamedTuple, Tuple

import tfdoctor

START_FOLDER = os.getcwd()  # relative file names stay relative to it after a chdir
_PACKAGE = os.path.dirname(os.path.abspath(tfdoctor.__file__)) + os.sep
_LAUNCHER = os.path.join(_PACKAGE, "runtime", "entries", "program.py")
_PYTHON = (os.path.dirname(os.__file__) + os.sep, sysconfig.get_path("scripts") + os.sep)
_INSTALLED = {"site-packages", "dist-packages"}
_FRAMEWORKS = {"tensorflow", "tensorflow_core", "tensorflow_estimator", "keras", "numpy", "absl"}
_FRAMEWORKS |= {"IPython", "ipykernel", "_pytest", "pluggy"}
# Python's, NumPy's, and the one line of a `%time` or `%timeit`.
_GENERATED = ("<frozen ", "<__array_function__", "<timed eval>", "<timed exec>", "<magic-timeit>")
_PARSERS = {("ast", "parse"), ("IPython.core.compilerop", "ast_parse")}

_USER, _LIBRARY, _FRAMEWORK = range(3)


class Site(NamedTuple):
    path: str
    line: int


Stack = Tuple[Site, ...]  # the user's frames, innermost first


def full_path(path: str) -> str:
    return os.path.normpath(os.path.join(START_FOLDER, path))


def current() -> Stack:
    return of_frame(sys._getframe(1))


def of_frame(frame: FrameType) -> Stack:
    return of_places((outer.f_code.co_filename, outer.f_lineno) for outer in frames(frame))


def of_entries(entries: Iterable[tuple[FrameType, int]]) -> Stack:
    """Of frames and their lines, innermost first."""
    return of_places((frame.f_code.co_filename, line) for frame, line in entries)


def of_op(op: Any) -> Stack:
    """Where an op was built. Empty for an imported op on TensorFlow 2."""
    return of_places((frame[0], frame[1]) for frame in reversed(list(op.traceback or ())))


def frames(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def is_ours(path: str) -> bool:
    return path.startswith(_PACKAGE)


def is_unfit_to_examine() -> bool:
    """The collector can close a session at any point, even where diagnoses must not run."""
    return any(map(_must_finish_first, frames(sys._getframe())))


def _must_finish_first(frame: FrameType) -> bool:
    module, function = frame.f_globals.get("__name__") or "", frame.f_code.co_name
    if (module, function) in _PARSERS:  # on Python 3.11, a parse within a parse breaks the outer
        return True
    is_importing = getattr(frame.f_globals.get("__spec__"), "_initializing", False)
    return function == "<module>" and module.startswith("tfdoctor.") and is_importing


def is_users(path: str) -> bool:
    """Whether the file is the user's own, and not installed."""
    return _owner(path) == _USER


def of_places(places: Iterable[tuple[str, int]]) -> Stack:
    """Of files and their lines, innermost first."""
    found: dict[int, list[Site]] = {_USER: [], _LIBRARY: []}
    for path, line in places:
        if path == _LAUNCHER:
            break
        owner = _owner(path)
        if owner != _FRAMEWORK and line:
            found[owner].append(Site(path, line))
    # A program that is itself installed has only library frames.
    return tuple(found[_USER] or found[_LIBRARY])


@functools.lru_cache(maxsize=4096)
def _owner(path: str) -> int:
    if is_ours(path) or path.startswith(_GENERATED):
        return _FRAMEWORK
    parts = path.split(os.sep)
    for folder, package in zip(parts, parts[1:]):
        if folder in _INSTALLED:
            return _FRAMEWORK if package in _FRAMEWORKS else _LIBRARY
    return _FRAMEWORK if path.startswith(_PYTHON) else _USER
