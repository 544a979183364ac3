"""Wording for faults in how a graph is built."""

from __future__ import annotations

from typing import Sequence

from tfdoctor.findings import ERROR, WARNING, Finding, Location, Note, first_few
from tfdoctor.findings.advice import near, pointing


def ops_in_loop(
    built_at: Location | None,
    loop_at: Location | None,
    *,
    assigns: bool = False,
    varies: bool = True,
    evidence: Sequence[Note] = (),
) -> Finding:
    """`varies` says that the op may take a value that changes from pass to pass."""
    repair = f"build it once, before the loop{near(loop_at, built_at)}"
    if assigns:
        repair += ", and `assign` from a `placeholder` that you feed; or use the variable's `load`"
    elif varies:
        repair += ", and feed what changes through a `placeholder`"
    return Finding(
        "ops-in-loop",
        WARNING,
        "the step loop adds ops to the graph on every pass",
        built_at,
        "this makes a new op each time",
        (Note("a graph never drops an op, so steps get slower and memory grows"), *evidence),
        repair,
    )


def update_ops_not_run(
    trained_at: Location, norm_at: Location, tf: str, *, collected_at: Location | None = None
) -> Finding:
    """`collected_at` reads the collection before the layer has added to it."""
    notes = [Note("this layer's averages keep their first values, which evaluation uses", norm_at)]
    updates = f"{tf}.get_collection({tf}.GraphKeys.UPDATE_OPS)"
    repair = f"build this inside `with {tf}.control_dependencies({updates}):`"
    if collected_at:
        notes.append(Note("this reads `UPDATE_OPS` before the layer exists", collected_at))
        repair = (
            f"move the `get_collection`{near(collected_at, trained_at)} after the model is built"
        )
    return Finding(
        "update-ops-not-run",
        WARNING,
        "training never updates the moving averages of batch normalization",
        trained_at,
        "this step doesn't run the `UPDATE_OPS`",
        tuple(notes),
        repair,
    )


def tensor_as_bool(
    tested_at: Location | None,
    created_at: Location | None,
    tf: str,
    *,
    between_runs: bool,
    builtin: str | None = None,
    evidence: Sequence[Note] = (),
) -> Finding:
    """`between_runs` says that a session is running steps, so a fetched value was meant.

    `builtin` is "max" or "min", if that function made the test.
    """
    repair = (
        f"branch in the graph with `{tf}.cond`, combine tests with `{tf}.logical_and` or"
        f" `{tf}.logical_or`, or pass a Python `bool`; to ask whether a tensor was given, use"
        " `is not None`"
    )
    if between_runs:
        repair = "test the value that the session's `run` returns for it, not the tensor"
    elif builtin:
        repair = f"use `{tf}.{builtin}imum` in place of Python's `{builtin}`"
    return Finding(
        "tensor-as-bool",
        ERROR,
        "Python tests the truth of a graph tensor, which has no value yet",
        tested_at,
        "TensorFlow raises `TypeError` here",
        (*pointing("this makes the tensor", created_at), *evidence),
        repair,
    )


def variable_exists(
    name: str,
    asked_at: Location | None,
    created_at: Location | None,
    tf: str,
    *,
    is_rerun: bool = False,
    evidence: Sequence[Note] = (),
) -> Finding:
    """`is_rerun` says that the same line of a notebook made it."""
    afresh = f"to run this cell again, start a new graph with `{tf}.reset_default_graph()`; "
    return _variable_reuse(
        f"the variable `{name}` already exists, and its scope doesn't allow `reuse`",
        asked_at,
        (*pointing("this made it first", created_at), *evidence),
        f"{afresh if is_rerun else ''}to share it, open its `variable_scope` with"
        f" `reuse={tf}.AUTO_REUSE`; for a separate variable, give it another name or scope",
    )


def variable_absent(
    name: str,
    asked_at: Location | None,
    reused_at: Location | None,
    tf: str,
    *,
    is_slot: bool = False,
    namesake: str | None = None,
    evidence: Sequence[Note] = (),
) -> Finding:
    """`is_slot` says that an optimizer asks. `namesake` is a like variable of another scope."""
    notes = [*pointing("this turns `reuse` on, for inner scopes too", reused_at)]
    where = near(reused_at, asked_at)
    repair = f"use `reuse={tf}.AUTO_REUSE`{where}, or create the variable before it is reused"
    if is_slot:
        notes.append(Note("an optimizer or a moving average must create variables of its own"))
        repair = (
            f"confine the `reuse`{where} to a `with {tf}.variable_scope({tf}.get_variable_scope(),"
            " reuse=True):` block around the shared model, and build this outside it"
        )
    elif namesake:
        notes.append(Note(f"the graph does have `{namesake}`"))
        repair = f"to share `{namesake}`, ask for it under that name; otherwise {repair}"
    return _variable_reuse(
        f"the variable `{name}` doesn't exist, and `reuse` forbids creating it",
        asked_at,
        (*notes, *evidence),
        repair,
    )


def variable_differs(
    name: str,
    asked_at: Location | None,
    created_at: Location | None,
    *,
    evidence: Sequence[Note] = (),
) -> Finding:
    return _variable_reuse(
        f"the variable `{name}` is reused with another shape or type",
        asked_at,
        (*pointing("this made it first", created_at), *evidence),
        "give this variable a name or scope of its own; to share it, ask for the same shape and"
        " type",
    )


def _variable_reuse(
    message: str, asked_at: Location | None, notes: tuple[Note, ...], repair: str
) -> Finding:
    label = "TensorFlow raises `ValueError` here"
    return Finding("variable-reuse", ERROR, message, asked_at, label, notes, repair)


def no_gradients(
    trained_at: Location | None,
    *,
    cause: Note | None = None,
    repair: str = "",
    evidence: Sequence[Note] = (),
) -> Finding:
    return Finding(
        "no-gradients",
        ERROR,
        "no path with a gradient leads from the loss to the variables",
        trained_at,
        "so nothing can be trained here",
        (*([cause] if cause else []), *evidence),
        repair
        or "compute the loss from these variables with differentiable ops only, and inside the"
        " `GradientTape` block if there is one",
    )


def gradient_cut(
    trained_at: Location | None, op: str, cut_at: Location | None, *, evidence: Sequence[Note] = ()
) -> Finding:
    """`op` is the type of an op, or the name of a function, that passes no gradient on."""
    kind = op.lower().replace("_", "")
    repair = (
        f"compute the loss from the values before `{op}`, such as the logits, and keep `{op}` for"
        " metrics"
    )
    if kind == "stopgradient":
        repair = f"take the `stop_gradient`{near(cut_at, trained_at)} off the path to the loss"
    elif "pyfunc" in kind or "numpy" in kind or op.startswith("np."):
        repair = f"use TensorFlow's own ops in place of `{op}`{near(cut_at, trained_at)}"
    elif kind.startswith("assign"):
        repair = "compute the loss from the assigned value itself, not from the assignment"
    cause = Note(f"`{op}` has no gradient, and cuts the path", cut_at)
    return no_gradients(trained_at, cause=cause, repair=repair, evidence=evidence)


def gradient_into_labels(trained_at: Location | None, loss_at: Location | None) -> Finding:
    return no_gradients(
        trained_at,
        cause=Note("the model's output is given as `labels`, which get no gradient", loss_at),
        repair="pass the model's output as the logits, and the targets as the labels",
    )


def loss_without_variables(
    trained_at: Location | None, loss_at: Location | None, variables: Sequence[str]
) -> Finding:
    shown = first_few([f"`{name}`" for name in variables], 3, "or")
    return no_gradients(
        trained_at,
        cause=Note(f"the loss doesn't depend on {shown}", loss_at),
        repair="compute the loss from the model's output tensor, or train the variables that the"
        " loss does use",
    )


def outside_tape(
    trained_at: Location | None, name: str, computed_at: Location | None, tape_at: Location | None
) -> Finding:
    return no_gradients(
        trained_at,
        cause=Note(f"`{name}` is computed outside the `GradientTape` block", computed_at),
        repair=f"compute `{name}` inside the `GradientTape` block{near(tape_at, trained_at)}",
        evidence=pointing("the tape records only what runs in this block", tape_at),
    )
