"""Stops the input threads, so that the program ends."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tree_sitter import Node

from tfdoctor.findings.repairs import Edit, Move, Repair, Replace
from tfdoctor.source.lowering import text
from tfdoctor.source.nodes import descendants
from tfdoctor.static.engine.logic import FALSE
from tfdoctor.static.repairs import usage
from tfdoctor.static.repairs.scene import Scene
from tfdoctor.static.repairs.steps import Gap, Step, own_nodes, statement_of, trail
from tfdoctor.static.tensorflow.threads import Coordinator, Started

_OWN_THREADS = re.compile(rb"Thread\b|\.loop\(")


def stop_before_join(scene: Scene, coordinator: Coordinator, started: Started) -> Repair | None:
    """The scene's use is the join."""
    steps = trail(scene.use)
    step = steps[-1]
    if len(steps) > 1 and steps[-2].node.type == "for_statement" and not _takes(scene, steps[-2]):
        step = steps[-2]  # it joins the threads one by one
    if scene.takes_later:
        return None  # it is the join that is misplaced
    # A stop may cut short the work of the program's own threads, or of runners that nothing reads.
    is_safe = (bool(scene.takers) or scene.session.lost != FALSE) and not any(
        _OWN_THREADS.search(site.frame.source.code) for site in (scene.use, started.site)
    )
    for candidate in [step, *(s for s in reversed(steps) if s.frame is not step.frame)]:
        gap = Gap(candidate)
        name = scene.name_of(gap, coordinator)
        if gap.repeats_after(started.site) or _takes(scene, candidate):
            return None
        if name and not candidate.holds(started.site):
            request = f"{name}.request_stop()"
            later = candidate.block[candidate.block.index(candidate) :]
            misplaced = next((each for each in later if text(each.node) == request), None)
            edit = (
                Move(misplaced.location, candidate.location) if misplaced else gap.insert(request)
            )
            return Repair((edit,), is_safe)
    return None


def _takes(scene: Scene, step: Step) -> bool:
    return any(map(step.holds, scene.takers))


def stop_at(start: Gap, end: Gap, lines: Sequence[str]) -> list[Edit]:
    """Adds the lines at the end, and at each `return` on the way there."""
    frame = end.step.frame
    edits: list[Edit] = [end.insert(*lines)] if not end.after or _goes_on(end.step.node) else []
    for node in own_nodes(frame) if start.step.frame is frame else ():
        if node.type == "return_statement" and start.offset <= node.start_byte < end.offset:
            step = Step(frame, node)
            if not any(each.type == "call" for each in descendants(node)):
                edits.append(Gap(step).insert(*lines))
                continue
            result = free_name(end, "result")  # computing it may need the threads
            edits.append(Replace(frame.source.locate(node.children[0]), f"{result} ="))
            edits.append(Gap(step, after=True).insert(*lines, f"return {result}"))
    return edits


def _goes_on(node: Node) -> bool:
    """Whether the statement after this one may run."""
    if node.type == "while_statement" and text(node.children[1]) in ("True", "1"):
        return any(each.type == "break_statement" for each in descendants(node))
    if node.type == "if_statement" and node.children[-1].type != "else_clause":
        return True
    if node.type in ("if_statement", "with_statement") or node.type.endswith("_clause"):
        inner = ("block", "elif_clause", "else_clause")
        return any(_goes_on(each) for each in node.children if each.type in inner)
    if node.type == "block":
        return all(map(_goes_on, node.named_children))
    return node.type != "return_statement"


def end_of_input(scene: Scene, gap: Gap, name: str | None) -> Gap | None:
    """Where the input is no longer needed, and the session is still open."""
    session = scene.session
    closed_at = session.closed_at
    block = gap.step.block
    rest = block[block.index(gap.step) + gap.after :]
    in_with = any(step == statement_of(closed_at) for step in gap.around) if closed_at else False
    closing = gap.step.leading_to(closed_at) if closed_at and not in_with else None
    if closing in rest:
        rest = rest[: rest.index(closing)]
    outside = [
        site
        for site in scene.takers
        if not gap.excludes(site) and not any(step.holds(site) for step in rest)
    ]
    is_kept = not (in_with or closing) and _may_outlive(scene, gap, name)
    if outside or is_kept or not rest:
        return _before_close(scene, gap, name)
    actions = [site for site in scene.actions if site != closed_at]
    using = [
        step
        for step in rest
        if session.lost != FALSE
        or any(map(step.holds, actions))
        or (name and usage.is_mentioned(name, step.node))
    ]
    return Gap(using[-1], after=True) if using else None


def _may_outlive(scene: Scene, gap: Gap, name: str | None) -> bool:
    frame = gap.step.frame
    if frame.code is None:
        return frame.source.path != scene.m.script or frame.source.path.endswith(".ipynb")
    returned = (n for n in descendants(frame.code.at) if n.type == "return_statement")
    return (
        name not in frame.names
        or not scene.is_at_home(gap)
        or any(re.search(rf"\b{name}\b(?!\.)", text(node)) for node in returned)
    )


def _before_close(scene: Scene, gap: Gap, name: str | None) -> Gap | None:
    """In the method that closes the session, or further out in the same function."""
    closed_at = scene.session.closed_at
    if not closed_at or closed_at.node.type != "call":
        return None
    end, frame = Gap(statement_of(closed_at)), gap.step.frame
    if end.step.frame is frame:
        return end if gap.is_passed_by(closed_at) else None
    is_same_object = end.step.frame.receiver is frame.receiver and "." in (name or "")
    is_always_started = gap.is_passed_by(scene.session.site) and scene.is_at_home(gap)
    return end if is_same_object and is_always_started and scene.session_name(end) == name else None


def free_name(gap: Gap, name: str) -> str:
    frame = gap.step.frame
    taken = {text(n) for n in descendants(frame.source.root) if n.type == "identifier"}
    names = (name, f"queue_{name}", *(f"{name}_{number}" for number in range(2, len(taken) + 3)))
    return next(each for each in names if each not in taken)
