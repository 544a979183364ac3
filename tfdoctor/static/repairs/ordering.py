"""Puts an initializer that the program has into its right place."""

from __future__ import annotations

from collections.abc import Sequence

from tfdoctor.findings.advice.initialization import Kind
from tfdoctor.findings.repairs import Edit, Move, Repair, Replace
from tfdoctor.source.lowering import text
from tfdoctor.static.engine.calls import Site
from tfdoctor.static.repairs import usage
from tfdoctor.static.repairs.initializers import dependents, peers
from tfdoctor.static.repairs.scene import Scene
from tfdoctor.static.repairs.steps import Gap, Step, order_of, side_by_side, statement_of
from tfdoctor.static.tensorflow.graphs import Resource
from tfdoctor.static.tensorflow.managed import ManagedSession
from tfdoctor.static.tensorflow.sessions import How, Provided

_SEARCHES = ("get_checkpoint_state(", "latest_checkpoint(")


def initialize_before_start(scene: Scene, late: Sequence[Provided]) -> Repair | None:
    """`late` holds all that the runners, started at the scene's use, race with."""
    sites = sorted({provided.site for provided in late}, key=order_of)
    pair = side_by_side(scene.use, sites[-1])
    if not pair:
        return None
    start, last = pair
    move = None
    if all(provided.how is How.INITIALIZER for provided in late) and last.holds(sites[0]):
        opening = statement_of(sites[0])
        step = opening if last.node.type == "try_statement" and len(sites) == 1 else last
        move = _initializer_up(scene, step, start, passes=[scene.use])
    if not move and statement_of(scene.use) == start and not any(map(last.holds, scene.takers)):
        ties = [*scene.takers, *filter(None, [scene.session.closed_at, scene.session.lost_at])]
        move = scene.move(start, Gap(last, after=True), ties)
    return _repair([move], is_safe=True)


def initialize_before_use(scene: Scene, late: Provided, kind: Kind) -> Repair | None:
    first = min([scene.use, *dependents(scene, kind)], key=order_of)
    pair = side_by_side(first, late.site)
    if not pair or late.how is not How.INITIALIZER:
        return None
    reads = [
        run.ran.site for run in scene.history.runs_in(scene.session) if run.ran.needs.resources
    ]
    starts = [started.site for started in scene.history.starts_in(scene.session)]
    move = _initializer_up(scene, pair[1], pair[0], passes=[*reads, *starts])
    return _repair([move], is_safe=True)


def initialize_before_restore(scene: Scene, loads: Sequence[Provided]) -> Repair | None:
    """The scene's use is the run of the initializer. The program ran, so this changes results."""
    sites = [provided.site for provided in loads]
    pair = side_by_side(min(sites, key=order_of), scene.use)
    if not pair:
        return None
    restore, initializer = pair
    for above in dict.fromkeys([_search_before(restore), restore]):
        if move := _initializer_up(scene, initializer, above, passes=sites):
            return _repair([move], is_safe=False)
        if moves := _up_with_its_op(scene, initializer, above, passes=sites):
            return _repair(moves, is_safe=False)
    if any(map(restore.holds, [scene.session.site, *_variables(scene)])):
        return None
    ties = [site for site in scene.actions if site != scene.use]
    return _repair([scene.move(restore, Gap(initializer, after=True), ties)], is_safe=False)


def refresh_initializer(
    scene: Scene, stale: Provided, lacking: Sequence[Resource]
) -> Repair | None:
    kind, session = lacking[0].kind, scene.session
    assert kind and stale.built_at
    if any(order_of(site) < order_of(stale.site) for site in dependents(scene, kind)):
        return None  # it may be built early on purpose, to spare what is loaded before it runs
    limit = order_of(stale.site if stale.time > lacking[0].made else scene.use)
    made = [each.site for each in peers(session, kind) if order_of(each.site) < limit]
    last = max([*made, *(each.site for each in lacking)], key=order_of)
    if order_of(last) < order_of(stale.site):
        edits = _build_later(scene, stale.built_at, last) or _build_anew(scene, stale, kind)
    else:
        edits = _run_later(scene, stale, last) or _create_earlier(scene, stale.built_at, lacking)
    return _repair(edits, is_safe=True)


def _repair(edits: Sequence[Edit | None], is_safe: bool) -> Repair | None:
    return Repair(tuple(filter(None, edits)), is_safe) if edits and all(edits) else None


def _variables(scene: Scene) -> list[Site]:
    return [each.site for each in scene.session.graph.resources if each.kind]


def _initializer_up(
    scene: Scene, step: Step, above: Step, passes: Sequence[Site], along: Step | None = None
) -> Move | None:
    """It may cross `passes`, and nothing else that builds the graph or uses the session."""
    session = scene.session
    initializing = {p.site for p in session.provisions if p.how is How.INITIALIZER}
    others = [site for site in scene.actions if site not in initializing]
    if any(map(step.holds, [*others, *_variables(scene)])):
        return None
    made = [*_variables(scene), *(each.site for each in session.graph.initializers)]
    ties = [site for site in (*scene.actions, *made) if site not in passes]
    gaps = Gap(above).above_coordinator(), Gap(above)
    moves = (scene.move(step, gap, ties, along=along, crosses_exits=True) for gap in gaps)
    return next(filter(None, moves), None)


def _search_before(restore: Step) -> Step:
    """A search for the checkpoint belongs with the restore that follows it."""
    previous = restore.neighbour(-1)
    code = text(previous.expression) if previous and previous.expression else ""
    return previous if previous and any(call in code for call in _SEARCHES) else restore


def _up_with_its_op(scene: Scene, run: Step, above: Step, passes: Sequence[Site]) -> list[Move]:
    """For `init = ...` on the line before `sess.run(init)`."""
    built, initializers = run.neighbour(-1), scene.session.graph.initializers
    if not built or not built.expression or not any(built.holds(op.site) for op in initializers):
        return []
    moves = [
        _initializer_up(scene, built, above, passes),
        _initializer_up(scene, run, above, passes, along=built),
    ]
    return list(filter(None, moves)) if all(moves) else []


def _build_later(scene: Scene, built_at: Site, last: Site) -> list[Edit]:
    pair = side_by_side(built_at, last)
    if not pair or pair[0] != statement_of(built_at) or any(map(pair[0].holds, _variables(scene))):
        return []
    step, gap = pair[0], Gap(pair[1], after=True)
    finalized_at = scene.session.graph.finalized_at
    ties = [provided.site for provided in scene.session.provisions]
    move = scene.move(step, gap, [*ties, *filter(None, [finalized_at])])
    return [move] if move else []


def _build_anew(scene: Scene, stale: Provided, kind: Kind) -> list[Edit]:
    """Where the op can't move, its run gets one that is built on the spot."""
    session, run = scene.session, stale.site
    gap = Gap(statement_of(run))
    tensorflow, name = scene.tensorflow(run.frame), scene.session_name(gap)
    finalized_at = session.graph.finalized_at
    if (
        not (tensorflow and name)
        or isinstance(session, ManagedSession)
        or (finalized_at and order_of(finalized_at) < gap.order)
        or gap.repeats_after(session.site)
    ):
        return []
    tf, imports = tensorflow
    op = f"{tf}.{kind.initializer}()"
    if not scene.has_default_graph(gap):
        return [*imports, gap.insert(f"with {name}.graph.as_default():", f"    {name}.run({op})")]
    (ran, _), *_ = (each for each in scene.history.runs_in(session) if each.ran.site == run)
    fetch = usage.argument(run.node, 0)
    runs_nothing_else = getattr(ran.fetches, "site", None) == stale.built_at
    if runs_nothing_else and fetch and fetch.type in ("identifier", "attribute"):
        return [*imports, Replace(run.frame.source.locate(fetch), op)]
    return [*imports, gap.insert(f"{name}.run({op})")]


def _run_later(scene: Scene, stale: Provided, last: Site) -> list[Edit]:
    assert stale.built_at
    run, built = statement_of(stale.site), statement_of(stale.built_at)
    target = run.leading_to(last)
    if not target or target == run or built not in run.block:
        return []
    gap = Gap(target, after=True)
    ties = [site for site in scene.actions if site != stale.site]
    ties += filter(None, [scene.session.graph.finalized_at])
    moves = [scene.move(run, gap, ties)]
    if built != run:
        but_the_session = ties[1:]  # an op may be built after its session is made
        moves.insert(0, scene.move(built, gap, but_the_session, along=run))
    return list(filter(None, moves)) if all(moves) else []


def _create_earlier(scene: Scene, built_at: Site, lacking: Sequence[Resource]) -> list[Edit]:
    """Weights are loaded or trained in between, so the new variables go up to the initializer."""
    steps = {statement_of(each.site) for each in lacking}
    step = steps.pop()
    target = step.leading_to(built_at)
    if steps or not target or any(map(step.holds, scene.actions)):
        return []
    # A saver that it passed would look for them in the checkpoint.
    ties = [*scene.session.graph.savers, *(each.site for each in scene.session.graph.resources)]
    move = scene.move(step, Gap(target), ties)
    return [move] if move else []
