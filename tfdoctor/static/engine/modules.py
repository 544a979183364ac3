"""The user's modules, and the import statement."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from functools import partial
from typing import TYPE_CHECKING

from tfdoctor.source import syntax
from tfdoctor.source.file import SourceFile
from tfdoctor.source.project import NEVER_LOCAL
from tfdoctor.static.engine.calls import Site
from tfdoctor.static.engine.frames import Frame
from tfdoctor.static.engine.logic import TRUE
from tfdoctor.static.engine.values import Choice, Const, Deferred, Unknown, Value, foreign

if TYPE_CHECKING:
    from tfdoctor.static.engine.machine import Machine

# A module runs when it is first used, unless its top level seems to do something.
_ACTS_ON_IMPORT = re.compile(
    rb"\n(?![\s#@'\"]|def |class |from |import )[^\n#]*"
    rb"(?:\btf\.[\w.]+ *\(|Session|\.run *\(|DEFINE_|sys\.path|add_path)"
)
_BARE_CALL = re.compile(rb"\n(?!print|if|while)\w+ *\(")


class Imports:
    """What `sys.modules` and `sys.path` hold."""

    def __init__(self) -> None:
        self.modules: dict[str, Module] = {}
        self.search_first: tuple[str, ...] = ()  # before the script's folder
        self.search_path: tuple[str, ...] = ()

    def module(self, path: str) -> Module:
        if path not in self.modules:
            self.modules[path] = Module(path)
        return self.modules[path]


class Module(Value):
    def __init__(self, path: str) -> None:
        self.path = path
        self.frame: Frame | None = None
        self._loaded = False
        self._importers: list[tuple[str, Deferred]] = []

    def lend(self, name: str, binding: Deferred) -> None:
        """`from module import name` takes the value before anything can rebind it."""
        if not self._loaded:
            self._importers.append((name, binding))
        elif self.frame and type(self.frame.names.get(name)) in (Const, Choice):
            binding.force()

    def run(self, m: Machine, source: SourceFile, name: str) -> Frame:
        self._loaded = True
        frame = self.frame = Frame(m, source, None)
        frame.names.update(__name__=Const(name), __file__=Const(source.path))
        statements = m.statements_of(source)
        m.site = Site(frame, statements[0].at if statements else source.root)
        m.budget.note_progress()  # a module is never given up half way
        m.execute(frame, statements)
        m.budget.note_progress()
        return frame

    def load(self, m: Machine, eagerly: bool = False) -> Frame | None:
        if not self._loaded:
            source = m.project.source_of(self.path)
            if eagerly and not (source and _must_run_now(m, source)):
                return None
            self._loaded = True
            if source and (m.reads_sketches or not source.problems):
                m.project.keep_syntax(source)
                site, path = m.site, m.path
                if eagerly and path == TRUE:
                    self.run(m, source, "imported")
                else:
                    with m.back_when(TRUE):
                        self.run(m, source, "imported")
                m.site, m.path = site, path
                for name, binding in self._importers:
                    self.lend(name, binding)
        return self.frame

    def exported(self, m: Machine, name: str) -> Value | None:
        frame = self.load(m)
        return (frame.find(m, name) or frame.find_starred(m, name)) if frame else None

    def other_attribute(self, m: Machine, name: str) -> Value:
        if self.path.endswith("_pb2.py"):  # generated, and long, and its messages are mere data
            return Unknown(name)
        inner = m.project.submodule(self.path, name)
        source = m.project.source_of(self.path)
        is_unread = not inner and not self._loaded
        if source and is_unread and (stand_in := m.stand_in_for_member(self, source, name)):
            return stand_in
        # Running a package's `__init__` is needless if it never mentions the name.
        if inner is None or (source and name.encode() in source.code):
            found = self.exported(m, name)
            if found and not (inner and isinstance(found, Unknown)):
                return found
        if inner:
            return m.state(Imports).module(inner)
        return self.frame.read(m, name) if self.frame else foreign(name)

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        if frame := self.load(m):
            frame.write(m, name, value)
        else:
            m.escape([value])

    def held(self) -> Iterable[Value]:
        return self.frame.names.values() if self.frame else ()

    def disturb(self, m: Machine, names: Collection[str] | None) -> Iterable[Value]:
        if frame := self.load(m):
            frame.blur(frame.names if names is None else names)
        return ()


def _must_run_now(m: Machine, source: SourceFile) -> bool:
    if _acts_on_import(source):
        return True
    if not _may_register(source):
        return False
    m.has_put_off_decorators |= not m.applies_all_decorators
    return m.applies_all_decorators


@syntax.fact
def _may_register(source: SourceFile) -> bool:
    """Whether it has decorators, or may be there to import the modules that have them."""
    code = source.code
    gathers = source.path.endswith("__init__.py") or b"def " not in code
    return b"\n@" in code or (gathers and b"import" in code)


@syntax.fact
def _acts_on_import(source: SourceFile) -> bool:
    code = b"\n" + source.usual.text
    return bool(
        _ACTS_ON_IMPORT.search(code)
        or ((b".run" in code or b"sys.path" in code) and _BARE_CALL.search(code))
    )


def find_module(m: Machine, frame: Frame, name: str) -> list[Value]:
    """The modules along a dotted name, outermost first."""
    imports = m.state(Imports)
    chain = m.project.resolve(
        name, frame.source.path, m.script, imports.search_first, imports.search_path
    )
    if chain:
        return [imports.module(path) for path in chain]
    if name.startswith("."):
        return [foreign()]
    return [m.library.module(m, name.partition(".")[0]), m.library.module(m, name)]


def execute_import(m: Machine, frame: Frame, node: syntax.Import) -> None:
    name = node.alias or node.member or node.module.partition(".")[0]
    if node.member != "*" and not m.handling and _can_wait(m, frame, node):
        frame.write(m, name, Deferred(partial(_bound_later, m, frame, node)))
        return
    chain = find_module(m, frame, node.module)
    module, member = chain[-1], node.member
    if isinstance(module, Module):
        module.load(m, eagerly=True)
        if member and (inner := m.project.submodule(module.path, member)):
            m.state(Imports).module(inner).load(m, eagerly=True)
    if member == "*":
        _import_all(m, frame.globals, module)
        return
    value = Deferred(partial(_bound, m, node, chain))
    if member and isinstance(module, Module):
        module.lend(member, value)
    # In `try: import a / except ImportError: import b as a`, the first that can be seen wins.
    if m.handling and name in frame.names:
        first = frame.find(m, name)
        if not (isinstance(first, Unknown) and not first.plain and not m.library.knows(first)):
            return
        del frame.names[name]
    frame.write(m, name, value)


def _can_wait(m: Machine, frame: Frame, node: syntax.Import) -> bool:
    """A library runs nothing of note. In a hurry, nor does what another module imports."""
    is_indirect = m.is_hurried and frame.source.path != m.script
    return is_indirect or node.module.partition(".")[0] in NEVER_LOCAL


def _bound_later(m: Machine, frame: Frame, node: syntax.Import) -> Value:
    return _bound(m, node, find_module(m, frame, node.module))


def _bound(m: Machine, node: syntax.Import, chain: list[Value]) -> Value:
    if node.member is None:
        return chain[-1 if node.alias else 0]
    with m.back_when(TRUE):
        return chain[-1].attribute(m, node.member)


def _import_all(m: Machine, frame: Frame, module: Value) -> None:
    """Its names are looked up when they are read, but for those that replace one of ours."""
    frame.star_imports.append(module)
    if isinstance(module, Module):
        source = m.project.source_of(module.path)
        for name, old in list(frame.names.items()):
            is_ours = type(old) is not Deferred and not name.startswith("_")
            if is_ours and source and name.encode() in source.code:
                frame.write(m, name, module.exported(m, name) or old)
    elif isinstance(module, Unknown) and not module.plain:
        frame.blur(frame.names)
