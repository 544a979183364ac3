"""Wording for restores that don't fit the graph, or that have no checkpoint to read."""

from __future__ import annotations

import enum
from typing import NamedTuple, Sequence

from tfdoctor.findings import ERROR, WARNING, Finding, Location, Note, Table
from tfdoctor.findings.advice import pointing

_PASS_PREFIX = "pass the prefix that `Saver.save` returned, or `latest_checkpoint(folder)`"
_SAVED_FOLDER = "the folder in which `Saver.save` wrote its `checkpoint` file"


class Cause(enum.Enum):
    """The likely reason for a difference, and its repair. `ours` and `theirs` are name parts."""

    BUILT_TWICE = (
        "the model is built twice in this graph, so the second copy's names are numbered",
        "build the model once, or call `reset_default_graph()` before building it again",
    )
    SAVED_TWICE = (
        "the names are numbered differently, as when one of the programs builds the model twice",
        "build the model once in a new graph in both programs, or give the `Saver` a `var_list`"
        " dict from the checkpoint's names to the variables",
    )
    SCOPE = (
        "the scope prefix differs: {ours} in the graph, {theirs} in the checkpoint",
        "build the model under the same `variable_scope` as when it was saved, or give the `Saver`"
        " a `var_list` dict from the checkpoint's names to the variables",
    )
    SLOTS = (
        "the checkpoint was saved without this optimizer's slots",
        "run the initializer first, then restore with a `Saver` whose `var_list` leaves the"
        " optimizer's variables out",
    )
    SHAPE = (
        "the graph is built with other sizes than the saved model, such as another vocabulary or"
        " number of classes",
        "build the model with the sizes that it was saved with; to train these variables anew,"
        " initialize first and leave them out of the `Saver`'s `var_list`",
    )
    DTYPE = (
        "the graph is built with another dtype than the saved model",
        "create these variables with the dtype that they were saved with",
    )
    ABSENT = (
        "variables were added or renamed since the save, or this is another model's checkpoint",
        "give the `Saver` a `var_list` of what the checkpoint holds, as a dict for renamed"
        " variables, and initialize the rest before the restore",
    )

    def __init__(self, reason: str, repair: str) -> None:
        self.reason = reason
        self.repair = repair


class Difference(NamedTuple):
    name: str  # what the Saver asks for
    shape: str
    nearest: str  # the checkpoint's entry, or none
    saved_shape: str
    cause: Cause
    ours: str = ""
    theirs: str = ""


class Search(NamedTuple):
    """Where a program looked for a checkpoint in vain."""

    path: str
    function: str
    at: Location | None
    reason: str  # what is at that path
    instead: str = ""  # a path at which the same call finds one

    def note(self) -> Note:
        found = f"`{self.function}` finds no checkpoint at `{self.path}`: {self.reason}"
        return Note(found, self.at)

    @property
    def repair(self) -> str:
        if self.instead:
            return f"a checkpoint is at `{self.instead}`; if it is the one, pass that path"
        if self.function == "import_meta_graph":
            return f"{_PASS_PREFIX}, with `.meta` added"
        if self.function in ("restore", "checkpoint_exists"):
            return _PASS_PREFIX
        return f"pass {_SAVED_FOLDER}"


def checkpoint_mismatch(
    path: str,
    differences: Sequence[Difference],
    asked: int,
    restored_at: Location | None,
    *,
    created_at: Location | None,
    is_silent: bool,
    evidence: Sequence[Note] = (),
) -> Finding:
    first = differences[0]
    fault = "is not in the checkpoint"
    if first.nearest == first.name:
        fault = f"is {first.shape} in the graph but {first.saved_shape} in the checkpoint"
    count = f"; {len(differences)} of {asked} variables don't match" if differences[1:] else ""
    first_by_cause: dict[Cause, Difference] = {}
    for each in differences:
        first_by_cause.setdefault(each.cause, each)
    notes = [*pointing(f"this creates `{first.name}`", created_at)]
    notes.append(Note(f"the checkpoint is `{path}`"))
    for each in first_by_cause.values():
        ours, theirs = (f"`{part}`" if part else "none" for part in (each.ours, each.theirs))
        notes.append(Note(f"likely cause: {each.cause.reason.format(ours=ours, theirs=theirs)}"))
    return Finding(
        "checkpoint-mismatch",
        ERROR,
        f"the variable `{first.name}` {fault}{count}",
        restored_at,
        "this raises no error, and takes the saved shape" if is_silent else "this restore fails",
        (*notes, *evidence),
        first.cause.repair,
        Table.capped(
            ("in the graph", "shape", "nearest in the checkpoint", "saved shape"),
            [(d.name, d.shape, d.nearest or "(none)", d.saved_shape) for d in differences],
        ),
    )


def mismatch_in_log(
    name: str, cause: Cause, restored_at: Location | None, other: Cause | None = None
) -> Finding:
    """A log names one variable that the checkpoint lacks, and none whose shape differs."""
    return Finding(
        "checkpoint-mismatch",
        ERROR,
        f"the variable `{name}` is not in the checkpoint"
        if name
        else "a variable has another shape in the checkpoint than in the graph",
        restored_at,
        "this restore fails",
        (
            Note(f"likely cause: {cause.reason}"),
            *([Note(f"or {other.reason}: then {other.repair}")] if other else []),
            Note("`tfdoctor run` lists each difference, beside the checkpoint's nearest name"),
        ),
        cause.repair,
    )


def restore_from_none(restored_at: Location | None, search: Search | None) -> Finding:
    return Finding(
        "checkpoint-not-found",
        ERROR,
        "the path to restore from is None",
        restored_at,
        "there is nothing to restore",
        (search.note(),) if search else (),
        search.repair if search else _PASS_PREFIX,
    )


def restore_from_none_in_log(restored_at: Location | None) -> Finding:
    searches = "`latest_checkpoint` and `get_checkpoint_state`"
    return restore_from_none(restored_at, None)._replace(
        notes=(Note(f"{searches} give None where they find no checkpoint"),),
        help=f"give that call {_SAVED_FOLDER}",
    )


def restore_from_wrong_path(search: Search) -> Finding:
    return Finding(
        "checkpoint-not-found",
        ERROR,
        f"there is no checkpoint at `{search.path}`",
        search.at,
        "there is nothing to restore",
        (Note(search.reason),),
        search.repair,
    )


def wrong_path_in_log(path: str, used_at: Location | None, *, is_meta_graph: bool) -> Finding:
    """A log doesn't show what is at the path."""
    function = "restore"
    reason = "a checkpoint's path is the prefix of its files, without `.index` or `.data-...`"
    if is_meta_graph:
        function = "import_meta_graph"
        reason = "the graph's file is named after the checkpoint, with its step if it has one"
    return restore_from_wrong_path(Search(path, function, used_at, reason))


def untrained_weights(search: Search, used_at: Location | None) -> Finding:
    return Finding(
        "checkpoint-not-found",
        WARNING,
        f"no checkpoint is found at `{search.path}`, so the program uses untrained weights",
        search.at,
        f"`{search.function}` finds nothing",
        (Note(search.reason), untrained_use(used_at)),
        f"{search.repair}; raise an error where there is none",
    )


def untrained_use(used_at: Location | None) -> Note:
    return Note("this run uses initial values, which are never trained or restored", used_at)
