"""Moves a statement within its block, unless that crosses something that it is tied to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from tree_sitter import Node

from tfdoctor.findings.repairs import Move
from tfdoctor.source.lowering import text
from tfdoctor.source.nodes import DEFINITIONS, IMPORTS, LOOPS, descendants
from tfdoctor.static.engine.calls import Site
from tfdoctor.static.repairs.steps import Gap, Step, trail

_TARGET_FIELDS = {
    "assignment": "left",
    "augmented_assignment": "left",
    "for_statement": "left",
    "named_expression": "name",
    "as_pattern": "alias",
    "function_definition": "name",
    "class_definition": "name",
}
_BIND_EVERY_NAME = (*IMPORTS, "delete_statement")
_MUTATORS = ("append", "extend", "insert", "update", "add", "pop", "remove", "clear", "setdefault")
_EXITS = ("return_statement", "yield")
_JUMPS = ("break_statement", "continue_statement")


def move(
    step: Step,
    to: Gap,
    ties: Iterable[Site],
    known: Sequence[Site] = (),
    *,
    along: Step | None = None,
    crosses_exits: bool = False,
) -> Move | None:
    """`ties` are what it must not cross, and `known` reveals the functions that statements call.

    `along` is a statement that moves too. `crosses_exits` allows it to run on more paths.
    """
    block = step.block
    if to.step not in block and block[0] == step and len(block) > 1:
        outer = trail(step.site)[-2:][0]  # the first of a `try` may step out of it
        if outer.node.type == "try_statement" and outer.node.children[2] == step.node.parent:
            block = [step if each == outer else each for each in outer.block]
    if to.step not in block or step.node.type in DEFINITIONS or leaves_block(step.node):
        return None
    index, target = block.index(step), block.index(to.step) + to.after
    crossed = [s for s in block[target:index] or block[index + 1 : target] if s != along]
    if not crossed or not set(crossed).isdisjoint(s for site in set(ties) for s in trail(site)):
        return None
    if not crosses_exits and any(leaves_block(each.node) for each in crossed):
        return None
    callees = _callees(known)
    reads, writes = _names([step], callees)
    their_reads, their_writes = _names(crossed, callees)
    if writes & their_reads or reads & their_writes:
        return None
    return Move(step.location, to.step.location, to.after)


def leaves_block(statement: Node) -> bool:
    pending = [(statement, False)]
    while pending:
        node, in_loop = pending.pop()
        if node.type in _EXITS or (node.type in _JUMPS and not in_loop):
            return True
        if node.type not in DEFINITIONS:
            pending += ((each, in_loop or node.type in LOOPS) for each in node.named_children)
    return False


def bindings(node: Node) -> Iterator[Node]:
    """The names and attributes that this code binds or changes."""
    for each in descendants(node):
        if each.type in _TARGET_FIELDS:
            yield from _targets(each.child_by_field_name(_TARGET_FIELDS[each.type]))
        elif each.type in _BIND_EVERY_NAME:
            yield from (name for name in descendants(each) if name.type == "identifier")
        elif each.type == "attribute" and text(each.children[-1]) in _MUTATORS:
            yield from _targets(each.children[0])


def _targets(node: Node | None) -> Iterator[Node]:
    if node is None or node.type == "call":
        return
    if node.type in ("identifier", "attribute"):
        yield node
    else:
        for child in node.named_children[: 1 if node.type == "subscript" else None]:
            yield from _targets(child)


def _callees(sites: Sequence[Site]) -> dict[Step, set[Node]]:
    callees: dict[Step, set[Node]] = {}
    for steps in map(trail, set(sites)):
        for index, step in enumerate(steps):
            inner = (each.frame for each in steps[index:] if each.frame is not step.frame)
            callees.setdefault(step, set()).update(f.code.at for f in inner if f.code)
    return callees


def _names(steps: Sequence[Step], callees: dict[Step, set[Node]]) -> tuple[set[str], set[str]]:
    """What they mention and what they bind. An attribute counts by its last part."""
    called = {code for step in steps for code in callees.get(step, ())}
    own = [step.node for step in steps]
    bound = [target for node in own for target in bindings(node)]
    bound += [target for code in called for target in bindings(code) if target.type == "attribute"]
    mentioned = {text(n) for node in own for n in descendants(node) if n.type == "identifier"}
    for code in called:
        local = {text(target) for target in bindings(code)}
        mentioned.update({text(n) for n in descendants(code) if n.type == "identifier"} - local)
    return mentioned, {text(target).rpartition(".")[2] for target in bound}
