"""Gives `zipfile` a file that it can work with.

Remote paths, and archives that are used after their `with` block, must go on working. So `open`
takes the place of a GFile only where neither can occur. Elsewhere the GFile stays.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from tree_sitter import Node

from tfdoctor.findings.advice.files import Remedy
from tfdoctor.findings.repairs import Edit, Import, Insert, Repair, Replace
from tfdoctor.source.file import SourceFile
from tfdoctor.source.lowering import text
from tfdoctor.source.nodes import DEFINITIONS, ancestors, is_within, parts
from tfdoctor.static.engine.calls import Site
from tfdoctor.static.repairs import usage
from tfdoctor.static.repairs.gfile_modes import mode_edit
from tfdoctor.static.tensorflow.gfiles import GFile


class _Helper(NamedTuple):
    name: str
    modules: tuple[str, ...]
    code: str


# Reading in pieces never asks for the size, which is what overflows on Windows.
_LOCAL_COPY = _Helper(
    "_local_copy",
    ("shutil", "tempfile"),
    '''\
def _local_copy(stream):
    """Copy a GFile into a temporary file, as a zip archive needs a real one."""
    local = tempfile.TemporaryFile()
    stream.seek(0)
    shutil.copyfileobj(stream, local)
    local.seek(0)
    return local
''',
)
_WRITE_ONLY = _Helper(
    "_WriteOnly",
    ("io",),
    '''\
class _WriteOnly(io.RawIOBase):
    """Hides a GFile's `seek`, so that a zip archive is written in one pass."""

    def __init__(self, stream):
        self._stream = stream

    def write(self, data):
        self._stream.write(bytes(data))
        return len(data)

    def flush(self):
        self._stream.flush()
''',
)
_OPENER = re.compile(r"([\w.]+\.)?(GFile|FastGFile|Open|FileIO)")
_CONSUMER = re.compile(r"([\w.]+\.)?((Py)?ZipFile|is_zipfile|load|savez\w*|(load|save)_npz)")
_IS_DONE_AT_ONCE = re.compile(r"([\w.]+\.)?(is_zipfile|savez\w*|(load|save)_npz)")
_GIVES_A_LOCAL_PATH = re.compile(
    r"(tempfile\.)?(mkdtemp|mktemp|gettempdir)|(os\.)?getcwd|(os\.)?path\.(abspath|realpath)"
)
_RUNS_LATER = ("lambda", "generator_expression", "function_definition")


class Plan(NamedTuple):
    remedy: Remedy
    repair: Repair


def plan(use: Site, file: GFile, *, writes: bool, is_only_gfile: bool) -> Plan | None:
    """`is_only_gfile` says that the call was seen to get nothing but GFiles."""
    source, call = use.frame.source, use.node
    handle = usage.argument(call, 0, "file", "filename") if call.type == "call" else None
    if handle is None or file.mode is None:
        return None
    edits: list[Edit] = []
    if file.mode == "r":
        if not (binary := mode_edit(file.site.frame.source, file.site.node)):
            return None
        edits.append(binary)
    if swap := _built_in_open(file, call):
        return Plan(Remedy.OPEN, Repair((*edits, swap), is_safe=writes))
    is_file = _is_file(source, handle) or (handle.type == "call" and is_only_gfile)
    mode = usage.argument(call, 1, "mode") if "ZipFile" in usage.callee(call) else None
    if "*" in usage.keywords(call) and "ZipFile" in usage.callee(call) and not mode:
        return None
    if mode and usage.literal(mode) not in (("w", "x") if writes else ("r",)):
        return None
    if not writes:
        wrapped = _wrap(source, handle, _LOCAL_COPY, "" if is_file else "read")
        is_readable = file.mode in ("r", "rb")
        found = Plan(Remedy.COPY, Repair((*edits, *wrapped), is_safe=False))
        return found if wrapped and is_readable else None
    if not file.mode.startswith("w") or not _is_finished_in_time(source, call, handle, file):
        return None
    if is_file and (buffered := _through_buffer(source, call, handle)):
        return Plan(Remedy.BUFFER, Repair(buffered, is_safe=True))
    wrapped = _wrap(source, handle, _WRITE_ONLY, "" if is_file else "write")
    if not wrapped or source.is_python2:  # whose zipfile always seeks
        return None
    return Plan(Remedy.STREAM, Repair(wrapped, is_safe=is_file))


def _built_in_open(file: GFile, call: Node) -> Replace | None:
    source, opening = file.site.frame.source, file.site.node
    block, path = usage.block_managed_by(opening), usage.argument(opening, 0)
    if not block or not path or not _OPENER.fullmatch(usage.callee(opening)):
        return None
    mode = usage.argument(opening, 1, "mode")
    if mode and usage.literal(mode) not in ("r", "rb", "wb", "w+b", "wb+", "r+b", "rb+"):
        return None
    # `open` raises other errors than a GFile does.
    if re.search(rb"NotFoundError\b(?<!FileNotFoundError)|OpError|errors\.", source.code):
        return None
    if not _is_local(source, path) or not usage.is_free_for_module(source, "open"):
        return None
    consumers = [usage.call_taking(each) for each in usage.uses_of(source, opening)]
    if call in consumers and all(x and _ends_within(source, x, block) for x in consumers):
        return Replace(source.locate(opening.children[0]), "open")
    return None


def _is_local(source: SourceFile, path: Node, depth: int = 6) -> bool:
    """Whatever the callers pass. A scheme can only come first."""
    if not depth:
        return False
    if (written := usage.literal(path)) is not None:
        return bool(re.match(r"[\w-]*[./\\]|[\w-]+$", written))
    if path.type == "binary_operator" and text(path.children[1]) in "+%":
        start = path.children[0]
        is_a_word = re.fullmatch(r"[\w-]+", usage.literal(start) or "")
        return not is_a_word and _is_local(source, start, depth - 1)
    if path.type == "call":
        first = usage.argument(path, 0)
        if first and re.fullmatch(r"(os\.)?path\.join", usage.callee(path)):
            return _is_local(source, first, depth - 1)
        return bool(_GIVES_A_LOCAL_PATH.fullmatch(usage.callee(path)))
    values = _values_of(source, path) if path.type == "identifier" else []
    return bool(values) and all(x and _is_local(source, x, depth - 1) for x in values)


def _values_of(source: SourceFile, name: Node) -> list[Node | None]:
    targets = filter(usage.is_target, usage.mentions_of(source, name))
    return [usage.value_given_to(each) for each in targets]


def _ends_within(source: SourceFile, consumer: Node, block: Node) -> bool:
    """Whether the archive is done with before the block closes its file."""
    if not _CONSUMER.fullmatch(usage.callee(consumer)) or not _runs_within(consumer, block):
        return False
    if _IS_DONE_AT_ONCE.fullmatch(usage.callee(consumer)):
        return True
    if (target := usage.target_of(consumer)) and target.type != "identifier":
        return False
    return all(
        _runs_within(use, block)
        and (
            usage.member_of(use) not in ("", "open", "items", "values", "f", "zip", "fp")
            or (use.parent is not None and use.parent.type == "subscript")
        )
        for use in usage.uses_of(source, consumer)
    )


def _runs_within(node: Node, block: Node) -> bool:
    between = (each for each in ancestors(node) if is_within(each, block))
    return is_within(node, block) and not any(each.type in _RUNS_LATER for each in between)


def _is_file(source: SourceFile, handle: Node) -> bool:
    """Whether it is never a path, which the consumers take too."""
    if handle.type not in ("identifier", "attribute"):
        return bool(_OPENER.fullmatch(usage.callee(handle)))
    values = _values_of(source, handle)
    return bool(values) and all(
        each and (usage.block_managed_by(each) or _OPENER.fullmatch(usage.callee(each)))
        for each in values
    )


def _is_finished_in_time(source: SourceFile, call: Node, handle: Node, file: GFile) -> bool:
    """An archive that ends after its GFile would reopen that, and so wipe what was written."""
    if "ZipFile" not in usage.callee(call) or usage.block_managed_by(call):
        return True
    uses = usage.uses_of(source, call)
    ends = [x for x in uses if usage.member_of(x) == "close" or usage.block_managed_by(x)]
    if not ends:
        return False
    if block := usage.block_managed_by(file.site.node):
        around = block if is_within(call, block) else usage.scope_of(call)
        return all(_runs_within(x, around) or usage.scope_of(x) == around for x in ends)
    closes = [x for x in usage.mentions_of(source, handle) if usage.member_of(x) == "close"]
    return all(ends[0].start_byte < each.start_byte for each in closes)


def _through_buffer(source: SourceFile, call: Node, handle: Node) -> tuple[Edit, ...]:
    """For arrays, which are in memory already."""
    statement = call.parent
    name = usage.unused_name(source, "buffer", "npz_buffer")
    if "ZipFile" in usage.callee(call) or handle.type == "call" or not name:
        return ()
    if not statement or statement.type != "expression_statement":
        return ()
    place = source.locate(call)
    stands_alone = not place.source_line[: (place.column or 1) - 1].strip()
    if not stands_alone or not usage.is_free_for_module(source, "io"):
        return ()
    return (
        Import(place.path, "import io"),
        Insert(place, f"{name} = io.BytesIO()"),
        Replace(source.locate(handle), name),
        Insert(place, f"{text(handle)}.write({name}.getvalue())", after=True),
    )


def _wrap(source: SourceFile, handle: Node, helper: _Helper, sign: str) -> tuple[Edit, ...]:
    """`sign` is the attribute that tells a file from a path, if the handle may be either."""
    place, written = source.locate(handle), text(handle)
    edits: list[Edit]
    if handle.type in ("identifier", "attribute"):
        test = f" if hasattr({written}, {usage.quoted(sign, source, handle)}) else {written}"
        edits = [Replace(place, f"{helper.name}({written}){test if sign else ''}")]
    elif sign:
        return ()
    else:  # the call's own arguments may need an edit too
        function, end = handle.children[0], handle.children[-1].children[-1]
        edits = [
            Replace(source.locate(function), f"{helper.name}({text(function)}"),
            Replace(source.locate(end), "))"),
        ]
    if helper.code.partition("\n")[0].encode() in source.code:
        return tuple(edits) if helper.code.split('"""')[1].encode() in source.code else ()
    if not usage.unused_name(source, helper.name):
        return ()
    if not all(usage.is_free_for_module(source, each) for each in helper.modules):
        return ()
    return (
        *(Import(place.path, f"import {each}") for each in helper.modules),
        _definition(source, helper),
        *edits,
    )


def _definition(source: SourceFile, helper: _Helper) -> Insert:
    """In one place for all the findings of a file, so that they share it."""
    statements = parts(source.root)
    last_import = None
    for each in statements:
        if each.type.startswith(("import_", "future_")):
            last_import = each
        elif each.type in DEFINITIONS:
            return Insert(source.locate(each), f"{helper.code}\n\n")
        elif last_import and (
            not each.type.startswith("expression")
            or re.search(rf"\b{_CONSUMER.pattern}\(|GFile|Open", text(each))
        ):
            break
    if last_import is None:
        return Insert(source.locate(statements[0]), f"{helper.code}\n\n")
    return Insert(source.locate(last_import), f"\n\n{helper.code}\n", after=True)
