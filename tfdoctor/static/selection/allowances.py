"""How much work the quick pass over an entry point does before it skims."""

from __future__ import annotations

import re
import sys
from typing import NamedTuple

from tfdoctor.static.subject import Subject

_PATIENCE = 500
_UTILITIES = (
    r"tensorflow(\.compat\.v\d)?(\.(app|flags|logging|gfile|python_io|test\.main|compat\.as_\w+"
    r"|io\.(gfile|TFRecordWriter)|train\.(\w*Example|Feature\w*|\w+List))\b.*)?"
)


class Allowance(NamedTuple):
    work: int
    patience: int | None = None  # with a call that handles mere data, if less than usual
    is_hurried: bool = False  # it skims its own file too, skips logging, and unrolls few loops
    reads_sketches: bool = False
    doubts_weights: bool = True  # whether skimmed code is taken to make variables
    doubts_queues: bool = False  # and an input pipeline


_AT_ONCE = Allowance(0, patience=140, is_hurried=True, reads_sketches=True)
FOR_A_SUSPECT = _AT_ONCE._replace(work=sys.maxsize)


def for_a_script(subject: Subject, *, reaches_a_session: bool) -> Allowance:
    if subject.is_large:
        return _AT_ONCE._replace(doubts_queues=b"Coordinator" in subject.source.code)
    if reaches_a_session:
        return Allowance(60_000, None if subject.is_small else _PATIENCE)
    return Allowance(6_000) if subject.is_small_script and _may_build(subject) else _AT_ONCE


def for_a_function(subject: Subject, *, is_test: bool) -> Allowance:
    allowance = Allowance(1_000, _PATIENCE) if subject.is_small else _AT_ONCE
    return allowance._replace(doubts_weights=not is_test)  # a test of ops needs no initializer


def _may_build(subject: Subject) -> bool:
    """Many scripts use TensorFlow only for its flags, logs, files and records."""
    names = (name for source in subject.program() for name in subject.about(source).spelled.names())
    return not all(re.fullmatch(_UTILITIES, name) for name in names)
