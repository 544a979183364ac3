"""The global initializer runs after a restore, before anything has used the weights."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from tfdoctor.findings import Finding
from tfdoctor.findings.advice.initialization import Kind, init_after_restore
from tfdoctor.static.checks import Check
from tfdoctor.static.places import beside, reached_from
from tfdoctor.static.tensorflow.graphs import GLOBAL, Cover, Members
from tfdoctor.static.tensorflow.sessions import How, Provided, Ran, Session
from tfdoctor.static.verdicts import calm

if TYPE_CHECKING:
    from tfdoctor.static.repairs.scene import Scene


class _Loss(NamedTuple):
    restore: Provided
    loads: list[Provided]  # all that no run has profited from
    scene: Scene  # at the initializer


class InitAfterRestore(Check):
    def listen(self) -> None:
        self._unused: dict[Session, list[Provided]] = {}  # restores that no run has profited from
        self._overwritten: dict[Session, _Loss] = {}  # and not restored again
        self._certain: list[_Loss] = []
        self.m.listen(Provided, self._provided)
        self.m.listen(Ran, self._ran)

    def _provided(self, provided: Provided) -> None:
        session = provided.session
        if provided.how is How.INITIALIZER:
            for restore in self._unused.get(session, ()):
                if self._undoes(provided, restore):
                    from tfdoctor.static.repairs.scene import Scene

                    scene = Scene(self.m, self.subject, session, provided.site)
                    self._overwritten[session] = _Loss(restore, [*self._unused[session]], scene)
        elif provided.how is How.UNSEEN:
            self._unused.pop(session, None)
        elif provided.how is How.RESTORE or self._is_loader(provided):
            self._overwritten.pop(session, None)
            self._unused.setdefault(session, []).append(provided)

    def _is_loader(self, provided: Provided) -> bool:
        """Weights from a file of another format are assigned one by one."""
        return provided.how is How.ASSIGNMENT and self.m.repeats_since(provided.session.born)

    def _undoes(self, initializer: Provided, restore: Provided) -> bool:
        m, targets = self.m, initializer.targets
        # A subset is reset on purpose, and so is everything in a handler.
        if not (isinstance(targets, Members) and targets.is_whole and targets.key == GLOBAL):
            return False
        restored = calm(m, m.logic.both(restore.guard, m.alive))
        if m.handling or not m.logic.overlap(restored, m.path):
            return False
        weights = [r for r in initializer.session.graph.resources if r.kind is Kind.GLOBAL]
        return m.logic.implies(restored, calm(m, initializer.guard)) and (
            any(restore.covers(each) and initializer.covers(each) == Cover.YES for each in weights)
            or (not weights and restore.how is How.RESTORE)
        )

    def _ran(self, ran: Ran) -> None:
        if ran.needs.resources or not ran.needs.setters:
            self._unused.pop(ran.session, None)
            if ran.session in self._overwritten:
                self._certain.append(self._overwritten.pop(ran.session))

    def conclude(self, saw_the_end: bool) -> Iterator[Finding]:
        for restore, loads, scene in [*self._certain, *self._overwritten.values()]:
            from tfdoctor.static.repairs.ordering import initialize_before_restore

            repair = initialize_before_restore(scene, loads) if scene.affords_repair() else None
            yield init_after_restore(
                scene.use.location,
                beside(restore.site, scene.use).location,
                evidence=reached_from(self.m, scene.use),
            )._replace(repair=repair)
