"""Starts the input threads, and stops them so that the program ends."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tfdoctor.findings.advice.initialization import Kind
from tfdoctor.findings.repairs import Edit, Move, Repair, Replace
from tfdoctor.source.lowering import text
from tfdoctor.static.engine.calls import Site
from tfdoctor.static.engine.logic import FALSE
from tfdoctor.static.places import assigned_name
from tfdoctor.static.repairs.initializers import dependents
from tfdoctor.static.repairs.moves import bindings
from tfdoctor.static.repairs.scene import Scene
from tfdoctor.static.repairs.steps import (
    LOOPS,
    Gap,
    Step,
    arguments_of,
    descendants,
    keyword_of,
    mentions,
    order_of,
    side_by_side,
    statement_of,
    trail,
)
from tfdoctor.static.tensorflow.graphs import RUNNERS
from tfdoctor.static.tensorflow.managed import ManagedSession
from tfdoctor.static.tensorflow.queues import Queue, Runner
from tfdoctor.static.tensorflow.sessions import How
from tfdoctor.static.tensorflow.threads import Coordinator, Started

_OWN_THREADS = re.compile(rb"Thread\b|\.loop\(")


def stop_before_join(scene: Scene, coordinator: Coordinator, started: Started) -> Repair | None:
    """The scene's use is the join."""
    steps = trail(scene.use)
    step = steps[-1]
    if len(steps) > 1 and steps[-2].node.type == "for_statement" and not _takes(scene, steps[-2]):
        step = steps[-2]  # it joins the threads one by one
    if any(
        order_of(site) > step.begins and not Gap(step).excludes(site) for site in _takers(scene)
    ):
        return None  # it is the join that is misplaced
    if any(_OWN_THREADS.search(site.frame.source.code) for site in (scene.use, started.site)):
        return None  # a stop might cut their work short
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
            return Repair((edit,), is_safe=bool(_takers(scene)) or scene.session.lost != FALSE)
    return None


def start_earlier(scene: Scene, late: Started) -> Repair | None:
    pair = side_by_side(scene.use, late.site)
    if not pair or pair[1] != statement_of(late.site):
        return None
    gap, start = Gap(pair[0]), pair[1]
    session = scene.session
    ties = [session.site, *(runner.site for runner in late.runners)]
    ties += [provided.site for provided in session.provisions if provided.how is not How.ASSIGNMENT]
    if move := scene.move(start, gap, ties):
        return Repair((move,), is_safe=True)
    made = start.neighbour(-1)
    if made and made.makes_coordinator:
        first, second = scene.move(made, gap, ()), scene.move(start, gap, ties, along=made)
        if first and second:
            return Repair((first, second), is_safe=True)
    return None


def start_idle_threads(scene: Scene, created_at: Site) -> Repair | None:
    """Only threads that their program stops, as they may be no daemons."""
    call, frame = created_at.node, created_at.frame
    arguments = arguments_of(call)
    if (
        not any(each.stop_requested != FALSE for each in _coordinators(scene))
        or not any("coord" in text(argument) for argument in arguments)
        or _unready(scene, created_at) != []
        or order_of(created_at) > order_of(scene.use)
    ):
        return None
    if given := keyword_of(call, "start"):
        return Repair((Replace(Site(frame, given).location, "True"),), is_safe=True)
    if len(arguments) > 3 or any(argument.type.endswith("splat") for argument in arguments):
        return None
    last = arguments[-1]
    return Repair((Replace(Site(frame, last).location, f"{text(last)}, start=True"),), True)


def collect_runner(scene: Scene, runner: Runner) -> Repair | None:
    """For a program that starts the collected runners after it makes this one."""
    name, step = assigned_name(runner.site), statement_of(runner.site)
    gap, tensorflow = Gap(step, after=True), scene.tensorflow(step.frame)
    if not (name and tensorflow and scene.has_default_graph(gap)) or not any(
        runner.made < started.time and order_of(started.site) < order_of(scene.use)
        for started in scene.history.starts_in(scene.session)
        if "start_queue_runners" in text(started.site.node)
    ):
        return None
    tf, imports = tensorflow
    return Repair((*imports, gap.insert(f"{tf}.train.add_queue_runner({name})")), is_safe=True)


def start_runners(scene: Scene) -> Repair | None:
    session, logic = scene.session, scene.m.logic
    starts = scene.history.starts_in(session)
    if isinstance(session, ManagedSession) or any(
        logic.overlap(started.guard, scene.path) for started in starts
    ):
        return None  # a second start would keep the threads from the program's coordinator
    use = order_of(scene.use)
    loops = [step for step in trail(scene.use) if step.node.type in LOOPS]
    set_up = [
        provided.site
        for provided in session.provisions
        if order_of(provided.site) < use
        and not any(loop.holds(provided.site) and not loop.holds(session.site) for loop in loops)
    ]
    after = [*set_up, *(runner.site for runner in _runners(scene))]
    after += [started.site for started in starts if order_of(started.site) < use]
    elsewhere = [started.site for started in starts]
    for gap in scene.gaps(after, _takers(scene), _beside_coordinator(scene)):
        if all(map(gap.excludes, elsewhere)) and (edits := _start_at(scene, gap)):
            return Repair(tuple(edits), is_safe=True)
    return None


def _takers(scene: Scene) -> list[Site]:
    runs = scene.history.runs_in(scene.session)
    return list({ran.site for ran, _ in runs if any(type(s) is Queue for s in ran.sources)})


def _takes(scene: Scene, step: Step) -> bool:
    return any(map(step.holds, _takers(scene)))


def _runners(scene: Scene) -> list[Runner]:
    """Those that some run on the faulty path waits for."""
    return [
        runner
        for ran, branch in scene.history.runs_in(scene.session)
        if scene.m.logic.overlap(branch, scene.path)
        for source in ran.sources
        if isinstance(source, Queue)
        for runner in source.runners
    ]


def _coordinators(scene: Scene) -> list[Coordinator]:
    return [each for each in scene.m.tracked if isinstance(each, Coordinator) and not each.starts]


def _beside_coordinator(scene: Scene) -> list[Gap]:
    """After a coordinator that the program made for threads that it never starts."""
    return [
        Gap(step, after=True)
        for running in reversed(trail(scene.use))
        for step in running.block
        if step.makes_coordinator and scene.is_at_home(Gap(step))
    ]


def _unready(scene: Scene, site: Site) -> list[str] | None:
    """The initializers that a start there lacks, or None if they can't just be added."""
    session, order = scene.session, order_of(site)
    earlier = [provided for provided in session.provisions if order_of(provided.site) < order]
    lacking: set[str] = set()
    for runner in session.graph.resources:
        if isinstance(runner, Runner) and order_of(runner.site) < order:
            for resource in runner.needs.resources:
                kind = resource.kind
                if kind and not any(provided.covers(resource) for provided in earlier):
                    if (
                        not (kind.is_local or kind is Kind.TABLE)
                        or dependents(scene, kind)
                        or any(provided.covers(resource) for provided in session.provisions)
                    ):
                        return None
                    lacking.add(kind.initializer)
    return sorted(lacking)


def _start_at(scene: Scene, gap: Gap) -> list[Edit]:
    frame = gap.step.frame
    tensorflow, session = scene.tensorflow(frame), scene.session_name(gap)
    following = gap.step.neighbour(1) if gap.after else gap.step
    unready = _unready(scene, following.site if following else scene.use)
    if (
        not tensorflow
        or unready is None
        or not (session or scene.has_default_session(gap))
        or not all(RUNNERS in runner.collections for runner in _runners(scene))
    ):
        return []
    if unready and not (
        session and scene.has_default_graph(gap) and not scene.session.graph.finalized_at
    ):
        return []
    tf, imports = tensorflow
    lines = [f"{session}.run({tf}.{initializer}())" for initializer in unready]
    arguments = [f"sess={session}"] if session else []

    def start(*more: str) -> str:
        return f"{tf}.train.start_queue_runners({', '.join([*arguments, *more])})"

    for coordinator in _coordinators(scene):
        if coord := scene.name_of(gap, coordinator):
            edits = _start_with(scene, gap, coordinator, coord, lines, start(f"coord={coord}"))
            return edits and [*imports, *edits]
    end = _end(scene, gap, session)
    if end is None:
        # The threads are daemons, and nothing closes the session under them.
        return [] if scene.session.closed_at else [*imports, gap.insert(*lines, start())]
    owner = "" if end.step.frame is frame else f"{(session or '').rpartition('.')[0]}."
    coord, threads = (owner + _free_name(gap, name) for name in ("coord", "threads"))
    lines += [f"{coord} = {tf}.train.Coordinator()", f"{threads} = {start(f'coord={coord}')}"]
    return [
        *imports,
        *_bracket(gap, lines, end, [f"{coord}.request_stop()", f"{coord}.join({threads})"]),
    ]


def _start_with(
    scene: Scene,
    gap: Gap,
    coordinator: Coordinator,
    coord: str,
    lines: list[str],
    start: str,
) -> list[Edit]:
    """Hand the threads to the program's own coordinator, under the name that it joins."""
    source = gap.step.frame.source
    frame = gap.step.frame
    scope = frame.code.at if frame.code and "." not in coord else source.root
    joins = [
        node
        for node in descendants(scope)
        if node.type == "call" and text(node.children[0]) == f"{coord}.join"
    ]
    listed = [each for join in joins for each in arguments_of(join)[:1]]
    listed += [
        loop.children[3]
        for loop in descendants(scope)
        if loop.type == "for_statement" and mentions(loop, f"{text(loop.children[1])}.join")
    ]
    bound = {text(target) for target in bindings(scope)}
    unbound = [
        text(node)
        for node in listed
        if node.type in ("identifier", "attribute") and text(node) not in bound
    ]
    threads = unbound[0] if unbound else None
    ending = [f"{coord}.request_stop()"] * (coordinator.stop_requested == FALSE)
    if listed or joins:
        edits: list[Edit] = [gap.insert(*lines, f"{threads} = {start}" if threads else start)]
        if ending and (len(joins) != 1 or joins[0].start_byte < gap.step.node.start_byte):
            return []
        return (
            edits + [Gap(statement_of(Site(frame, joins[0]))).insert(*ending)] if ending else edits
        )
    end = _end(scene, gap, scene.session_name(gap))
    if end is None or (end.step.frame is not frame and "." not in coord):
        return [] if ending and scene.session.closed_at else [gap.insert(*lines, start)]
    if not ending:
        return [gap.insert(*lines, start)]
    return [*_bracket(gap, [*lines, start], end, [*ending, f"{coord}.join()"])]


def _bracket(gap: Gap, opening: Sequence[str], end: Gap, closing: Sequence[str]) -> list[Edit]:
    if not (end.after and end.step.node.type == "return_statement"):
        return [gap.insert(*opening), end.insert(*closing)]
    # The value is kept while the threads stop.
    result = _free_name(end, "result")
    keyword = Site(end.step.frame, end.step.node.children[0])
    return [
        gap.insert(*opening),
        Replace(keyword.location, f"{result} ="),
        end.insert(*closing, f"return {result}"),
    ]


def _end(scene: Scene, gap: Gap, name: str | None) -> Gap | None:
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
        for site in _takers(scene)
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
        or mentions(step.node, name or "0")
    ]
    last = using[-1]
    if last.node.type == "return_statement" and not (
        any(map(last.holds, actions)) or (name and mentions(last.node, name))
    ):
        return Gap(last)
    return Gap(last, after=True)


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


def _free_name(gap: Gap, name: str) -> str:
    frame = gap.step.frame
    taken = {text(n) for n in descendants(frame.source.root) if n.type == "identifier"}
    names = (name, f"queue_{name}", *(f"{name}_{number}" for number in range(2, len(taken) + 3)))
    return next(each for each in names if each not in taken)
