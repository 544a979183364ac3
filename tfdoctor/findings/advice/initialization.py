"""Wording for variables and tables that are used before they have a value."""

from __future__ import annotations

import enum
from typing import NamedTuple, Sequence

from tfdoctor.findings import ERROR, Finding, Location, Note
from tfdoctor.findings.advice import Spelling


class Kind(enum.Enum):
    """What needs initializing: how to say it, and the function whose op covers it."""

    EPOCH_COUNTER = ("the epoch counter for `num_epochs`", "local_variables_initializer")
    METRIC = ("the running total of a metric", "local_variables_initializer")
    FILE_LIST = ("the file list of `match_filenames_once`", "local_variables_initializer")
    LOCAL = ("a local variable", "local_variables_initializer")
    GLOBAL = ("a variable", "global_variables_initializer")
    TABLE = ("a lookup table", "tables_initializer")

    def __init__(self, phrase: str, initializer: str) -> None:
        self.phrase = phrase
        self.initializer = initializer

    @property
    def is_local(self) -> bool:
        return self.initializer == "local_variables_initializer"


class Unset(NamedTuple):
    """A variable or table that has no value when it is needed."""

    kind: Kind
    name: str | None  # TensorFlow's name for it, where known
    created_at: Location | None

    @property
    def subject(self) -> str:
        if self.name and self.kind.phrase.startswith("a "):
            return f"the {self.kind.phrase[2:]} `{self.name}`"
        return self.kind.phrase

    def creation_note(self) -> Note:
        name = f"`{self.name}`" if self.name else "it"
        scope = " as a local variable" if self.kind.is_local else ""
        return Note(f"this creates {name}{scope}", self.created_at)


def missing_local_init(
    unset: Unset,
    used_at: Location | None,
    spelling: Spelling,
    *,
    by_input_threads: bool,
    repair_before: Location | None = None,
    condition: str = "",
    evidence: Sequence[Note] = (),
) -> Finding:
    """`used_at` is the start of the runners or the run that first needs the variable.

    `condition` names the path that lacks the initializer, when another path has it.
    """
    when = f"is not initialized {condition}" if condition else "is never initialized"
    return Finding(
        "missing-local-init",
        ERROR,
        f"{unset.subject} {when}",
        used_at,
        "the input threads read it from here on" if by_input_threads else "this run needs it",
        (unset.creation_note(), *evidence),
        f"run {spelling.run(unset.kind.initializer)}{_before(repair_before or used_at, used_at)}",
    )


def init_after_queue_runners(
    unset: Unset,
    started_at: Location | None,
    initialized_at: Location | None,
    *,
    evidence: Sequence[Note] = (),
) -> Finding:
    late = f" at {initialized_at.seen_from(started_at)}" if initialized_at else ""
    return Finding(
        "init-after-queue-runners",
        ERROR,
        f"the queue runners start before {unset.subject} is initialized",
        started_at,
        "the input threads read it from here on",
        (
            unset.creation_note(),
            Note("it gets its value only here, in a race with the threads", initialized_at),
            *evidence,
        ),
        f"initialize first: what runs{late} (`{unset.kind.initializer}`) must come before"
        " `start_queue_runners`",
    )


def _before(place: Location | None, seen_from: Location | None) -> str:
    return f" before {place.seen_from(seen_from)}" if place else " before its first use"
