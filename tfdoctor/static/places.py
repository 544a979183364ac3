"""Where a repair goes, and how the user spells things there."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from tfdoctor.findings import Note
from tfdoctor.findings.advice import Spelling
from tfdoctor.source import syntax
from tfdoctor.source.file import SourceFile
from tfdoctor.source.lowering import text
from tfdoctor.static.engine.calls import Site, leaves
from tfdoctor.static.engine.classes import Instance
from tfdoctor.static.engine.frames import Frame
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import Choice, Value, text_of
from tfdoctor.static.tensorflow.sessions import Session


class Spot(NamedTuple):
    site: Site
    spelling: Spelling


def set_up_spot(m: Machine, session: Session, since: int, use: Site) -> Spot:
    """The outermost place before a use, and after `since`, where the session is at hand.

    Outside the loops and helpers around the use, a set-up step runs once.
    """
    since = max(since, session.born)
    around = [(loop.began, loop.site, loop.context) for loop in m.loops]
    around += [(f.began, f.caller, f.context) for f in _frames(use) if f.caller]
    for began, site, context in sorted(around, key=lambda each: each[0]):
        graph = context.get("graph") or m.defaults.get("graph")
        name = name_of(site.frame, session)
        if began > since and graph is session.graph and name:
            return Spot(site, Spelling(tensorflow_name(site.frame.source), name))
    return Spot(use, spelling_at(m, use, session))


def spelling_at(m: Machine, site: Site, session: Value) -> Spelling:
    tf = tensorflow_name(site.frame.source)
    unnamed = f"{tf}.get_default_session()" if m.current("session") is session else "sess"
    return Spelling(tf, name_of(site.frame, session) or unnamed)


def assigned_name(site: Site) -> str | None:
    """What the result of a call is assigned to."""
    parent = site.node.parent
    target = parent.child_by_field_name("left") if parent and parent.type == "assignment" else None
    return text(target) if target and target.type in ("identifier", "attribute") else None


def beside(site: Site, other: Site) -> Site:
    """The call that leads to a site, in the innermost function that also leads to the other."""
    shared = set(_frames(other))
    while site.frame not in shared and site.frame.caller:
        site = site.frame.caller
    return site


def name_of(frame: Frame, wanted: Value) -> str | None:
    """A name, or an attribute of `self`, that holds this value."""
    return next((name for name, value in names_in(frame) if holds(value, wanted)), None)


def names_in(frame: Frame) -> Iterator[tuple[str, Value]]:
    """The names that code in a frame can use, with the attributes of `self`."""
    scope: Frame | None = frame
    hidden: set[str] = set()
    while scope is not None:
        for name, value in scope.names.items():
            if name not in hidden:
                yield name, value
                if value is scope.receiver and isinstance(value, Instance):
                    for key, field in value.fields.entries.items():
                        yield f"{name}.{text_of(key)}", field
        hidden.update(scope.names)
        scope = scope.parent


def holds(value: Value, wanted: Value) -> bool:
    return value is wanted or (type(value) is Choice and any(v is wanted for v in leaves([value])))


def tensorflow_name(source: SourceFile) -> str:
    """What reaches the 1.x API in this file."""
    plain, is_v1 = imported_tensorflow(source.statements) or ("tf", False)
    if is_v1:
        return plain
    alias = re.search(rf"^(\w+) *= *{plain}\.compat\.v1 *$".encode(), source.code, re.MULTILINE)
    if alias:
        return alias[1].decode()
    return f"{plain}.compat.v1" if f"{plain}.compat.v1.".encode() in source.code else plain


def imported_tensorflow(statements: list[syntax.Statement]) -> tuple[str, bool] | None:
    """The name under which these import TensorFlow, and whether that is `compat.v1`."""
    plain = None
    for node in syntax.walk(statements):
        if type(node) is syntax.Import:
            dotted = f"{node.module}.{node.member}" if node.member else node.module
            if dotted == "tensorflow.compat.v1":
                return node.alias or node.member or dotted, True
            if dotted in ("tensorflow", "tensorflow.compat.v2"):
                plain = node.alias or node.member or dotted, False
    return plain


def tensorflow_2_name(site: Site) -> str:
    """What reaches `tf.function` and its kin at a place."""
    return tensorflow_name(site.frame.source).removesuffix(".compat.v1")


def reached_from(m: Machine, site: Site) -> list[Note]:
    """For a place in another file, the line of the checked file that leads there."""
    if site.frame.source.path != m.script:
        for frame in _frames(site):
            if frame.caller and frame.caller.frame.source.path == m.script:
                return [Note("it is reached from this call", frame.caller.location)]
    return []


def _frames(site: Site | None) -> Iterator[Frame]:
    while site is not None:
        yield site.frame
        site = site.frame.caller
