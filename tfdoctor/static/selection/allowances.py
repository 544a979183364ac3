"""How much work the quick pass over an entry point does before it skims."""

from __future__ import annotations

from typing import NamedTuple

from tfdoctor.static.engine.budget import MAX_WORK
from tfdoctor.static.subject import Subject


class Allowance(NamedTuple):
    work: int
    is_hurried: bool = False  # it soon gives up a call that handles mere data
    skims_own_file: bool = False
    reads_sketches: bool = False
    doubts_weights: bool = True  # whether skimmed code is taken to make variables
    doubts_queues: bool = False  # and an input pipeline


_AT_ONCE = Allowance(0, is_hurried=True, skims_own_file=True, reads_sketches=True)
FOR_A_SUSPECT = _AT_ONCE._replace(work=MAX_WORK)


def for_a_script(subject: Subject, *, reaches_a_session: bool) -> Allowance:
    if subject.is_large:
        return _AT_ONCE._replace(doubts_queues=b"Coordinator" in subject.source.code)
    if reaches_a_session:
        return Allowance(60_000)
    return Allowance(6_000) if subject.is_small_script else _AT_ONCE


def for_a_function(subject: Subject, *, is_test: bool) -> Allowance:
    allowance = Allowance(1_000) if subject.is_small else _AT_ONCE
    return allowance._replace(doubts_weights=not is_test)  # a test of ops needs no initializer
