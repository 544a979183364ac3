"""Adds the initializer that a session lacks."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfdoctor.findings.advice import Spelling
from tfdoctor.findings.advice.initialization import Kind
from tfdoctor.findings.repairs import Repair, Replace
from tfdoctor.source.lowering import text
from tfdoctor.static.engine.calls import Site
from tfdoctor.static.engine.containers import Seq
from tfdoctor.static.engine.logic import FALSE, Guard
from tfdoctor.static.engine.values import Value
from tfdoctor.static.places import Spot
from tfdoctor.static.repairs import usage
from tfdoctor.static.repairs.scene import Scene
from tfdoctor.static.repairs.steps import Gap, order_of, statement_of, trail
from tfdoctor.static.tensorflow.graphs import GLOBAL, Cover, Members, Resource, Setter, covers
from tfdoctor.static.tensorflow.managed import ManagedSession
from tfdoctor.static.tensorflow.needs import Needs
from tfdoctor.static.tensorflow.nodes import Node
from tfdoctor.static.tensorflow.sessions import How, Session
from tfdoctor.static.verdicts import usual

_EXPECTS_WEIGHTS = re.compile(
    rb"(?im)^[^#\n]*(restore|pre_?trained|latest_checkpoint|get_checkpoint_state|load_?weights)"
)
_NAMES_A_CHECKPOINT = re.compile(rb"(?im)^[^#\n]*(checkpoint|ckpt|model_(dir|path|file))")
_LOADS = re.compile(
    r"[\w.()]*\.restore\(|[\w.]*(restore|load|init_fn)\w*\([^()]*sess"
    r"|[\w.]*\b(restore|load)_(weights|model|checkpoint|ckpt)\(|self\.(restore|load)\("
)
_USES_A_MODEL = re.compile(r"(?i)eval|predict|infer|export|freeze|^test(\.py)?$|^demo")


class Addition(NamedTuple):
    repair: Repair
    spot: Spot | None = None
    own_op: str = ""  # the user's initializer that it runs
    setters: Sequence[Setter] = ()  # all that are in that op


def add_initializer(
    scene: Scene, lacking: Sequence[Resource], lack: Guard, *, alone: bool = False
) -> Addition | None:
    """`lacking` share an initializer. `alone` rules out an op that also initializes weights."""
    kind, session = lacking[0].kind, scene.session
    assert kind
    if isinstance(session, ManagedSession):
        return _extend_local_init_op(scene, session, lacking)
    is_safe = not (kind is Kind.METRIC and scene.loop_depth > 1)  # it may be meant for each epoch
    if kind is Kind.GLOBAL:
        training = _training(scene)
        if not _may_start_anew(scene, lacking, scene.m.logic.overlap(training, lack)):
            return None
        is_safe = not session.graph.savers or scene.m.logic.implies(
            usual(scene.m, scene.m.logic.both(lack, scene.m.alive)), usual(scene.m, training)
        )
        is_safe = is_safe and not any(each.graph is session.graph for each in _earlier(scene))
    found = _run_own_op(scene, lacking, alone) or _run_new_op(scene, lacking)
    return found and found._replace(repair=Repair(found.repair.edits, is_safe))


def peers(session: Session, kind: Kind) -> list[Resource]:
    """All that the initializer of this kind sets."""
    resources = session.graph.resources
    return [r for r in resources if r.kind and r.kind.initializer == kind.initializer]


def dependents(scene: Scene, kind: Kind) -> list[Site]:
    """What reads or loads such values, so that their initializer must not come after it."""
    session, history = scene.session, scene.history
    kin = set(peers(session, kind))
    loads = (
        provided.site
        for provided in session.provisions
        if provided.how is not How.INITIALIZER
        and (kind is Kind.GLOBAL or any(provided.covers(each) == Cover.YES for each in kin))
    )
    reads = (r.ran.site for r in history.runs_in(session) if kin & r.ran.needs.resources.keys())
    starts = (
        started.site
        for started in history.starts_in(session)
        if any(kin & runner.needs.resources.keys() for runner in started.runners)
    )
    # A restore that is switched off today must not be overwritten tomorrow.
    written = scene.written(_LOADS) if kind is Kind.GLOBAL else ()
    return list({*loads, *reads, *starts, *written})


def _training(scene: Scene) -> Guard:
    guard = FALSE
    for ran, branch in scene.history.runs_in(scene.session):
        if ran.needs.trains:
            guard = scene.m.logic.either(guard, branch)
    return guard


def _earlier(scene: Scene) -> list[Session]:
    born = scene.session.born
    return [each for each in scene.m.tracked if isinstance(each, Session) and each.born < born]


def _may_start_anew(scene: Scene, lacking: Sequence[Resource], trains: bool) -> bool:
    """Whether initial weights are what the program means to use."""
    session = scene.session
    donors = [other for other in _earlier(scene) if other.trained]
    loads = [p for other in _earlier(scene) for p in other.provisions if p.how is How.RESTORE]
    if any(not other.trained.isdisjoint(lacking) for other in donors) or any(
        provided.covers(each) == Cover.YES for provided in loads for each in lacking
    ):
        return False
    if session.graph.is_imported and not any(p.how is How.RESTORE for p in session.provisions):
        return False
    if trains:
        return True
    if donors or session.trained or session.graph.is_imported:
        return False
    if any(provided.how is How.RESTORE for provided in session.provisions):
        return False
    frames = {step.frame for step in trail(scene.use)}
    names = [os.path.basename(frame.source.path) for frame in frames]
    names += [getattr(frame.function, "name", "") for frame in frames]
    if any(name.startswith("test") for name in names) and _is_a_test_case(scene):
        return not session.graph.savers
    home = statement_of(session.site).frame.source.code
    return not (
        (any(_USES_A_MODEL.search(name) for name in names) and not _has_initializer(session))
        or _EXPECTS_WEIGHTS.search(home)
        or (not session.saves and (session.graph.savers or _NAMES_A_CHECKPOINT.search(home)))
    )


def _has_initializer(session: Session) -> bool:
    return any(getattr(each.targets, "key", "") == GLOBAL for each in session.graph.initializers)


def _is_a_test_case(scene: Scene) -> bool:
    return b"TestCase" in statement_of(scene.session.site).frame.source.code


def _gaps(
    scene: Scene, lacking: Sequence[Resource], *also_after: Site, builds: bool
) -> Iterator[Gap]:
    kind, session, logic = lacking[0].kind, scene.session, scene.m.logic
    assert kind
    before = dependents(scene, kind)
    if builds and session.graph.finalized_at:
        before.append(session.graph.finalized_at)
    needed = [*(each.site for each in lacking), *also_after]
    is_weights = kind is Kind.GLOBAL
    wishes = [
        Gap(statement_of(provided.site), after=not is_weights)
        for provided in session.provisions
        if provided.how is How.INITIALIZER
        and isinstance(provided.targets, Members)
        and provided.targets.is_whole
        and logic.implies(usual(scene.m, scene.path), usual(scene.m, provided.guard))
    ]
    wishes = [gap for gap in wishes if not is_weights or scene.is_at_home(gap)]
    if not is_weights:  # their initial values may be read from the weights
        needed += [
            provided.site
            for provided in session.provisions
            for each in lacking
            if each.initial_value and order_of(provided.site) < order_of(scene.use)
            if any(map(provided.covers, Needs(scene.m, [each.initial_value]).resources))
        ]
    use = order_of(scene.use)
    built = [each.site for each in peers(session, kind) if order_of(each.site) < use]
    starts = [started.site for started in scene.history.starts_in(session)]
    yield from scene.gaps([*needed, *built], [*before, *starts], wishes)
    yield from scene.gaps(needed, before, wishes)


def _run_new_op(scene: Scene, lacking: Sequence[Resource]) -> Addition | None:
    assert lacking[0].kind
    for gap in _gaps(scene, lacking, builds=True):
        if not (tensorflow := scene.tensorflow(gap.step.frame)):
            continue
        (tf, imports), name = tensorflow, scene.session_name(gap)
        op = f"{tf}.{lacking[0].kind.initializer}()"
        if not (code := _running(scene, gap, op)):
            continue
        if name and not scene.has_default_graph(gap):
            code = f"with {name}.graph.as_default():\n    {code}"
        repair = Repair((*imports, gap.insert(code)), True)
        return Addition(repair, _spot(gap, Spelling(tf, name)) if name else None)
    return None


def _run_own_op(scene: Scene, lacking: Sequence[Resource], alone: bool) -> Addition | None:
    session = scene.session
    use = order_of(scene.use)
    ran = {provided.built_at for provided in session.provisions if order_of(provided.site) < use}
    for setter in session.graph.initializers:
        if setter.site in ran or any(covers(setter.targets, r) != Cover.YES for r in lacking):
            continue
        step = statement_of(setter.site)
        if step.expression == setter.site.node:
            code = _running(scene, Gap(step), text(step.node))
            if code and _can_run_in_place(scene, lacking, Gap(step)):
                return Addition(Repair((Replace(setter.site.location, code),), True))
            continue

        def is_its_op(value: Value, setter: Setter = setter) -> bool:
            held = _initializers_in(scene, value)
            return setter in held and (len(held) == 1 or not (alone or session.provisions))

        for gap in _gaps(scene, lacking, setter.site, builds=False):
            op = scene.name_at(gap, is_its_op)
            if op and (name := scene.session_name(gap)):
                held = _initializers_in(scene, scene.value_at(gap, op))
                repair = Repair((gap.insert(f"{name}.run({op})"),), True)
                return Addition(repair, _spot(gap, Spelling(session=name)), op, held)
    return None


def _can_run_in_place(scene: Scene, lacking: Sequence[Resource], gap: Gap) -> bool:
    assert lacking[0].kind
    made, before = [each.site for each in lacking], dependents(scene, lacking[0].kind)
    return (
        scene.is_at_home(gap)
        and gap.is_passed_by(scene.use, scene.session.site)
        and gap in scene.gaps(made, before, [gap])
    )


def _initializers_in(scene: Scene, value: Value) -> list[Setter]:
    """Those that a value runs, if it runs nothing else."""
    if not isinstance(value, (Node, Seq)):
        return []
    needs = Needs(scene.m, [value])
    is_pure = not needs.resources and all(setter.initializes for setter in needs.setters)
    return list(needs.setters) if is_pure else []


def _running(scene: Scene, gap: Gap, op: str) -> str | None:
    if name := scene.session_name(gap):
        return f"{name}.run({op})"
    is_default = scene.has_default_session(gap) and scene.has_default_graph(gap)
    return f"{op}.run()" if is_default else None


def _spot(gap: Gap, spelling: Spelling) -> Spot | None:
    following = gap.step.neighbour(1) if gap.after else gap.step
    return following and Spot(following.site, spelling)


def _extend_local_init_op(
    scene: Scene, session: ManagedSession, lacking: Sequence[Resource]
) -> Addition | None:
    given, kind = session.custom_local_init_at, lacking[0].kind
    if given is None or kind is None or kind is Kind.GLOBAL:
        return None
    frame, op = given.site.frame, usage.keyword(given.site.node, "local_init_op")
    tensorflow = scene.tensorflow(frame)
    if (
        not (op and tensorflow)
        or not isinstance(given.keywords["local_init_op"], Node)
        or not scene.has_default_graph(Gap(statement_of(given.site)))
        or any(order_of(each.site) > order_of(given.site) for each in lacking)
    ):
        return None
    tf, imports = tensorflow
    group = f"{tf}.group({text(op)}, {tf}.{kind.initializer}())"
    return Addition(Repair((*imports, Replace(frame.source.locate(op), group)), True))
