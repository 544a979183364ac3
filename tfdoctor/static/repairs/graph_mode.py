"""Turns eager execution off: once in a program, and before anything is built."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from tfdoctor.findings.repairs import Edit, Insert, Move, Repair, Replace
from tfdoctor.source.file import SourceFile
from tfdoctor.source.lowering import text
from tfdoctor.source.nodes import IMPORTS, ancestors
from tfdoctor.source.syntax import fact
from tfdoctor.static.api.references import Binding, References
from tfdoctor.static.engine.calls import Site
from tfdoctor.static.repairs import usage
from tfdoctor.static.subject import Subject
from tfdoctor.versions.names import V1, is_eager_code, split_root

_MAIN_GUARD = re.compile(r"if\W+__name__\s*==")
_MAKES_A_SESSION = re.compile(r"(Interactive)?Session|train\.(Supervisor|\w*Monitored\w+)")
_BUILDS_NOTHING = re.compile(
    r"(compat\.v1\.)?((app|flags|logging|gfile|io\.gfile|config|autograph|test)\.|get_logger"
    r"|\w+Proto|\w+Options|[\w.]*_initializer|\w+Feature)"
)
_BECOMES_AN_IMPORT = re.compile(r"\w+ *= *\w+\.contrib\.slim")
_KERAS_RUNS = re.compile(rb"(?m)^[^#\n]*\.(fit|predict|evaluate|\w+_on_batch|fit_generator)\(")
# Mostly a loop over a dataset.
_OTHER_EAGER_CODE = re.compile(
    rb"enable_v2_behavior|as_numpy_iterator|\bin tf\.(compat\.v1\.)?data\."
    rb"|(?s:\b(\w+) = \(?\s*tf\.(compat\.v1\.)?data\..*(\bin |iter\(|enumerate\()\2\b)"
)


class Spot(NamedTuple):
    """After this import, in this file."""

    subject: Subject
    root: Binding
    statement: Node
    needs_import: bool = False  # the file imports only some names of TensorFlow

    @property
    def v1(self) -> str:
        return self.root.alias if self.root.meaning == V1 else f"{self.root.alias}.compat.v1"

    def call(self, v1: str = "") -> Insert:
        is_nested = self.statement.parent != self.subject.source.root
        code = f"{v1 or self.v1}.disable_v2_behavior()"
        place = self.subject.source.locate(self.statement)
        lines = [f"import {V1} as {self.root.alias}"] * self.needs_import + [""] * (not is_nested)
        return Insert(place, "\n".join([*lines, code]), after=True)


def relies_on_eager(subject: Subject) -> bool:
    return any(map(_relies_on_eager, subject.program()))


@fact
def _relies_on_eager(source: SourceFile) -> bool:
    return _is_eager(source.code)


def _is_eager(code: bytes) -> bool:
    """Keras 3 runs its models only eagerly."""
    runs_keras = b"keras" in code and _KERAS_RUNS.search(code)
    return bool(is_eager_code(code.decode()) or runs_keras or _OTHER_EAGER_CODE.search(code))


def is_script(source: SourceFile) -> bool:
    return b"__main__" in source.code or not source.path.endswith(".py")


def makes_a_session(subject: Subject) -> bool:
    return uses(subject, _MAKES_A_SESSION.fullmatch)


def uses(subject: Subject, is_wanted: Callable[[str], object]) -> bool:
    """Whether the code, and not just a comment, has such a name below TensorFlow."""

    def is_below(name: str) -> object:
        return is_wanted(split_root(name)[1])

    return any(map(is_below, subject.spelled.names())) and bool(
        References(subject.source, subject.spelled).to(is_below)
    )


def builds_on_import(subject: Subject) -> bool:
    source = subject.source
    if not subject.spelled.aliases or source.problems:
        return False
    own = set(re.findall(r"(?m)^(?:def|class) (\w+)", source.code.decode()))
    for call in _calls_on_import(source.root):
        first, _, rest = usage.callee(call).partition(".")
        for meaning in subject.spelled.aliases.get(first, ()):
            if not _BUILDS_NOTHING.match(split_root(f"{meaning}.{rest}")[1]):
                return True
        if first in own:
            return True
    return False


def _calls_on_import(root: Node) -> Iterator[Node]:
    pending = [each for each in root.named_children if not _MAIN_GUARD.match(text(each))]
    while pending:
        node = pending.pop()
        if node.type == "call":
            yield node
        if node.type not in ("function_definition", "lambda", "decorator"):
            pending += node.named_children


def loaded(subject: Subject) -> list[Subject]:
    """The files that run when this one is imported, in the order in which they finish."""
    return list(_load(subject, {subject.source}))


def _load(subject: Subject, seen: set[SourceFile]) -> Iterator[Subject]:
    for statement in subject.source.root.named_children:
        yield from _loaded_by(subject, statement, seen)
    yield subject


def _loaded_by(subject: Subject, statement: Node, seen: set[SourceFile]) -> Iterator[Subject]:
    if statement.type not in IMPORTS:
        return
    words = set(re.findall(r"\w+", text(statement)))
    for source in sorted(subject.imports.imported_by(subject.source), key=lambda each: each.path):
        name = os.path.basename(source.path.removesuffix(f"{os.sep}__init__.py"))
        if name.removesuffix(".py") in words and source not in seen:
            seen.add(source)
            yield from _load(subject.about(source), seen)


def spot_in(subject: Subject) -> Spot | None:
    """The end of the imports that follow TensorFlow's, or the last before one that builds."""
    source = subject.source
    references = References(source, subject.spelled)
    root = references.root_import()
    needs_import = root is None
    if root is None:
        imported = [each for each in references.to(bool) if each.is_import]
        if not imported or not usage.unused_name(source, "tf"):
            return None
        root = Binding("tf", V1, imported[0].binding.node)
    last, cell = root.node, source.locate(root.node).cell
    following = last.next_named_sibling
    while following and (
        following.type in (*IMPORTS, "comment") or _BECOMES_AN_IMPORT.fullmatch(text(following))
    ):
        place = source.locate(following)
        if place.cell != cell or _import_builds(subject, following):
            break
        if following.type != "comment" and not place.source_line.lstrip().startswith("%"):
            last = following  # and not a magic that imports, such as `%pylab`
        following = following.next_named_sibling
    return Spot(subject, root, last, needs_import)


def _import_builds(subject: Subject, statement: Node) -> bool:
    return any(map(builds_on_import, _loaded_by(subject, statement, {subject.source})))


def spot_for_program(subject: Subject) -> Spot | None:
    """In the script itself, unless that is too late or has no TensorFlow to call."""
    own = spot_in(subject)
    others = loaded(subject)[:-1]
    if own:
        before = subject.source.root.named_children
        early = [each for each in before if each.end_byte <= own.root.node.start_byte]
        if not any(_import_builds(subject, each) for each in early):
            return own
    wishes = (*filter(builds_on_import, others), *filter(makes_a_session, others), *others)
    return next(filter(None, map(spot_in, wishes)), None)


def turn_off(spot: Spot, late_call: Site | None) -> Repair | None:
    """A call that comes too late is moved."""
    edit: Edit = spot.call()
    if late_call:
        source = spot.subject.source
        is_here = late_call.frame.source is source and text(late_call.node).startswith(
            f"{spot.root.alias}."
        )
        if spot.needs_import or not is_here or not _is_unconditional(late_call.node):
            return None
        edit = Move(late_call.location, source.locate(spot.statement), after=True)
    return Repair((edit,), is_safe=True)


def instead_of_enabling(subject: Subject, enabled: Site) -> Repair | None:
    """Only where nothing but that call speaks for eager execution."""
    source, call = enabled.frame.source, enabled.node
    function = call.children[0]
    if function.type != "attribute" or usage.arguments(call) or not _is_unconditional(call):
        return None
    for each in subject.program():
        code = each.code.replace(b"enable_eager_execution", b"", int(each is source))
        if _is_eager(code) or b"tfe." in code:
            return None
    edit = Replace(source.locate(function.children[-1]), "disable_v2_behavior")
    return Repair((edit,), is_safe=False)


def _is_unconditional(call: Node) -> bool:
    plain = ("expression_statement", "block", "function_definition", "module")
    return all(each.type in plain or _MAIN_GUARD.match(text(each)) for each in ancestors(call))
