"""Starts the input threads that a run waits for."""

from __future__ import annotations

import re

from tfdoctor.findings.repairs import Edit, Insert, Repair, Replace
from tfdoctor.source.lowering import text
from tfdoctor.source.nodes import LOOPS, descendants
from tfdoctor.static.engine.calls import Site
from tfdoctor.static.engine.logic import FALSE
from tfdoctor.static.places import assigned_name
from tfdoctor.static.repairs import usage
from tfdoctor.static.repairs.moves import bindings
from tfdoctor.static.repairs.scene import Scene
from tfdoctor.static.repairs.steps import Gap, code_of, order_of, side_by_side, statement_of, trail
from tfdoctor.static.repairs.stopping import end_of_input, free_name, stop_at
from tfdoctor.static.tensorflow.graphs import RUNNERS
from tfdoctor.static.tensorflow.managed import ManagedSession
from tfdoctor.static.tensorflow.queues import Queue, Runner
from tfdoctor.static.tensorflow.sessions import How
from tfdoctor.static.tensorflow.threads import Coordinator, Started

_STARTS = re.compile(r"[\w.]*\b(start_queue_runners|create_threads)\(")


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
    arguments = usage.arguments(call)
    if (
        not any(each.stop_requested != FALSE for each in _coordinators(scene))
        or not any("coord" in text(argument) for argument in arguments)
        or order_of(created_at) > order_of(scene.use)
    ):
        return None
    if given := usage.keyword(call, "start"):
        return Repair((Replace(frame.source.locate(given), "True"),), is_safe=True)
    if len(arguments) > 3 or any(argument.type.endswith("splat") for argument in arguments):
        return None
    last = arguments[-1]
    return Repair((Replace(frame.source.locate(last), f"{text(last)}, start=True"),), True)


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
    elsewhere = [*(started.site for started in starts), *scene.written(_STARTS)]
    after += [site for site in elsewhere if order_of(site) < use]
    takers = list({ran.site for ran in scene.runs_on_path()}.intersection(scene.takers))
    gaps = [
        gap
        for gap in scene.gaps(after, takers, _beside_coordinator(scene))
        if all(map(gap.excludes, elsewhere)) and not _STARTS.search(text(gap.step.node))
    ]
    for gap in sorted(gaps, key=lambda gap: not _coordinator_at(scene, gap)):
        if edits := _start_at(scene, gap):
            return Repair(tuple(edits), is_safe=True)
    return None


def _runners(scene: Scene) -> list[Runner]:
    """Those that some run on the faulty path waits for."""
    return [
        runner
        for ran in scene.runs_on_path()
        for source in ran.sources
        if isinstance(source, Queue)
        for runner in source.runners
    ]


def _coordinators(scene: Scene) -> list[Coordinator]:
    return [each for each in scene.m.tracked if isinstance(each, Coordinator) and not each.starts]


def _coordinator_at(scene: Scene, gap: Gap) -> tuple[Coordinator, str] | None:
    named = ((each, scene.name_of(gap, each)) for each in _coordinators(scene))
    return next(((each, name) for each, name in named if name), None)


def _beside_coordinator(scene: Scene) -> list[Gap]:
    """After a coordinator that the program made for threads that it never starts."""
    return [
        Gap(step, after=True)
        for running in reversed([*trail(scene.session.site), *trail(scene.use)])
        for step in running.block
        if step.makes_coordinator and Gap(step).is_passed_by(scene.use, scene.session.site)
    ]


def _start_at(scene: Scene, gap: Gap) -> list[Edit]:
    frame = gap.step.frame
    tensorflow, session = scene.tensorflow(frame), scene.session_name(gap)
    if (
        not tensorflow
        or not (session or scene.has_default_session(gap))
        or not all(RUNNERS in runner.collections for runner in _runners(scene))
    ):
        return []
    tf, imports = tensorflow
    lines = []
    end = end_of_input(scene, gap, session)
    if own := _coordinator_at(scene, gap):
        coord = own[1]
        threads, stop = _shutdown_of(scene, gap, end, *own)
    elif end:
        owner = "" if end.step.frame is frame else f"{(session or '').rpartition('.')[0]}."
        coord, threads = (owner + free_name(gap, name) for name in ("coord", "threads"))
        lines.append(f"{coord} = {tf}.train.Coordinator()")
        stop = stop_at(gap, end, [f"{coord}.request_stop()", f"{coord}.join({threads})"])
    elif scene.session.closed_at:
        return []
    else:  # the threads are daemons, and nothing closes the session under them
        coord, threads, stop = "", "", []
    arguments = [f"sess={session}"] * bool(session) + [f"coord={coord}"] * bool(coord)
    start = f"{tf}.train.start_queue_runners({', '.join(arguments)})"
    return [*imports, gap.insert(*lines, f"{threads} = {start}" if threads else start), *stop]


def _shutdown_of(
    scene: Scene, gap: Gap, end: Gap | None, coordinator: Coordinator, coord: str
) -> tuple[str, list[Edit]]:
    """For the program's own coordinator: the unbound name that it joins, and the stop it lacks."""
    frame = gap.step.frame
    scope = frame.source.root if "." in coord else code_of(frame)
    nodes = list(descendants(scope))
    joins = [n for n in nodes if usage.callee(n) == f"{coord}.join"]
    loops = [
        node
        for node in nodes
        if node.type == "for_statement"
        and usage.is_mentioned(f"{text(node.children[1])}.join", node)
    ]
    joined = [each for join in joins for each in usage.arguments(join)[:1]]
    joined += [loop.children[3] for loop in loops]
    bound = {text(target) for target in bindings(scope)}
    names = (text(node) for node in joined if node.type in ("identifier", "attribute"))
    threads = next((name for name in names if name not in bound), "")
    if coordinator.stop_requested != FALSE or usage.is_mentioned(f"{coord}.request_stop", scope):
        return threads, []
    request = f"{coord}.request_stop()"
    if joins or loops:
        return threads, [Insert(frame.source.locate(node), request) for node in joins or loops]
    if end and (end.step.frame is frame or "." in coord):
        return threads, stop_at(gap, end, [request, f"{coord}.join()"])
    return threads, []
