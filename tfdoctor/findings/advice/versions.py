"""Wording for code that was written for another version of TensorFlow."""

from __future__ import annotations

import enum
from typing import NamedTuple, Sequence

from tfdoctor.findings import ERROR, Finding, Location, Note, Table, counted, first_few
from tfdoctor.findings.advice import near

_MOST_NAMED = 2


class Cause(enum.Enum):
    """Why a name is missing. Each has one route, and gives one finding for a file."""

    MOVED = "is under `compat.v1` in TensorFlow 2"
    CONTRIB = "is gone: neither TensorFlow 2 nor `compat.v1` has `contrib`"
    KERAS_3 = "needs Keras 2, and TensorFlow 2.16 and later come with Keras 3"
    ESTIMATOR = "is gone: Estimator was removed in TensorFlow 2.16"
    BEFORE_1 = "was removed in TensorFlow 1.0"
    ONLY_IN_2 = "is not part of the TensorFlow 1 API"
    GONE = "is not in this version of TensorFlow"


class Missing(NamedTuple):
    cause: Cause
    name: str  # below `tensorflow` or `tensorflow.compat.v1`, such as "train.Saver"
    rename: str = ""  # the full name of what does the same with the same arguments
    hint: str = ""  # what to do where a rename isn't enough; `{v1}` reaches the 1.x API


class Use(NamedTuple):
    missing: Missing
    written: str  # such as "tf.train.Saver"
    location: Location | None


class Imports(NamedTuple):
    """How a file reaches TensorFlow."""

    alias: str = "tf"
    is_compat: bool = False  # the alias is `tensorflow.compat.v1`
    location: Location | None = None
    can_switch: bool = True  # importing `compat.v1` in its place would break nothing
    is_switched: bool = False  # and that is known to be the better route

    @property
    def v1(self) -> str:
        return self.alias if self.is_compat else f"{self.alias}.compat.v1"

    def spell(self, name: str) -> str:
        if name.startswith("tensorflow.compat.v1."):
            return name.replace("tensorflow.compat.v1", self.v1, 1)
        return name.replace("tensorflow", self.alias, 1) if name.startswith("tensorflow.") else name


def removed_api(
    uses: Sequence[Use],
    imports: Imports,
    *,
    needs_graph_mode: bool = False,
    is_entry: bool = True,
    evidence: Sequence[Note] = (),
) -> Finding:
    """The uses have one cause. `needs_graph_mode` says that eager execution is yet to go off.

    Without `is_entry`, turning it off falls to another file of the program.
    """
    first = uses[0]
    by_name: dict[str, list[Use]] = {}
    for use in uses:
        by_name.setdefault(use.written, []).append(use)
    rows = [
        (name, _lines(each), _instead(each[0].missing, imports).replace("`", ""))
        for name, each in by_name.items()
    ]
    columns = ("name", "line", "instead")[: 3 if any(row[2] for row in rows) else 2]
    notes = list(evidence)
    if needs_graph_mode and first.missing.cause is Cause.MOVED:
        notes.append(Note("this is graph code, and TensorFlow 2 starts with eager execution on"))
    route = _route([each[0] for each in by_name.values()], imports, needs_graph_mode and is_entry)
    if needs_graph_mode and not is_entry and first.missing.cause is Cause.MOVED:
        route += "; the program must call `disable_v2_behavior()` once, before it builds anything"
    others = len(by_name) - 1
    likewise = f"; the same goes for {counted(others, 'more name')}"
    return Finding(
        "removed-api",
        ERROR,
        f"`{first.written}` {first.missing.cause.value}{likewise if others else ''}",
        first.location,
        f"the first of {len(uses)} uses in this file" if len(uses) > 1 else "",
        tuple(notes),
        route,
        Table(columns, tuple(row[: len(columns)] for row in rows)) if len(uses) > 1 else None,
    )


def _lines(uses: Sequence[Use]) -> str:
    places = dict.fromkeys(
        str(at.line) if at.cell is None else f"cell {at.cell}:{at.line}"
        for at in (use.location for use in uses)
        if at
    )
    return first_few(list(places), 3)


def _instead(missing: Missing, imports: Imports) -> str:
    if missing.cause in (Cause.MOVED, Cause.KERAS_3):
        return ""
    if missing.rename:
        return f"`{imports.spell(missing.rename)}`"
    return missing.hint.format(v1=imports.v1)


def _route(uses: Sequence[Use], imports: Imports, needs_graph_mode: bool) -> str:
    first = uses[0]
    cause = first.missing.cause
    if cause is Cause.MOVED:
        return _through_compat(uses, imports, needs_graph_mode)
    if cause is Cause.KERAS_3:
        moved = [use for use in uses if use.missing.rename]
        return (
            "install `tf-keras`, list it in your requirements, and set `TF_USE_LEGACY_KERAS=1`"
            " in the environment before TensorFlow is imported"
            + (f"; also {_through_compat(moved, imports, needs_graph_mode)}" if moved else "")
        )
    if cause is Cause.ESTIMATOR:
        return (
            "require `tensorflow>=2.15,<2.16`, the last release with Estimator, which needs"
            " Python 3.11 or older"
        )
    if cause is Cause.ONLY_IN_2:
        return "on TensorFlow 2, reach it through `import tensorflow`, not through `compat.v1`"
    known = [use for use in uses if _instead(use.missing, imports)]
    steps = [f"for `{use.written}`, use {_instead(use.missing, imports)}" for use in known]
    if len(steps) > _MOST_NAMED:
        steps = ["replace each name as the table says"]
    if any("tf_slim" in use.missing.rename + use.missing.hint for use in uses):
        steps.append("`tf_slim` comes from `pip install tf-slim`")
    if any("rnn_cell" in use.missing.rename + use.missing.hint for use in uses):
        steps.append("from 2.16 on, `rnn_cell` needs `tf-keras` and `TF_USE_LEGACY_KERAS=1`")
    if len(known) < len(uses):
        lost = next(use for use in uses if use not in known)
        if cause is Cause.CONTRIB:
            steps.append(f"rewrite `{lost.written}`, or stay on 1.15 with `import tensorflow`")
        else:
            steps.append(f"rewrite `{lost.written}`, or pin a TensorFlow that has it")
    return "; ".join(steps)


def _through_compat(uses: Sequence[Use], imports: Imports, needs_graph_mode: bool) -> str:
    first = uses[0]
    switch = (
        f"change the import{near(imports.location, first.location)} to"
        f" `import tensorflow.compat.v1 as {imports.alias}`"
    )
    if needs_graph_mode and imports.can_switch:
        return f"{switch}, and call `{imports.alias}.disable_v2_behavior()` after it"
    if imports.is_switched:
        return switch
    rename = f"write `{imports.spell(first.missing.rename)}`"
    if len(uses) > 1:
        rename += ", and likewise for the others"
    if needs_graph_mode:
        return f"{rename}, and call `{imports.v1}.disable_v2_behavior()` after the imports"
    if imports.can_switch:
        return f"{rename}; or, if the whole file is TensorFlow 1 code, {switch}"
    return rename


def unmerged_summaries(
    written_at: Location | None, merged_at: Location | None, written: str, v1: str
) -> Finding:
    return Finding(
        "removed-api",
        ERROR,
        f"`{written}` is the TensorFlow 2 function, whose summaries `merge_all` doesn't collect",
        written_at,
        "this adds nothing to the graph's summaries",
        (Note("this leaves them out, and returns `None` if there are no others", merged_at),),
        f"write `{v1}.summary.{written.rpartition('.')[2]}`, and likewise for the other summaries",
    )


def eager_mode_conflict(
    used_at: Location | None,
    what: str,
    v1: str,
    *,
    imported_at: Location | None = None,
    call_after: Location | None = None,
    enabled_at: Location | None = None,
    disabled_at: Location | None = None,
    starts_eager: bool = True,
    needs_eager: bool = False,
    evidence: Sequence[Note] = (),
) -> Finding:
    """`what` needs a graph, such as "`tf.placeholder`". `disabled_at` comes too late.

    `needs_eager` says that the rest of the program would break in graph mode.
    """
    cause = Note("TensorFlow 2 starts with eager execution on", imported_at)
    after = call_after or imported_at
    where = f"the import{near(after, used_at)}" if after else "importing TensorFlow"
    repair = f"call `{v1}.disable_v2_behavior()` right after {where}"
    if enabled_at or not starts_eager:
        cause = Note("`enable_eager_execution` turns eager execution on", enabled_at)
        repair = (
            f"replace that call{near(enabled_at, used_at)} with `{v1}.disable_v2_behavior()`; to"
            f" keep eager code, build the graph inside `with {v1}.Graph().as_default():`"
        )
    elif disabled_at:
        cause = Note("this turns eager execution off too late", disabled_at)
        repair = f"move the call{near(disabled_at, used_at)} to right after {where}"
    elif needs_eager:
        repair = (
            "the rest of the program runs eagerly, so do without this, or build and run that part"
            f" inside `with {v1}.Graph().as_default():`"
        )
    return Finding(
        "eager-mode-conflict",
        ERROR,
        f"{what} needs graph mode, but eager execution is on",
        used_at,
        "this works only in a graph",
        (cause, *evidence),
        repair,
    )


def eager_gradients(used_at: Location | None, what: str, v1: str) -> Finding:
    """In a program without a session, turning eager execution off would break the rest."""
    return eager_mode_conflict(used_at, what, v1)._replace(
        help="compute the loss inside `with tf.GradientTape() as tape:` and use `tape.gradient`;"
        f" in a program that runs a session, call `{v1}.disable_v2_behavior()` after the imports"
    )
