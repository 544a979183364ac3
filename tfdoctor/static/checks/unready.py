"""Something is needed, by a run or by the input threads, before it has a value."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tfdoctor.findings import Finding, Note
from tfdoctor.findings.advice import initialization as advice
from tfdoctor.findings.advice.initialization import Kind, Omission, SetUp, Unset
from tfdoctor.source.usual import compact_text
from tfdoctor.static.checks import Check
from tfdoctor.static.engine.calls import Site
from tfdoctor.static.engine.logic import FALSE, Doubt, Guard
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.history import History
from tfdoctor.static.places import assigned_name, beside, reached_from, set_up_spot
from tfdoctor.static.tensorflow.graphs import Cover, Members, Resource, covers
from tfdoctor.static.tensorflow.managed import ManagedSession
from tfdoctor.static.tensorflow.sessions import How, Provided, Ran, Session
from tfdoctor.static.tensorflow.threads import Started
from tfdoctor.static.verdicts import Lack, find_lack, usual

if TYPE_CHECKING:
    from tfdoctor.static.repairs.initializers import Addition

_ERROR = "FailedPreconditionError"


class Claim:
    """A need that nothing has met so far. What follows may yet excuse it, or explain it."""

    late: Provided | None = None
    by_threads = False

    def __init__(
        self, check: Check, session: Session, resource: Resource, lack: Lack, site: Site
    ) -> None:
        from tfdoctor.static.repairs.scene import Scene

        assert resource.kind
        m = check.m
        self.kind = resource.kind
        self.session = session
        self.resource = resource
        self.lack = lack
        self.site = site
        self.was_training = bool(session.trained)
        self.spot = set_up_spot(m, session, resource.made, site)
        self.scene = Scene(m, check.subject, session, site)
        self.earlier = [p for p in session.provisions if m.logic.overlap(p.guard, lack.guard)]
        self.recoveries = [a for a in m.attempts if a.handler_for(_ERROR, "OpError") is not None]
        self.retries = check.retries()
        self.stale = _stale_initializer(self)

    @property
    def is_race(self) -> bool:
        return self.by_threads and self.late is not None and self.late.how is not How.UNSEEN


class Unready(Check):
    def listen(self) -> None:
        self.claims: list[Claim] = []
        self._settled: set[tuple[Session, Resource]] = set()
        self.m.state(History).record(self.m)
        self.m.listen(Ran, self._ran)
        self.m.listen(Started, self._started)
        self.m.listen(Provided, self._provided)

    def _ran(self, ran: Ran) -> None:
        if self.m.attempts and self._take_as_question(ran):
            return
        for resource, guard in ran.needs.resources.items():
            claim = self._judge(ran.session, resource, guard, ran.site, ran.needs.trains)
            if claim and claim.recoveries and not ran.needs.trains and not ran.sources:
                # This run fails, so what its handler sets up counts for later runs too.
                attempt = claim.recoveries[-1]
                attempt.doubts[attempt.handler_for(_ERROR, "OpError") or 0] = Doubt.DATA

    def _take_as_question(self, ran: Ran) -> bool:
        """A run may only ask whether variables have values. A healthy program hears no, too."""
        needs, attempt = ran.needs, self.m.attempts[-1]
        index = attempt.handler_for(_ERROR, "OpError")
        if index is None or needs.trains or needs.setters or ran.sources or not needs.resources:
            return False
        if index not in attempt.answers and _ERROR not in attempt.catches[index]:
            return False
        attempt.doubts[index] = Doubt.DATA
        return True

    def _started(self, started: Started) -> None:
        for runner in started.runners:
            for resource, guard in runner.needs.resources.items():
                if claim := self._judge(started.session, resource, guard, started.site, False):
                    claim.by_threads = True

    def _judge(
        self, session: Session, resource: Resource, guard: Guard, site: Site, trains: bool
    ) -> Claim | None:
        m, logic = self.m, self.m.logic
        if not resource.kind or (session, resource) in self._settled:
            return None
        ready = session.ready(m, resource)
        if ready == session.exists:
            self._settled.add((session, resource))
        if logic.implies(guard, ready) or m.in_thread or self.expects(_ERROR):
            return None
        need = self.healthy(logic.both(guard, -session.closed))
        # Where only an option restores the weights, the user is meant to pass it, or to train.
        lack = find_lack(
            m, session, need, ready, defaults_count=trains or resource.kind is not Kind.GLOBAL
        )
        if not lack and trains and _unused_initializer(session, resource):
            lack = self._unless_restored(session, resource, need, ready)
        if not lack or resource.graph is not session.graph:
            return None
        self._settled.add((session, resource))
        self.claims.append(Claim(self, session, resource, lack, site))
        return self.claims[-1]

    def _unless_restored(
        self, session: Session, resource: Resource, need: Guard, ready: Guard
    ) -> Lack | None:
        """Finding no checkpoint is no fault, unless training built an initializer for that."""
        lacking = usual(self.m, self.m.logic.both(need, -ready))
        ways = {provided.how for provided in session.provisions if provided.covers(resource)}
        return (
            Lack(lacking, unless_restored=True)
            if lacking != FALSE and ways == {How.RESTORE}
            else None
        )

    def _provided(self, provided: Provided) -> None:
        m = self.m
        for claim in list(self.claims):
            if claim.session is not provided.session or not provided.covers(claim.resource):
                continue
            excused = any(attempt in m.handling for attempt in claim.recoveries) or any(
                loop in m.loops for loop in claim.retries
            )
            if excused and not claim.by_threads:
                self.claims.remove(claim)
            elif not claim.late and m.logic.overlap(provided.guard, claim.lack.guard):
                claim.late = provided

    def conclude(self, saw_the_end: bool) -> Iterator[Finding]:
        # One edit repairs all that share an initializer, and one move all that race.
        groups: dict[tuple[Session, str], list[Claim]] = {}
        for claim in self.claims:
            if saw_the_end or not (claim.recoveries or claim.retries):
                shared = "" if claim.is_race else claim.kind.initializer
                groups.setdefault((claim.session, shared), []).append(claim)
        decided: dict[Claim, Addition | None] = {}
        if groups and saw_the_end:  # what wasn't seen may be what a repair would break
            from tfdoctor.static.repairs.unready import decide

            decided = decide(list(groups.values()))
        for claim, *_ in groups.values():
            addition = decided.get(claim)
            finding = _word(self.m, claim, addition)
            yield finding._replace(repair=addition.repair) if addition else finding


def _word(m: Machine, claim: Claim, addition: Addition | None) -> Finding:
    resource, session, late = claim.resource, claim.session, claim.late
    unset = Unset(
        claim.kind,
        resource.name if resource.name_is_complete else _own_name(resource),
        resource.site.location,
        resource.what,
    )
    used_at, context = claim.site.location, reached_from(m, claim.site)
    if claim.is_race and late:
        return advice.init_after_queue_runners(
            unset, used_at, late.site.location, by_restore=late.how is How.RESTORE, evidence=context
        )
    ways = (How.RESTORE, How.ASSIGNMENT) if claim.kind is Kind.GLOBAL else (How.RESTORE,)
    loads = [provided for provided in claim.earlier if provided.how in ways]
    if (stale := claim.stale) and stale.built_at:
        return advice.stale_initializer(
            unset,
            stale.built_at.location,
            used_at,
            build_after=beside(resource.site, stale.built_at).location,
            would_discard=stale.time < resource.made and (bool(loads) or claim.was_training),
            evidence=context,
        )
    condition, notes = _circumstances(claim)
    custom = session.custom_local_init_at if isinstance(session, ManagedSession) else None
    if custom:
        notes.append(Note("`local_init_op` replaces the default one", custom.site.location))
    if unused := _unused_initializer(session, resource):
        notes.append(advice.unused_initializer(unused.location))
    donor = _trained_elsewhere(m, claim)
    spot = claim.spot
    if addition and addition.spot:
        is_elsewhere = addition.spot.site.frame is not spot.site.frame
        spot = addition.spot if is_elsewhere or claim.kind is Kind.GLOBAL else spot
    is_left_out = bool(loads and donor and not session.trained and _saved(m, donor, resource))
    return advice.missing_init(
        unset,
        used_at,
        spot.spelling,
        by_input_threads=claim.by_threads,
        repair_before=spot.site.location,
        condition=condition,
        set_up=SetUp.MANAGED if custom else SetUp.PLAIN,
        restored_at=beside(loads[0].site, claim.site).location if loads else None,
        may_be_saved=bool(session.graph.savers) and not session.trained and not session.saves,
        initialized_at=late.site.location if late and late.how is not How.UNSEEN else None,
        trained_in=donor.site.location if donor else None,
        would_discard=claim.was_training and not addition,
        omission=Omission.NOT_ASKED if is_left_out else None,
        own_op=addition.own_op if addition else "",
        evidence=[*notes, *context],
    )


def _saved(m: Machine, session: Session, resource: Resource) -> bool:
    return any(
        resource in ran.needs.resources and ".save(" in compact_text(ran.site.node)
        for ran, _ in m.state(History).runs_in(session)
    )


def _own_name(resource: Resource) -> str | None:
    """A layer's or a metric's result is no name for its variables."""
    is_itself = resource.kind not in (Kind.METRIC, Kind.EPOCH_COUNTER) and not resource.what
    return assigned_name(resource.site) if is_itself else None


def _circumstances(claim: Claim) -> tuple[str, list[Note]]:
    if condition := claim.lack.condition(claim.site.location):
        return condition, claim.lack.notes()
    if claim.late:
        return "when the input threads start" if claim.by_threads else "before this run", []
    elsewhere = any(provided.covers(claim.resource) for provided in claim.session.provisions)
    return "on the way to this line" if elsewhere else "", []


def _stale_initializer(claim: Claim) -> Provided | None:
    resource = claim.resource
    for provided in reversed(claim.earlier):
        targets = provided.targets
        if (
            provided.how is How.INITIALIZER
            and isinstance(targets, Members)
            and targets.is_whole
            and targets.key in resource.collections
        ):
            return provided
    return None


def _unused_initializer(session: Session, resource: Resource) -> Site | None:
    ran = {provided.built_at for provided in session.provisions}
    for setter in session.graph.initializers:
        if setter.site not in ran and covers(setter.targets, resource) == Cover.YES:
            return setter.site
    return None


def _trained_elsewhere(m: Machine, claim: Claim) -> Session | None:
    for other in m.tracked if claim.kind is Kind.GLOBAL else ():
        if (
            isinstance(other, Session)
            and other.born < claim.session.born
            and claim.resource in other.trained
        ):
            return other
    return None
