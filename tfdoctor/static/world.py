"""Everything outside the user's code, as the interpreter sees it."""

from __future__ import annotations

from tfdoctor.source.file import SourceFile
from tfdoctor.source.outline import mentions
from tfdoctor.source.syntax import Code, fact
from tfdoctor.static.engine.calls import Call
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import Block, Unknown, Value, foreign
from tfdoctor.static.library import builtin_functions, strings
from tfdoctor.static.library.registry import BASES, METHODS, External
from tfdoctor.static.loading import load_folder
from tfdoctor.static.tensorflow.graphs import Graph
from tfdoctor.static.tensorflow.scopes import Scope

_SIGNS_OF_A_SESSION = (
    *(b"main", b"sess", b"_sess", b"session", b"Session"),
    *(b"InteractiveSession", b"Supervisor", b"MonitoredTrainingSession"),
)
_SIGNS_OF_GRAPH_CODE = (b"tensorflow", b"tf.", b"keras", b"sess", b".run(", b".eval(")


@fact
def _has_graph_code(source: SourceFile) -> bool:
    return any(sign in source.code for sign in _SIGNS_OF_GRAPH_CODE)


@fact
def _speaks_of_a_session(code: Code) -> bool:
    text = code.at.text or b""
    return any(any(mentions(text, sign)) for sign in _SIGNS_OF_A_SESSION if sign in text)


class _Roots(dict[str, External]):
    """The top-level modules of one run."""


class World:
    def __init__(self) -> None:
        load_folder("library")
        load_folder("tensorflow")

    def module(self, m: Machine, name: str) -> Value:
        root, *inner = name.split(".")
        roots = m.state(_Roots)
        if root not in roots:
            roots[root] = External(root)
        value: Value = roots[root]
        for part in inner:
            value = value.attribute(m, part)
        return value

    def knows(self, value: Unknown) -> bool:
        return isinstance(value, External) and value.is_code

    def as_base(self, value: Value) -> Value:
        return BASES.get(value.canonical, value) if isinstance(value, External) else value

    def may_use_ambient(self, source: SourceFile) -> bool:
        """Whether code in this file could reach the default session."""
        return _has_graph_code(source)

    def promises_progress(self, code: Code) -> bool:
        """Whether a function is worth following however long it handles mere data."""
        return _speaks_of_a_session(code)

    def builtin(self, m: Machine, name: str) -> Value | None:
        return self.module(m, "builtins." + name) if name in builtin_functions.NAMES else None

    def unseen_method(self, callee: Value, call: Call) -> Value | None:
        """Some methods can be told by their name, whatever they are called on."""
        if isinstance(callee, Unknown) and callee.receiver and callee.name in METHODS:
            return METHODS[callee.name](callee.receiver, call)
        return None

    def string_method(self, string: str, name: str, call: Call) -> Value:
        return strings.string_method(string, name, call)

    def enter_unseen(self, m: Machine, manager: Unknown, body: Block) -> None:
        """It may install any scope, and `as_default` any graph or session."""
        roles: dict[str, Value] = {"scope": Scope("", complete=False, may_reuse=True)}
        if manager.name == "as_default":
            roles.update(graph=Graph(), session=foreign())
        elif not m.current("session"):
            roles.update(session=foreign())
        with m.installed(**roles):
            body(manager.part())
