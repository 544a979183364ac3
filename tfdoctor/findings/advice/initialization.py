"""Wording for variables and tables that are used before they have a value."""

from __future__ import annotations

import enum
from typing import NamedTuple, Sequence

from tfdoctor.findings import ERROR, Finding, Location, Note, first_few
from tfdoctor.findings.advice import Spelling, before, near

_MOST_NAMES = 8


class Kind(enum.Enum):
    """What needs initializing: how to say it, and the function whose op covers it."""

    EPOCH_COUNTER = ("the epoch counter for `num_epochs`", "local_variables_initializer")
    METRIC = ("the running total of a metric", "local_variables_initializer")
    FILE_LIST = ("the file list of `match_filenames_once`", "local_variables_initializer")
    LOCAL = ("a local variable", "local_variables_initializer")
    GLOBAL = ("a variable", "global_variables_initializer")
    TABLE = ("a lookup table", "tables_initializer")
    ITERATOR = ("an iterator", "initializer")
    SHARED_ITERATOR = ("an iterator", "make_initializer(dataset)")  # from `from_structure`

    def __init__(self, phrase: str, initializer: str) -> None:
        self.phrase = phrase
        self.initializer = initializer

    @property
    def is_local(self) -> bool:
        return self.initializer == "local_variables_initializer"

    @property
    def missing_rule(self) -> str:
        family = "local" if self.is_local else self.name.lower().rpartition("_")[2]
        return f"missing-{family}-init"


class SetUp(enum.Enum):
    """How a session gets its initializers, which decides where a missing one can go."""

    PLAIN = enum.auto()
    MANAGED = enum.auto()  # by a Supervisor or a monitored session
    FINALIZED = enum.auto()  # by hand, but its graph takes no new op
    CLUSTER = enum.auto()  # other processes share its variables


class Omission(enum.Enum):
    """Why a restore left out a variable that the checkpoint holds, and the repair."""

    NOT_ASKED = (
        "the checkpoint holds it: build the `Saver` after it and keep it in `var_list`;"
        " an initializer would leave it untrained"
    )
    OTHER_COPY = (
        "the restore fills another copy of the model: build it or call `import_meta_graph`, not"
        " both; an initializer would leave this copy untrained"
    )


class Unset(NamedTuple):
    """A variable, table or iterator that has no value when it is needed."""

    kind: Kind
    name: str | None  # TensorFlow's name for it, where known
    created_at: Location | None
    maker: str = ""  # the library object that made it, such as "the layer"
    device: str = ""

    @property
    def subject(self) -> str:
        article, _, noun = self.kind.phrase.partition(" ")
        if self.name and article != "the":
            return f"the {noun} `{self.name}`"
        return f"{self.kind.phrase} of {self.maker}" if self.maker else self.kind.phrase

    def creation_note(self) -> Note:
        name = f"`{self.name}`" if self.name else "it"
        scope = " as a local variable" if self.kind.is_local else ""
        device = f" on `{self.device}`" if self.device else ""
        return Note(f"this creates {name}{scope}{device}", self.created_at)


def missing_init(
    unset: Unset,
    used_at: Location | None,
    spelling: Spelling,
    *,
    by_input_threads: bool,
    repair_before: Location | None = None,
    condition: str = "",
    set_up: SetUp = SetUp.PLAIN,
    restored_at: Location | None = None,
    initialized_at: Location | None = None,
    trained_in: Location | None = None,
    may_be_saved: bool = False,
    would_discard: bool = False,
    is_collected: bool = True,
    omission: Omission | None = None,
    own_op: str = "",
    evidence: Sequence[Note] = (),
) -> Finding:
    """`used_at` is the start of the runners or the run that first needs the value.

    `condition` names the path that lacks the initializer, when another path has it. `restored_at`
    is an earlier restore in this session, `initialized_at` an initializer that comes too late,
    and `trained_in` the creation of another session in which the variable was trained.
    `may_be_saved` says that the program looks as if it meant to restore, `would_discard` that
    the session may hold trained weights, and `is_collected` that a collection holds the variable.
    `own_op` names an initializer that the program builds and never runs.
    """
    kind = unset.kind
    notes = [unset.creation_note()]
    where = before(repair_before or used_at, used_at)
    if by_input_threads and not (repair_before or used_at):
        where = " before the queue runners start"
    initializer = f"`{spelling.tf}.{kind.initializer}()`"
    run = f"`{spelling.session}.run({own_op})`" if own_op else spelling.run(kind.initializer)
    repair = f"run {run}{where}"
    if restored_at and (kind.is_local or (kind is Kind.GLOBAL and not condition)):
        why = (
            "a checkpoint holds no local variables"
            if kind.is_local
            else "what is loaded here omits it"
        )
        notes.append(Note(why, restored_at))
    if initialized_at:
        notes.append(Note("it gets a value only here", initialized_at))
    if trained_in:
        notes.append(Note("it was trained in this session, which shares no values", trained_in))

    if kind in (Kind.ITERATOR, Kind.SHARED_ITERATOR):
        repair = f"run the iterator's `{kind.initializer}` in `{spelling.session}`{where}"
    elif omission:
        repair = omission.value
    elif not is_collected:
        repair = (
            f"run its own `initializer`{where}; it is in no collection that {initializer} covers"
        )
    elif set_up is SetUp.MANAGED and kind is Kind.GLOBAL:
        # `local_init_op` also runs after a restore, so the global initializer must stay out of it.
        repair = f"pass {initializer} as `init_op`, built when the graph is complete"
        if restored_at:
            repair = (
                "add a `variables_initializer` of just the variables that aren't restored to"
                " `local_init_op`; a full initializer would discard the restored weights"
            )
    elif set_up is SetUp.MANAGED:
        repair = f"include {initializer} in `local_init_op`, built after what it must cover"
    elif trained_in:
        repair = (
            f"keep using that session, or save there and restore here with a"
            f" `{spelling.tf}.train.Saver`; an initializer would discard the training"
        )
    elif initialized_at and kind is Kind.GLOBAL:
        repair = f"move what runs at {initialized_at.seen_from(used_at)} to{where}"
    elif restored_at and kind is Kind.GLOBAL:
        repair = (
            f"run {run} before weights are loaded at"
            f" {restored_at.seen_from(used_at)}, once the whole graph is built"
        )
    elif set_up is SetUp.CLUSTER and kind is Kind.GLOBAL:
        repair = (
            f"have one task, the chief, restore it or run {initializer}, and make the others wait"
            " as `MonitoredTrainingSession` does; every run of it resets the shared weights"
        )
    elif would_discard and kind is Kind.GLOBAL:
        repair = (
            f"run a `variables_initializer` of just the variables that have no value{where};"
            f" {initializer} there would discard any weights that the session holds"
        )
    else:
        if set_up is SetUp.FINALIZED:
            repair = f"build {initializer} before the graph is finalized, and run it{where}"
        if may_be_saved and kind is Kind.GLOBAL:
            repair = f"restore the checkpoint{where}; only for untrained weights, {repair}"
    when = f"is not initialized {condition}" if condition else "is never initialized"
    return Finding(
        kind.missing_rule,
        ERROR,
        f"{unset.subject} {when}{' in this session' if trained_in else ''}",
        used_at,
        "the input threads read it from here on" if by_input_threads else "this run needs it",
        (*notes, *evidence),
        repair,
    )


def unused_initializer(built_at: Location | None) -> Note:
    return Note("this builds the initializer, but this session never runs it", built_at)


def resets_weights() -> Note:
    return Note("the global initializer resets weights: run it before any restore or training")


def also_unset(names: Sequence[str]) -> Note:
    shown = first_few([f"`{name}`" for name in names], _MOST_NAMES)
    return Note(f"also without a value: {shown}")


def session_lacks(unset: Unset, number: int, count: int, created_at: Location | None) -> Note:
    return Note(f"this session, number {number} of {count}, lacks {unset.subject}", created_at)


def session_has(number: int, created_at: Location | None) -> Note:
    return Note(f"session {number} has it, but each session holds its own values", created_at)


def stale_initializer(
    unset: Unset,
    built_at: Location | None,
    used_at: Location | None,
    *,
    build_after: Location | None = None,
    would_discard: bool = False,
    evidence: Sequence[Note] = (),
) -> Finding:
    """`would_discard` says that weights were restored or trained before the variable was made."""
    after = build_after or unset.created_at
    created = after.seen_from(built_at) if after else "its creation"
    repair = (
        f"call `{unset.kind.initializer}()` after {created}, when the graph is complete, and run"
        " that op instead"
    )
    if would_discard and unset.kind is Kind.GLOBAL:
        repair = (
            f"move {created} before this `{unset.kind.initializer}()`, or pass just the new"
            " variables to `variables_initializer`; a full initializer would discard the weights"
        )
    return Finding(
        "stale-initializer",
        ERROR,
        f"the initializer is built before {unset.subject}, so it leaves that out",
        built_at,
        "this covers only what exists by now",
        (unset.creation_note(), Note("it is needed here", used_at), *evidence),
        repair,
    )


def init_after_queue_runners(
    unset: Unset,
    started_at: Location | None,
    initialized_at: Location | None,
    *,
    by_restore: bool = False,
    evidence: Sequence[Note] = (),
) -> Finding:
    late = "the restore" if by_restore else f"the run of `{unset.kind.initializer}`"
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
        f"initialize first: {late}{near(initialized_at, started_at)} must come before"
        " `start_queue_runners` or `create_threads`",
    )


def init_after_restore(
    initialized_at: Location | None, restored_at: Location | None, *, evidence: Sequence[Note] = ()
) -> Finding:
    return Finding(
        "init-after-restore",
        ERROR,
        "the global initializer overwrites the weights that were just restored",
        initialized_at,
        "this resets every variable to its initial value",
        (Note("they are restored here; TensorFlow raises no error", restored_at), *evidence),
        f"initialize first: the restore{near(restored_at, initialized_at)} must come after this",
    )
