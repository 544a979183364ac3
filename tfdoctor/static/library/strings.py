"""String methods and `os.path`, as far as scope names, file types and `sys.path` need them."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from tfdoctor.static.engine import operators
from tfdoctor.static.engine.calls import Call
from tfdoctor.static.engine.containers import Seq
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.modules import Imports
from tfdoctor.static.engine.values import Choice, Const, Unknown, Value, constant, text_of
from tfdoctor.static.library.registry import ATTRIBUTES, METHODS, family, model

_PURE_METHODS = {"lower", "upper", "strip", "lstrip", "rstrip", "startswith", "endswith", "find"}


def string_method(string: str, name: str, call: Call) -> Value:
    m = call.m
    arguments = [constant(argument) for argument in call.args]
    if name == "format":
        named = {str(index): value for index, value in enumerate(call.args)} | call.keywords
        fields = enumerate(re.findall(r"\{(\w*)\}", string))
        fillers = [named.get(field or str(index)) or Unknown() for index, field in fields]
        return operators.fill(string, r"\{\w*\}", fillers)
    if name == "join":
        items, exact = call.get(0).elements(m)
        return _join(string, items) if exact else Unknown()
    if all(type(argument) is str for argument in arguments) and len(arguments) < 2:
        try:
            if name in _PURE_METHODS:
                return Const(getattr(string, name)(*arguments))
            if name == "split":
                return Seq(m, map(Const, string.split(*arguments)))
        except (TypeError, ValueError):
            pass
    return Unknown()


def _join(separator: str, items: Sequence[Value]) -> Value:
    return operators.concatenate([part for item in items for part in (Const(separator), item)][1:])


@model("os.path.join")
def _join_path(call: Call) -> Value:
    if call.incomplete or not call.args:
        return Unknown()
    *folders, last = call.args
    folders = [Unknown() if type(folder) is Choice else folder for folder in folders]
    return operators.lift(call.m, [last], lambda name: _join("/", [*folders, name]))


@family(r"os\.path\.(dirname|basename|normpath|abspath|realpath|expanduser|split)")
def _transform_path(call: Call, name: str) -> Value:
    path, function = text_of(call.get(0)), name.rpartition(".")[2]
    if path is None:
        return Unknown()
    if function == "split":
        return Seq(call.m, map(Const, os.path.split(path)), kind=tuple)
    if function in ("dirname", "basename"):
        return Const(getattr(os.path, function)(path))
    return Const(os.path.normpath(path))


class KnownPath(Unknown):
    """A `pathlib` path whose text is known."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self.ending = path

    def other_attribute(self, m: Machine, name: str) -> Value:
        if name == "parent":
            return KnownPath(os.path.dirname(self.ending))
        if name == "parents":
            from pathlib import PurePath  # slow to import, and seldom needed

            return Seq(m, (KnownPath(str(parent)) for parent in PurePath(self.ending).parents))
        return super().other_attribute(m, name)

    def do_resolve(self, call: Call) -> Value:
        return KnownPath(os.path.normpath(self.ending))

    do_absolute = do_resolve

    def do_as_posix(self, call: Call) -> Value:
        return Const(self.ending)

    def do_joinpath(self, call: Call) -> Value:
        return _make_path(call.after(self))

    def operate(self, m: Machine, operator: str, other: Value, reflected: bool) -> Value | None:
        return _make_path(m.passing(self, other)) if operator == "/" and not reflected else None


@model("pathlib.Path", "pathlib.PurePath")
def _make_path(call: Call) -> Value:
    parts = [part.ending if isinstance(part, KnownPath) else text_of(part) for part in call.args]
    known = [part for part in parts if part]
    return KnownPath(os.path.join(*known)) if known and known == parts else Unknown()


class SearchPath(Unknown):
    """`sys.path`."""

    def do_append(self, call: Call) -> None:
        _search_in(call.m, call.get(0))

    def do_insert(self, call: Call) -> None:
        _search_in(call.m, call.get(1), first=call.get(0) == Const(0))

    def do_extend(self, call: Call) -> None:
        for entry in call.get(0).elements(call.m)[0]:
            _search_in(call.m, entry)

    def operate(self, m: Machine, operator: str, other: Value, reflected: bool) -> Value:
        for entry in other.elements(m)[0]:
            _search_in(m, entry, first=reflected)
        return self


def _search_in(m: Machine, entry: Value, first: bool = False) -> None:
    written = entry.ending.lstrip("/") if isinstance(entry, Unknown) else text_of(entry)
    folder = written and m.project.locate_folder(written, m.script)
    imports = m.state(Imports)
    if folder and first:
        imports.search_first = (folder, *imports.search_first)
    elif folder:
        imports.search_path += (folder,)


ATTRIBUTES["sys.path"] = lambda m: SearchPath()
ATTRIBUTES["os.pardir"] = ATTRIBUTES["os.path.pardir"] = lambda m: Const("..")


def _ends_with(string: Unknown, call: Call) -> Value | None:
    suffix = text_of(call.get(0))
    decided = suffix is not None and len(suffix) <= len(string.ending)
    return Const(string.ending.endswith(suffix or "")) if decided else None


METHODS["endswith"] = _ends_with
