"""Turns observations into findings. Every module in this folder is loaded on first need.

Each session is examined as it closes. What examines only other subjects is in `incidents/`, which
a healthy program never loads.

A diagnosis is a function marked `@examines(Subject)`. The subject is a `SessionRecord`, an
`ArchiveUse`, a `Stall`, the `BaseException` that ended the program, or any exception `Raised` and
not recovered from. It may be called any number of times and from any thread, so it only reads. A
session is examined after each of its errors: return early when there is nothing to explain.
"""

from __future__ import annotations

import functools
import importlib
import pkgutil
from typing import Any, Callable, Hashable, Iterable, NamedTuple, TypeVar

from tfdoctor.findings import Finding
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.recording.records import Failure, SessionRecord


class Diagnosis(NamedTuple):
    """Outlives its session, so it holds nothing of the graph."""

    finding: Finding
    tick: int  # when the cause happened
    explains: tuple[Failure, ...] = ()  # these get its advice, and no finding of their own
    only_if_escapes: Failure | None = None  # the program may yet catch this one on purpose
    is_provisional: bool = False  # what its open session runs next may still put it right
    is_last_resort: bool = False  # any other explanation of its errors is better

    @property
    def stands(self) -> bool:
        if self.only_if_escapes is not None and not self.only_if_escapes.escaped:
            return False
        return not (self.explains and all(failure.is_asserted for failure in self.explains))

    @property
    def rank(self) -> tuple[bool, int]:
        """Of two that explain the same errors, the lower is their cause."""
        return self.is_last_resort, self.tick

    @property
    def cause(self) -> Hashable:
        """Equal for the same fault in another session, or on another pass of a loop."""
        return self.finding.rule, self.finding.location or self.finding.message


Examiner = TypeVar("Examiner", bound=Callable[[Any], Iterable[Diagnosis]])

_examiners: list[tuple[type, Callable[[Any], list[Diagnosis] | None]]] = []


def examines(subject_type: type) -> Callable[[Examiner], Examiner]:
    def register(examiner: Examiner) -> Examiner:
        @functools.wraps(examiner)
        def collect(subject: Any) -> list[Diagnosis]:
            return list(examiner(subject))

        _examiners.append((subject_type, guarded(collect)))
        return examiner

    return register


@functools.lru_cache(maxsize=None)
def _load(package: str) -> None:
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        if not module.ispkg:
            guarded(importlib.import_module)(f"{package}.{module.name}")


def examine(subject: object) -> list[Diagnosis]:
    _load(__name__)
    if not isinstance(subject, SessionRecord):
        _load(f"{__name__}.incidents")
    examiners = [examiner for kind, examiner in _examiners if isinstance(subject, kind)]
    # Ties between diagnoses must not depend on what was loaded first.
    examiners.sort(key=lambda examiner: examiner.__module__.rpartition(".")[2])
    return [diagnosis for examiner in examiners for diagnosis in examiner(subject) or ()]


def fold(
    diagnoses: Iterable[Diagnosis], is_told: Callable[[Diagnosis], bool] = lambda _: False
) -> list[Diagnosis]:
    """One for each cause, earliest first, without those whose errors an earlier one explains.

    One that `is_told` is left out, but still explains its errors.
    """
    kept: dict[Hashable, Diagnosis] = {}
    explained: set[Failure] = set()
    for diagnosis in sorted(diagnoses, key=lambda each: each.rank):
        if not diagnosis.explains or not explained.issuperset(diagnosis.explains):
            if not is_told(diagnosis):
                kept.setdefault(diagnosis.cause, diagnosis)
            explained.update(diagnosis.explains)
    return list(kept.values())
