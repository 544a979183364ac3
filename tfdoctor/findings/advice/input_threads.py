"""Wording for input threads that are started, stopped or joined at the wrong time, or never."""

from __future__ import annotations

from typing import Sequence

from tfdoctor.findings import ERROR, WARNING, Finding, Location, Note
from tfdoctor.findings.advice import Spelling, before, near, pointing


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
        (
            *pointing("the threads start here, and run until a stop is requested", started_at),
            *evidence,
        ),
        f"call `{coordinator}.request_stop()`{_before_join(joined_at)}",
    )


def _before_join(joined_at: Location | None) -> str:
    return before(joined_at, joined_at) if joined_at else " before the `join`"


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


def close_before_stop_in_log(started_at: Location | None) -> Finding:
    """A log doesn't show what closed the session."""
    return close_before_stop(None, None, started_at, by_block=False)._replace(
        help="call `request_stop()` and `join` before the session closes or its `with` block ends"
    )


def release_feeder(queue: str) -> Note:
    return Note(
        f"`request_stop()` doesn't wake a thread that is blocked on `{queue}`: also run the queue's"
        " `close(cancel_pending_enqueues=True)`, and catch `CancelledError` in the thread"
    )


def join_on_blocked_feeder(
    joined_at: Location | None, started_at: Location | None, queue: str
) -> Finding:
    waiter = "`join`" if joined_at else "at exit, Python"
    return Finding(
        "join-without-stop",
        ERROR,
        f"{waiter} waits for a thread that is blocked on the full queue `{queue}`",
        joined_at or started_at,
        "this never returns" if joined_at else "this thread never ends",
        (*pointing("the thread starts here", joined_at and started_at), release_feeder(queue)),
        "stop the thread with `request_stop()` and close its queue"
        + (before(joined_at, joined_at) if joined_at else " before the program ends"),
    )


def join_without_coordinator(joined_at: Location | None, started_at: Location | None) -> Finding:
    return join_without_stop(joined_at, started_at, "coord")._replace(
        help=f"pass a `Coordinator` as `coord`{near(started_at, joined_at)}, and call"
        f" `coord.request_stop()`{_before_join(joined_at)}"
    )


def exit_without_stop(started_at: Location | None, *, has_coordinator: bool) -> Finding:
    first = "" if has_coordinator else "start them with a `Coordinator`, and "
    return Finding(
        "join-without-stop",
        ERROR,
        "at exit, Python waits for the input threads, but nothing has asked them to stop",
        started_at,
        "these threads are not daemons, and never end",
        help=f"{first}call `coord.request_stop()` and `coord.join` in a `finally` block",
    )


def producer_died(
    queue: str,
    raised_at: Location | None,
    error: Note | None,
    started_at: Location | None,
    effect: Note,
    *,
    callers: Sequence[Location | None] = (),
    is_hang: bool = True,
    evidence: Sequence[Note] = (),
) -> Finding:
    prevention = (
        "close the queue in the thread's `finally` block, so that an error can't hang the run"
        if is_hang
        else "`coord.join` raises an error that the thread gave to its coordinator"
    )
    return Finding(
        "producer-died",
        ERROR,
        f"the thread that fills {f'the queue `{queue}`' if queue else 'a queue'} died of an error",
        raised_at or started_at,
        "this raised it" if raised_at else "it starts here",
        (
            *([error] if error else []),
            *(Note("called from here", caller) for caller in callers),
            *pointing("the thread starts here", started_at),
            effect,
            *evidence,
        ),
        f"mend that error, or catch it and skip the bad item; {prevention}",
    )


def producer_ended(
    queue: str,
    run_at: Location | None,
    queue_at: Location | None,
    *,
    started_at: Location | None,
    filled_at: Location | None,
    unused_enqueue: Location | None,
    was_filled: bool,
    evidence: Sequence[Note] = (),
) -> Finding:
    """`started_at` is None if no thread that has ended is known to have fed the queue."""
    repair = (
        "run the queue's `close()` after the last enqueue, best in a `finally` block, and catch"
        " `OutOfRangeError` around this run; or enqueue as much as is taken"
    )
    if started_at:
        message = f"the thread that fills the queue `{queue}` ended without closing it"
    elif was_filled:
        message = f"the queue `{queue}` has too few elements, and nothing fills or closes it"
    else:
        message = f"nothing ever fills the queue `{queue}`"
        repair = "run its enqueue op first, or from a thread or a `QueueRunner` that is started"
    return Finding(
        "producer-died",
        ERROR,
        message,
        run_at or queue_at,
        "this run waits on it forever" if run_at else "a queue runner waits on it forever",
        (
            *pointing("the thread starts here", started_at),
            *pointing("this filled the queue", filled_at),
            *pointing("this enqueue op is built, and never run", unused_enqueue),
            *pointing("this creates the queue", queue_at),
            *evidence,
        ),
        repair,
    )


def queue_is_full(queue: str, run_at: Location | None, queue_at: Location | None) -> Finding:
    return Finding(
        "producer-died",
        ERROR,
        f"the queue `{queue}` is full, and no thread takes from it",
        run_at,
        "this run waits for room forever",
        pointing("this creates the queue", queue_at),
        "raise the queue's `capacity`, or enqueue from another thread than the one that dequeues",
    )


def still_waiting(
    waits_at: Location | None, queues: str, seconds: float, busy: Sequence[Location | None]
) -> str:
    """`queues` is empty for a `join`."""
    place = f" at {waits_at}" if waits_at else ""
    subject = (
        f"the run{place} takes from {queues}"
        if queues
        else f"a join{place} needs input threads to end"
    )
    threads = ", ".join(sorted({str(each) for each in busy})[:3])
    hope = f"; other threads are at {threads}" if threads else ""
    return f"still waiting after {seconds:.0f} s: {subject}{hope}. The program goes on."
