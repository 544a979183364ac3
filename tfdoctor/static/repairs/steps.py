"""Statements as they ran: which comes first, and which lies within which, across calls."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from tfdoctor.findings import Location
from tfdoctor.findings.repairs import Insert
from tfdoctor.source.lowering import text
from tfdoctor.source.nodes import BLOCKS, DEFINITIONS, LOOPS, lineage, parts
from tfdoctor.static.engine.calls import Site
from tfdoctor.static.engine.frames import Frame

Order = tuple[tuple[float, ...], ...]  # sorts as the program runs, but for the passes of a loop
_CALL, _STATEMENT, _END = range(3)


class Step(NamedTuple):
    """A statement in one call of its function."""

    frame: Frame
    node: Node

    @property
    def site(self) -> Site:
        return Site(self.frame, self.node)

    @property
    def location(self) -> Location:
        return self.site.location

    @property
    def begins(self) -> Order:
        return _order(trail(self.site))

    @property
    def ends(self) -> Order:
        return (*self.begins, (_END,))

    @property
    def block(self) -> list[Step]:
        """It and its neighbours."""
        assert self.node.parent
        return [Step(self.frame, node) for node in parts(self.node.parent)]

    def neighbour(self, offset: int) -> Step | None:
        block = self.block
        index = block.index(self) + offset
        return block[index] if 0 <= index < len(block) else None

    def holds(self, site: Site) -> bool:
        return self in trail(site)

    def leading_to(self, site: Site) -> Step | None:
        """The one in its block that leads to a site."""
        here = self.frame, self.node.parent
        return next((s for s in trail(site) if (s.frame, s.node.parent) == here), None)

    @property
    def makes_coordinator(self) -> bool:
        return self.expression is not None and text(self.expression).endswith("Coordinator()")

    @property
    def expression(self) -> Node | None:
        """All that it consists of, if it is one expression or assignment."""
        node = self.node
        is_single = node.type == "expression_statement" and node.named_child_count == 1
        return node.named_children[0] if is_single else None


class Gap(NamedTuple):
    """Where a statement can be added."""

    step: Step
    after: bool = False

    @property
    def order(self) -> Order:
        return self.step.ends if self.after else self.step.begins

    @property
    def offset(self) -> int:
        return self.step.node.end_byte if self.after else self.step.node.start_byte

    @property
    def around(self) -> list[Step]:
        return trail(self.step.site)[:-1]

    def insert(self, *lines: str) -> Insert:
        return Insert(self.step.location, "\n".join(lines), self.after)

    def above_coordinator(self) -> Gap:
        """A coordinator belongs with the start that follows it."""
        previous = self.step.neighbour(-1)
        return Gap(previous) if previous and previous.makes_coordinator else self

    def is_passed_by(self, *sites: Site) -> bool:
        """Whether each branch and loop around it is also around one of these."""
        theirs = {_block_of(step) for site in sites for step in trail(site)}
        return all(
            _block_of(step) in theirs or _always_runs(step.node.parent)
            for step in trail(self.step.site)
        )

    def repeats_after(self, site: Site) -> bool:
        return any(step.node.type in LOOPS and not step.holds(site) for step in self.around)

    def excludes(self, site: Site) -> bool:
        """Whether they are in different branches of one `if`."""
        for mine, theirs in zip(trail(self.step.site), trail(site), strict=False):
            if mine != theirs:
                owner = _owner(mine.node)
                return (
                    mine.frame is theirs.frame
                    and mine.node.parent != theirs.node.parent
                    and owner is not None
                    and owner.type == "if_statement"
                )
        return False


def trail(site: Site) -> list[Step]:
    """The statements that are running at a site, from the outermost."""
    steps: list[Step] = []
    at: Site | None = site
    while at:
        frame = at.frame
        while frame.function is None and frame.parent and not frame.is_class:
            frame = frame.parent  # out of a comprehension
        is_lambda = frame.code is not None and frame.code.at.type == "lambda"
        for node, parent in pairwise(() if is_lambda else lineage(at.node)):
            if node.type in DEFINITIONS and steps and steps[-1].frame is frame:
                break
            if parent.type in BLOCKS:
                steps.append(Step(frame, node))
        at = frame.caller
    return steps[::-1]


def statement_of(site: Site) -> Step:
    return trail(site)[-1]


def order_of(site: Site) -> Order:
    return (*_order(trail(site)), (_CALL, math.inf))


def side_by_side(one: Site, other: Site) -> tuple[Step, Step] | None:
    """The two statements of one block that lead to these sites."""
    for step in reversed(trail(one)):
        if neighbour := step.leading_to(other):
            return None if neighbour == step else (step, neighbour)
    return None


def code_of(frame: Frame) -> Node:
    """The function that it runs, or else the whole file."""
    return frame.code.at if frame.code else frame.source.root


def own_nodes(frame: Frame) -> Iterator[Node]:
    """Those of a function or module, without the functions and classes that it defines."""
    pending = list(code_of(frame).named_children)
    while pending:
        node = pending.pop()
        if node.type not in (*DEFINITIONS, "lambda"):
            yield node
            pending += node.named_children


def _order(steps: list[Step]) -> Order:
    order: list[tuple[float, ...]] = []
    frame = None
    for step in steps:
        if step.frame is not frame:
            frame = step.frame
            order.append((_CALL, -1 if _is_imported(frame) else frame.began))
        order.append((_STATEMENT, step.node.start_byte))
    return tuple(order)


def _is_imported(frame: Frame) -> bool:
    return frame.caller is None and not frame.is_script


def _block_of(step: Step) -> tuple[Frame, Node | None]:
    return step.frame, step.node.parent


def _always_runs(block: Node | None) -> bool:
    owner = block and block.parent
    return not owner or owner.type in ("function_definition", "with_statement", "try_statement")


def _owner(statement: Node) -> Node | None:
    owner = statement.parent and statement.parent.parent
    return owner.parent if owner and owner.type.endswith("_clause") else owner
