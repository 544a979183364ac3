"""Wording for faults in how a graph is built."""

from __future__ import annotations

from typing import Sequence

from tfdoctor.findings import ERROR, WARNING, Finding, Location, Note
from tfdoctor.findings.advice import near


def ops_in_loop(
    built_at: Location | None,
    loop_at: Location | None,
    *,
    assigns: bool = False,
    evidence: Sequence[Note] = (),
) -> Finding:
    repair = f"build it once, before the loop{near(loop_at, built_at)}, and"
    return Finding(
        "ops-in-loop",
        WARNING,
        "the step loop adds ops to the graph on every pass",
        built_at,
        "this makes a new op each time",
        (Note("a graph never drops an op, so steps get slower and memory grows"), *evidence),
        f"{repair} `assign` from a `placeholder` that you feed; or use the variable's `load`"
        if assigns
        else f"{repair} feed what changes through a `placeholder`",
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
    evidence: Sequence[Note] = (),
) -> Finding:
    """`between_runs` says that a session is running steps, so a fetched value was meant."""
    return Finding(
        "tensor-as-bool",
        ERROR,
        "Python tests the truth of a graph tensor, which has no value yet",
        tested_at,
        "TensorFlow raises `TypeError` here",
        (Note("this makes the tensor", created_at), *evidence),
        "test the value that the session's `run` returns for it, not the tensor"
        if between_runs
        else f"branch in the graph with `{tf}.cond`, or pass a Python `bool`; to ask whether a"
        " tensor was given, use `is not None`",
    )
