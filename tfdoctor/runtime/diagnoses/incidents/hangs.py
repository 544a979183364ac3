"""Nothing fills a queue, or nothing stops the threads that a `join` waits for."""

from __future__ import annotations

from typing import Any, Iterator, Sequence

from tfdoctor.findings import Finding, Note
from tfdoctor.findings.advice import input_threads as advice
from tfdoctor.runtime.diagnoses import Diagnosis, examines
from tfdoctor.runtime.diagnoses.thread_endings import feeder_died
from tfdoctor.runtime.graphs import graph
from tfdoctor.runtime.graphs.graph import Op
from tfdoctor.runtime.hangs.stalls import Join, Stall, Unexplained, Verdict
from tfdoctor.runtime.recording import workers
from tfdoctor.runtime.recording.history import tick
from tfdoctor.runtime.user_code import bindings, loops, spelling, stack, syntax
from tfdoctor.runtime.user_code.locations import RUNS, SPAWNS, STARTS, locate, locate_op


@examines(Verdict)
def causes_of_hang(verdict: Verdict) -> Iterator[Diagnosis]:
    yield from verdict.causes


@examines(Unexplained)
def unfilled_queue(subject: Unexplained) -> Iterator[Diagnosis]:
    stall = subject.stall
    queue = stall.starved[-1]
    if stall.is_full:
        run_at = locate(stall.stack, RUNS)
        yield Diagnosis(advice.queue_is_full(queue.name, run_at, locate_op(queue)), tick())
        return
    evidence = []
    if queue is not stall.queue:
        evidence.append(
            Note(f"the run takes from `{stall.queue.name}`, which waits for `{queue.name}`")
        )
    record = stall.record
    known = [
        *record.graph.get_collection("queue_runners"),
        *record.state(workers.Threads).unstarted,
    ]
    runner = next((each for each in known if _fills(each.enqueue_ops, queue)), None)
    is_started = any(_fills(start.enqueue_ops, queue) for start in record.starts.copy().values())
    was_filled = record.attempted.first_run_of(graph.enqueues(queue)) is not None
    if not is_started and runner is not None:
        yield Diagnosis(_not_started(stall, queue, runner, evidence), tick())
    elif not is_started and not was_filled and _runner_ops(queue):
        yield Diagnosis(_not_started(stall, queue, None, evidence), tick())
    else:
        yield _no_producer(stall, queue, evidence, by_runner=is_started)


@examines(Join)
def endless_join(join: Join) -> Iterator[Diagnosis]:
    joined_at = locate(join.stack, ["join"])
    started_at = locate(join.started, STARTS)
    if join.full_queue is not None:
        finding = advice.join_on_blocked_feeder(joined_at, started_at, join.full_queue)
    elif not join.stack:
        finding = advice.exit_without_stop(started_at, has_coordinator=join.has_coordinator)
    elif not join.has_coordinator:
        finding = advice.join_without_coordinator(joined_at, started_at)
    else:
        finding = advice.join_without_stop(joined_at, started_at, _coordinator(join, joined_at))
    yield Diagnosis(finding, tick())


def _coordinator(join: Join, joined_at: Any) -> str:
    """The receiver of `join`, unless that is a thread: then what the threads were started with."""
    call = joined_at.source_line[(joined_at.column or 1) - 1 :].strip()
    receiver, found, arguments = call.partition(".join(")
    is_coordinator = found and (not arguments.startswith(")") or "coord" in receiver.lower())
    if is_coordinator:
        return str(receiver)
    if not join.started or bindings.scope_of(join.started[0]) is not bindings.scope_of(
        join.stack[0]
    ):
        return "coord"
    start = syntax.call_at(join.started[0], STARTS)
    given = (
        [*start.args[1:2], *(w.value for w in start.keywords if w.arg == "coord")] if start else []
    )
    return syntax.dotted(next(iter(given), None)) or "coord"


def _fills(enqueue_ops: Sequence[Any], queue: Op) -> bool:
    return queue in graph.queues_filled(map(graph.op_of, enqueue_ops))


def _runner_ops(queue: Op) -> list[Op]:
    """A `QueueRunner` builds its queue's close ops, so their traceback tells of it."""
    return [
        op
        for op in graph.suppliers(queue)
        if any(frame[0].endswith("queue_runner_impl.py") for frame in op.traceback or ())
    ]


def _not_started(stall: Stall, queue: Op, runner: Any, evidence: list[Note]) -> Finding:
    record = stall.record
    threads = record.state(workers.Threads)
    run_at, queue_at = locate(stall.stack, RUNS), locate_op(queue)
    evidence = [*evidence, Note(f"nothing fills the queue `{queue.name}`")]
    idle = threads.unstarted.get(runner, ())
    built = _runner_ops(queue)
    for version, started in threads.start_calls.copy():
        if runner is not None and not idle and max(op._id for op in (queue, *built)) > version:
            started_at = locate(started, STARTS)
            return advice.queue_created_after_start(run_at, queue_at, started_at, evidence=evidence)
        if runner is not None and not idle:
            message = "this call did not find its runner: it looks in the thread's default graph"
            evidence.append(Note(message, locate(started, STARTS)))
    roots = [run.roots for run in record.attempted.runs if run.stack == stall.stack]
    initializes = any(op.type.startswith("Assign") for op in _direct(roots[-1] if roots else ()))
    return advice.queue_runners_not_started(
        run_at,
        queue_at,
        spelling.spell(stall.stack),
        repair_before=locate(loops.hoist(stall.stack, stack.of_op(queue)), RUNS),
        condition="in this session" if threads.start_calls or record.starts else "",
        idle_threads=locate(idle, STARTS),
        uncollected_runner=None if runner else locate_op(built[0]),
        by_initializer=initializes,
        evidence=evidence,
    )


def _direct(roots: Sequence[Op]) -> list[Op]:
    """What a run of an initializer op groups."""
    return [op for root in roots if root.name.startswith("init") for op in root.control_inputs]


def _no_producer(stall: Stall, queue: Op, evidence: list[Note], *, by_runner: bool) -> Diagnosis:
    record = stall.record
    run_at, queue_at = locate(stall.stack, RUNS), locate_op(queue)
    filled = record.attempted.first_run_of(graph.enqueues(queue))
    ended = workers.ended()
    feeder = next((each for each in ended if queue in each.queues(record)), None)
    if feeder is None and filled is None:
        # It may have ended before its first enqueue.
        idle = (each for each in ended if each.failure or each.tick > record.created.tick)
        feeder = next((each for each in idle if not each.queues(record)), None)
        if feeder is not None:
            evidence.append(Note("that thread enqueued nothing, so its part is inferred"))
    if feeder is not None and feeder.failure is not None:
        effect = Note("so this run hangs: nothing fills or closes the queue", run_at)
        finding = feeder_died(feeder, queue, effect, is_hang=True, evidence=evidence)
        return Diagnosis(finding, feeder.failure.tick, (feeder.failure,))
    for worker in workers.alive.copy().values():
        if queue in worker.queues(record):
            message = "the thread that starts here is alive, but is itself blocked for good"
            evidence.append(Note(message, locate(worker.started, SPAWNS)))
    if "Shuffle" in queue.type and filled is not None:
        kept = queue.get_attr("min_after_dequeue")
        evidence.append(Note(f"until it is closed, it holds back `min_after_dequeue` ({kept})"))
    if by_runner:
        failures = record.runner_failures.copy().values()
        evidence.extend(each.note("a runner died of") for each in failures)
    unused = next(iter(graph.enqueues(queue)), None)
    finding = advice.producer_ended(
        queue.name,
        run_at,
        queue_at,
        started_at=locate(feeder.started, SPAWNS) if feeder else None,
        filled_at=locate(filled.stack, RUNS) if filled else None,
        unused_enqueue=None if filled else locate_op(unused),
        was_filled=filled is not None,
        evidence=evidence,
    )
    return Diagnosis(finding, tick())
