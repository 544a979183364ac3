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


def missing_file(
    path: str, read_at: Location | None, *, has_invisible: bool, evidence: Sequence[Note] = ()
) -> Finding:
    return _empty_input(
        f"the input file {path} does not exist",
        read_at,
        "the file is opened here",
        evidence,
        "remove the invisible characters from each name where the list is made, as with `strip()`"
        if has_invisible
        else "correct the path, or take it off the list of files",
    )


def no_files(
    patterns: Sequence[str], listed_at: Location | None, *, evidence: Sequence[Note] = ()
) -> Finding:
    return _empty_input(
        f"no file matches {' or '.join(patterns)}" if patterns else "the list of files is empty",
        listed_at,
        "this input has no file to read",
        evidence,
        "correct the folder or the pattern that the files are listed from",
    )


def no_records(
    files: str, unit: str, read_at: Location | None, *, evidence: Sequence[Note] = ()
) -> Finding:
    return _empty_input(
        f"the input is empty: 0 {unit}s in {files}",
        read_at,
        "there is nothing to read",
        evidence,
        "check the code that writes the data: it must write something, and close its writer"
        " before the data is read",
    )


def short_input(
    amount: str,
    batch: int,
    batched_at: Location | None,
    *,
    is_dataset: bool,
    evidence: Sequence[Note] = (),
) -> Finding:
    keep = (
        "`drop_remainder=False`"
        if is_dataset
        else ("`allow_smaller_final_batch=True` (on a queue of your own, `dequeue_up_to`)")
    )
    return _empty_input(
        f"the input ends before its first batch: {amount}, batch of {batch}",
        batched_at,
        "this gives out only full batches",
        evidence,
        f"supply more data, lower the batch size, or keep the short batch with {keep}",
    )


def too_little_input() -> Finding:
    """For a log, which shows neither the files nor how much they hold."""
    return _empty_input(
        "an input file is missing or empty, or there is less data than one batch",
        None,
        "",
        (),
        "check that each listed file exists, and count the records against the batch size",
    )


def _empty_input(
    message: str, place: Location | None, label: str, evidence: Sequence[Note], repair: str
) -> Finding:
    return Finding("empty-input", ERROR, message, place, label, tuple(evidence), repair)


# By the name of the message's symptom.
_REPAIRS = {
    "DAMAGED_RECORDS": "give the reader the compression that the file was written with; if the"
    " file is cut off or damaged, write it again and close the writer",
    "BAD_FEATURE": "make the feature's name, type and length match what the records hold, or give"
    " it a `default_value` if only some records have it",
    "BAD_SIZE": "decode with the dtype that the data was written in, and reshape to the size that"
    " it has; if sizes vary, resize or pad each element before batching",
    "BAD_IMAGE": "repair the image, or leave it out of the input",
    "BAD_CSV": "correct the line, or make `record_defaults` match the columns; skip a header line",
}


def input_thread_failed(
    said: str,
    failed_at: Location | None,
    *,
    in_thread: bool,
    culprit: str | None = None,
    symptom: str = "",
    evidence: Sequence[Note] = (),
) -> Finding:
    who = "an input thread died" if in_thread else "the input pipeline failed"
    return Finding(
        "input-thread-failed",
        ERROR,
        f"{who}{f' on {culprit}' if culprit else ''}: {said}",
        failed_at,
        "this step of the pipeline failed",
        tuple(evidence),
        _REPAIRS.get(symptom, "correct this step, or the data that it is given"),
    )


def input_thread_failed_unseen() -> Finding:
    """For a log that shows only the closed queue."""
    return input_thread_failed("reading or decoding failed", None, in_thread=True)._replace(
        help="call `coord.request_stop()` and `coord.join(threads)` in a `finally` block, which"
        " raises the thread's own error"
    )
