"""Wording for input threads that are started, stopped or joined at the wrong time, or never."""

from __future__ import annotations

from typing import Sequence

from tfdoctor.findings import ERROR, WARNING, Finding, Location, Note
from tfdoctor.findings.advice import Spelling, before, near


def queue_runners_not_started(
    run_at: Location | None,
    queue_at: Location | None,
    spelling: Spelling,
    *,
    repair_before: Location | None = None,
    condition: str = "",
    started_late: Location | None = None,
    idle_threads: Location | None = None,
    uncollected_runner: Location | None = None,
    by_initializer: bool = False,
    evidence: Sequence[Note] = (),
) -> Finding:
    """`uncollected_runner` is one that `start_queue_runners` would not find.

    `idle_threads` is a call that makes the threads without starting them. `by_initializer` says
    that the run initializes a variable from the queue.
    """
    notes = [Note("this creates the queue, which stays empty until its runner starts", queue_at)]
    where = before(repair_before or run_at, run_at)
    start = f"`{spelling.tf}.train.start_queue_runners({spelling.session})`"
    repair = f"call {start}{where}"
    if by_initializer:
        notes.append(Note("a variable takes its initial value from that queue"))
    if started_late:
        condition = "before this run"
        notes.append(Note("they start only here", started_late))
        repair = f"move the start{near(started_late, run_at)} to{where}"
    elif idle_threads:
        notes.append(Note("this makes their threads, and starts none", idle_threads))
        repair = f"pass `start=True`{near(idle_threads, run_at)}"
    elif uncollected_runner:
        notes.append(Note("this runner is not in the graph's collection", uncollected_runner))
        start = f"`create_threads({spelling.session}, daemon=True, start=True)`"
        repair = (
            f"call the runner's {start}{where}, or pass it to"
            f" `{spelling.tf}.train.add_queue_runner` before `start_queue_runners`"
        )
    return Finding(
        "queue-runners-not-started",
        ERROR,
        f"the queue runners are {f'not started {condition}' if condition else 'never started'}",
        run_at,
        "this run waits for them forever",
        (*notes, *evidence),
        repair,
    )


def queue_created_after_start(
    run_at: Location | None,
    queue_at: Location | None,
    started_at: Location | None,
    *,
    evidence: Sequence[Note] = (),
) -> Finding:
    return Finding(
        "queue-created-after-start",
        ERROR,
        "a queue is created after the runners start, so nothing fills it",
        run_at,
        "this run waits on it forever",
        (
            Note("this starts only the runners that exist by then", started_at),
            Note("the queue and its runner are created here", queue_at),
            *evidence,
        ),
        f"build the whole input pipeline before `start_queue_runners`{near(started_at, run_at)}",
    )


def join_without_stop(
    joined_at: Location | None,
    started_at: Location | None,
    coordinator: str,
    *,
    stops_elsewhere: bool = False,
    evidence: Sequence[Note] = (),
) -> Finding:
    asked = "has asked them to stop on this path" if stops_elsewhere else "has asked them to stop"
    return Finding(
        "join-without-stop",
        ERROR,
        f"`join` waits for the input threads, but nothing {asked}",
        joined_at,
        "this never returns",
        (Note("the threads start here, and run until a stop is requested", started_at), *evidence),
        f"call `{coordinator}.request_stop()`{before(joined_at, joined_at)}",
    )


def close_before_stop(
    stopped_at: Location | None,
    closed_at: Location | None,
    started_at: Location | None,
    *,
    by_block: bool,
    evidence: Sequence[Note] = (),
) -> Finding:
    """`stopped_at` is None if no stop was requested at all."""
    place = stopped_at or closed_at
    closing = "the end of this block" if by_block else "this"
    limit = "the end of the `with` block" if by_block else "`close`"
    return Finding(
        "close-before-stop",
        WARNING,
        "the session closes while its input threads are still running",
        place,
        "this comes too late" if stopped_at else "the threads are still running",
        (
            *([Note(f"{closing} closes the session", closed_at)] if stopped_at else []),
            Note("the threads start here, and die of `CancelledError` at the close", started_at),
            *evidence,
        ),
        f"call `request_stop()` and `join` before {limit}{near(closed_at, place)}",
    )
