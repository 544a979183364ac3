"""GFile objects, and what is read through them."""

from __future__ import annotations

import re
from typing import NamedTuple

from tfdoctor.source.lowering import text
from tfdoctor.static.engine.calls import Call, Site
from tfdoctor.static.engine.logic import FALSE, TRUE, Guard
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import Block, Const, Unknown, Value, text_of
from tfdoctor.static.library.registry import External, data, model

_TEXT_TYPES = {"str", "unicode", "basestring", "text_type", "string_types", "bytes_or_text_types"}


class GFile(Unknown):
    def __init__(self, call: Call, mode: Value) -> None:
        super().__init__()
        self.site = call.site
        self.path = call.get(0, "name", "filename")
        self.mode = text_of(mode)

    @property
    def module(self) -> str:
        """The user's own name for the `gfile` module."""
        written = re.match(r"[\w.]*gfile(?=\.)", text(self.site.node))
        return written[0] if written else "tf.io.gfile"

    def path_endings(self, m: Machine) -> list[str]:
        return [text_of(path) or getattr(path, "ending", "") for _, path in m.options(self.path)]

    def test(self, m: Machine, question: object) -> Guard:
        if question in (("hasattr", "read"), ("hasattr", "write")):
            return TRUE
        return super().test(m, question)

    def enter(self, m: Machine, body: Block) -> None:
        body(self)

    def do_read(self, call: Call) -> Value:
        call.m.emit(Read(self, call.site))
        return Contents(self)


class Read(NamedTuple):
    file: GFile
    site: Site


class Contents(Unknown):
    def __init__(self, file: GFile) -> None:
        super().__init__()
        self.file = file

    def test(self, m: Machine, question: object) -> Guard:
        if self.file.mode == "r" and isinstance(question, tuple) and question[0] == "isinstance":
            kinds = {getattr(kind, "name", "") for kind in question[1:]}
            return TRUE if kinds & _TEXT_TYPES else FALSE
        return super().test(m, question)

    def do_decode(self, call: Call) -> Value:
        call.m.emit_call("bytes.decode", call.after(self))
        return Unknown()


class ArchiveUsed(NamedTuple):
    """Event: what `numpy.load` returned is used in a way that fits only an `.npz`."""

    load: Call


class Loaded(Unknown):
    """What `numpy.load` returns."""

    def __init__(self, load: Call) -> None:
        super().__init__()
        self.load = load

    def item(self, m: Machine, key: Value) -> Value:
        if text_of(key) is not None:
            m.emit(ArchiveUsed(self.load))
        return super().item(m, key)

    def other_attribute(self, m: Machine, name: str) -> Value:
        if name in ("files", "keys", "items", "close"):
            m.emit(ArchiveUsed(self.load))
        return super().other_attribute(m, name)

    def enter(self, m: Machine, body: Block) -> None:
        m.emit(ArchiveUsed(self.load))
        body(self)


@model("tf.gfile.GFile", "tf.gfile.FastGFile", "tf.gfile.Open", "tf.gfile.FileIO")
def _open(call: Call) -> Value:
    return call.m.spread(call.get(1, "mode", default=Const("r")), lambda mode: GFile(call, mode))


@model("numpy.load")
def _load(call: Call) -> Value:
    data(call)
    return Loaded(call)


@model("codecs.getreader")
def _get_reader(call: Call) -> Value:
    return External("codecs.StreamReader")
