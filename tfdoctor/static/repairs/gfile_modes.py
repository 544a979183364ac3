"""Opens a GFile in binary mode, where nothing takes what it reads for text."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tree_sitter import Node

from tfdoctor.findings.repairs import Repair, Replace
from tfdoctor.source.file import SourceFile
from tfdoctor.source.lowering import text
from tfdoctor.source.nodes import ancestors
from tfdoctor.static.repairs import usage
from tfdoctor.static.subject import Subject
from tfdoctor.static.tensorflow.gfiles import GFile

_TAKES_TEXT = re.compile(r"print|str|next|list|enumerate|(csv|re)\.\w+|(io\.)?StringIO")
_GIVES_LINES = {"readline", "readlines", "next"}
_OF_TEXT_ONLY = {"encode", "format", "splitlines", "isdecimal", "isnumeric"}
_OF_BYTES_TOO = set(dir(bytes)) - {"decode"}


def binary_mode(subject: Subject, files: Sequence[GFile]) -> Repair | None:
    """`files` are all that one call was seen to open, and each was needed as bytes."""
    source, opening = files[0].site.frame.source, files[0].site.node
    edit = mode_edit(source, opening)
    if edit is None or _is_used_as_text(source, opening):
        return None
    if not _is_handed_back(source, opening):
        return Repair((edit,), is_safe=True)
    callers = {each.site.frame.caller for each in files}
    if any(each and _is_used_as_text(each.frame.source, each.node) for each in callers):
        return None
    seen = {each.node for each in callers if each}
    if len(seen) < _count_callers(subject, usage.scope_of(opening)):
        return None
    return Repair((edit,), is_safe=False)  # another program may call it for text


def mode_edit(source: SourceFile, opening: Node) -> Replace | None:
    """None if the mode is not this call's to choose."""
    given = usage.arguments(opening) if opening.type == "call" else []
    if not given or usage.keywords(opening) - {"name", "filename", "mode"}:
        return None
    if mode := usage.argument(opening, 1, "mode"):
        if usage.literal(mode) != "r":
            return None
        return Replace(source.locate(mode), f"{text(mode)[:-1]}b{text(mode)[-1]}")
    if not re.search(r"(GFile|Open|FileIO)$", usage.callee(opening)):
        return None  # the name may stand for other functions too
    keyword = "mode=" if given[-1].type == "keyword_argument" else ""
    last = given[-1]
    while last.children and last.type != "string":
        last = last.children[-1]
    added = keyword + usage.quoted("rb", source, opening)
    return Replace(source.locate(last), f"{text(last)}, {added}")


def _flow(source: SourceFile, value: Node, depth: int = 4) -> list[Node]:
    """Where a handle stands, and what is read from it, under any name."""
    found = usage.uses_of(source, value)
    for use in list(found) if depth else ():
        if use.parent and usage.member_of(use) == "read" and (read := usage.call_of(use.parent)):
            found += _flow(source, read, depth - 1)
        elif use != value and usage.target_of(use):
            found += _flow(source, use, depth - 1)
    return found


def _is_used_as_text(source: SourceFile, value: Node) -> bool:
    return any(map(_wants_text, _flow(source, value)))


def _wants_text(use: Node) -> bool:
    while use.parent and use.parent.type == "subscript" and use.parent.children[0] == use:
        use = use.parent
    outer = use.parent
    if outer is None:
        return False
    if member := usage.member_of(use):
        call = usage.call_of(outer)
        is_given_text = call is not None and any(map(_is_text, usage.arguments(call)))
        return member in _GIVES_LINES | _OF_TEXT_ONLY or (member in _OF_BYTES_TOO and is_given_text)
    if call := usage.call_taking(use):
        return bool(_TAKES_TEXT.fullmatch(usage.callee(call)))
    if outer.type in ("comparison_operator", "binary_operator"):
        return any(map(_is_text, outer.children))
    return outer.type in ("for_statement", "for_in_clause", "interpolation")


def _is_text(node: Node) -> bool:
    return node.type == "string" and "b" not in text(node.children[0]).lower()


def _is_handed_back(source: SourceFile, opening: Node) -> bool:
    for use in _flow(source, opening):
        outer = next(x for x in ancestors(use) if x.type not in ("tuple", "expression_list"))
        if outer.type in ("return_statement", "yield"):
            return True
    return False


def _count_callers(subject: Subject, function: Node) -> int:
    name = text(function.child_by_field_name("name") or function)
    # A bare `read()` is the handle's own.
    return usage.count_calls(subject.program(), name, with_arguments=name == "read")
