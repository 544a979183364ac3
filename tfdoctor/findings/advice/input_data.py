"""Wording for input that ends, never flows, or is fetched in pieces."""

from __future__ import annotations

from typing import Sequence

from tfdoctor.findings import ERROR, WARNING, Finding, Location, Note
from tfdoctor.findings.advice import near


def unhandled_end_of_input(
    run_at: Location | None,
    source_at: Location | None,
    tf: str,
    *,
    loop_at: Location | None = None,
    evidence: Sequence[Note] = (),
) -> Finding:
    return Finding(
        "unhandled-end-of-input",
        WARNING,
        "the input is finite, and nothing catches the `OutOfRangeError` at its end",
        run_at,
        "this run raises it when the input is used up",
        (Note("this input ends after a fixed amount of data", source_at), *evidence),
        f"put the loop{near(loop_at, run_at)} in a `try` with `except {tf}.errors.OutOfRangeError`",
    )


def shuffle_capacity(
    created_at: Location | None,
    capacity: float | None,
    minimum: float | None,
    *,
    evidence: Sequence[Note] = (),
) -> Finding:
    known = capacity is not None and minimum is not None
    return Finding(
        "shuffle-capacity",
        ERROR,
        f"`min_after_dequeue` ({minimum}) is not below `capacity` ({capacity})"
        if known
        else "`min_after_dequeue` is not below `capacity`",
        created_at,
        "this queue could never give out an element",
        (Note("TensorFlow rejects it, when it is built or at its first run"), *evidence),
        "make `capacity` larger than `min_after_dequeue`, by a few batches",
    )


def split_batch_fetch(
    second_at: Location, first_at: Location, used_at: Location, *, evidence: Sequence[Note] = ()
) -> Finding:
    return Finding(
        "split-batch-fetch",
        WARNING,
        "two outputs of one input are fetched by separate runs, so they don't match",
        second_at,
        "this run takes the next element",
        (
            Note("this run takes one element, and drops its other outputs", first_at),
            Note("the two results are used together here", used_at),
            *evidence,
        ),
        "fetch both in one call of the session's `run`, as a list",
    )
