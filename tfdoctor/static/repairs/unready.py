"""Chooses the kind of repair for values that are needed before they are set."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol, TypeVar

from tfdoctor.findings.advice.initialization import Kind
from tfdoctor.static.repairs import ordering
from tfdoctor.static.repairs.initializers import Addition, add_initializer
from tfdoctor.static.repairs.scene import Scene
from tfdoctor.static.tensorflow.graphs import Cover, Resource, covers
from tfdoctor.static.tensorflow.sessions import How, Provided, Session
from tfdoctor.static.verdicts import Lack


class Claim(Protocol):
    """A need that was not met, as the check saw it."""

    scene: Scene
    session: Session
    resource: Resource
    kind: Kind
    lack: Lack
    late: Provided | None  # meets it, but only afterwards
    stale: Provided | None  # an initializer that was built before the resource

    @property
    def is_race(self) -> bool:
        """Whether input threads are started before it is met."""


C = TypeVar("C", bound=Claim)


def decide(groups: Sequence[Sequence[C]]) -> dict[C, Addition | None]:
    """For the first claim of each group that shares a finding."""
    decided: dict[C, Addition | None] = {}
    # The weights come first, as the user's own op for them may hold the other initializers too.
    for_weights: dict[Session, Addition | None] = {}
    for claims in sorted(groups, key=lambda claims: claims[0].kind is not Kind.GLOBAL):
        first = claims[0]
        shared = for_weights.get(first.session)
        if shared and all(
            any(covers(setter.targets, claim.resource) == Cover.YES for setter in shared.setters)
            for claim in claims
        ):
            decided[first] = shared
        else:
            decided[first] = _decide(claims, alone=first.session in for_weights)
        if first.kind is Kind.GLOBAL:
            for_weights[first.session] = decided[first]
    return decided


def _decide(claims: Sequence[Claim], alone: bool) -> Addition | None:
    first = claims[0]
    scene, kind, late = first.scene, first.kind, first.late
    if not scene.affords_repair():
        return None
    claims = [c for c in claims if scene.m.logic.overlap(c.lack.guard, first.lack.guard)]
    lacking = [claim.resource for claim in claims]
    if first.is_race:
        repair = ordering.initialize_before_start(scene, [c.late for c in claims if c.late])
    elif kind in (Kind.ITERATOR, Kind.SHARED_ITERATOR):
        return None
    elif first.stale and first.stale.built_at:
        repair = ordering.refresh_initializer(scene, first.stale, lacking)
        if not repair:
            return add_initializer(scene, lacking, first.lack.guard, alone=True)
    elif late and late.how is not How.UNSEEN and not kind.is_local:  # for those, it may be a reset
        repair = ordering.initialize_before_use(scene, late, kind)
    else:
        return add_initializer(scene, lacking, first.lack.guard, alone=alone)
    return Addition(repair) if repair else None
