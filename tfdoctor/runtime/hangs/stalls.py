"""Decides whether a call is blocked for certain, and whether anything could still unblock it.

Reaching a dequeue proves nothing: the call may hold its batch and be computing. There are two
proofs. The queue has never held anything and nothing is filling it; or the process is at rest, so
that no call is computing, and then the queue may also have been drained.
"""

from __future__ import annotations

import re
import threading
from types import FrameType
from typing import Any, Dict, FrozenSet, Iterable, Iterator, NamedTuple

from tfdoctor.runtime.graphs import graph
from tfdoctor.runtime.graphs.graph import Op
from tfdoctor.runtime.hangs import hope
from tfdoctor.runtime.recording import workers
from tfdoctor.runtime.recording.lanes import Call, roots_of
from tfdoctor.runtime.recording.records import SessionRecord
from tfdoctor.runtime.user_code import stack
from tfdoctor.runtime.user_code.stack import Stack

_WALKS_KEPT = 256
# Ops that can wait on something outside the process while they use no CPU.
_MAY_WAIT_OUTSIDE = re.compile(
    "File|Reader|Iterator|Dataset|Save|Restore|Collective|Rpc|Horovod|Call|^If|^While"
)


class Lasting(NamedTuple):
    """A call that has been in flight for a while."""

    record: SessionRecord
    call: Call
    seconds: float
    begun: dict[int, int]  # the runners' counts of calls, when this one was first seen


class Stall(NamedTuple):
    """A call that waits on a queue which isn't being filled."""

    record: SessionRecord
    queue: Op
    stack: Stack  # empty if only queue runners wait
    is_hopeless: bool  # no thread, timeout or other process could end the wait
    starved: tuple[Op, ...] = ()  # `queue` and those upstream that it waits for, the causes last
    cycling: tuple[Op, ...] = ()  # reads that go round their files and get no record
    is_full: bool = False  # the call waits to enqueue, and nothing takes from the queue


class Wait(NamedTuple):
    """A long call of the program's own that is not known to be blocked."""

    record: SessionRecord
    thread: int
    call: Call
    stack: Stack
    seconds: float


class Join(NamedTuple):
    """A thread waits for input threads that will never end."""

    stack: Stack  # empty when Python itself waits for them, at exit
    started: Stack
    has_coordinator: bool
    full_queue: str | None  # where a thread of the program's own is blocked


class Unexplained(NamedTuple):
    """A stall for which no diagnosis of the session has found a cause."""

    stall: Stall


class Verdict(NamedTuple):
    """What explains a hang, in a form that the monitor can settle."""

    causes: list[Any]


class Scene:
    """All threads and all lasting calls, at one moment."""

    def __init__(self, lasting: dict[int, Lasting], *, is_idle: bool) -> None:
        """`is_idle` says that the process has used next to no CPU since the last sample."""
        self._lasting = lasting
        self._frames = hope.thread_frames()
        self._cycling = {thread: self._cycling_reads(each) for thread, each in lasting.items()}
        self._is_at_rest = is_idle and not self._may_wait_outside()

    def stalls(self) -> list[Stall]:
        """At most one for each session, and those of the program's own calls first."""
        blocked = {thread: chain for thread in self._lasting for chain in self._chains(thread)}
        is_hopeless = bool(blocked) and self._is_hopeless(blocked)
        found: dict[SessionRecord, Stall] = {}
        for thread in sorted(blocked, key=self._rank):
            record, chain = self._lasting[thread].record, blocked[thread]
            is_own = thread in self._frames and thread not in record.runner_threads
            cycling = [op for ops in self._cycling.values() for op in ops if _files_of(op) in chain]
            waits_at = self._stack_of(thread) if is_own else ()
            is_full = chain[0] not in self._awaited_by(thread)
            stall = Stall(record, chain[0], waits_at, is_hopeless, chain, (*cycling,), is_full)
            found.setdefault(record, stall)
        return sorted(found.values(), key=lambda stall: not stall.stack)

    def waits(self) -> Iterator[Wait]:
        for thread, (record, call, seconds, _) in self._lasting.items():
            if thread in self._frames and thread not in record.runner_threads:
                yield Wait(record, thread, call, self._stack_of(thread), seconds)

    def join(self) -> Join | None:
        """The main thread's wait for input threads, whether or not it is hopeless."""
        frame = self._frames.get(threading.main_thread().ident or 0)
        if frame is None or not hope.waits_for_threads(frame):
            return None
        joined_at = stack.of_frame(frame)
        joined = hope.joined_threads(frame)
        for thread in sorted(self._lasting, key=lambda each: each not in joined):
            record, call, _, _ = self._lasting[thread]
            full = _reach(record, call).fills
            if full and thread in workers.alive:
                has_coordinator = hope.joined_coordinator(frame) is not None
                return Join(joined_at, workers.alive[thread].started, has_coordinator, full[0].name)
            for start in record.starts.copy().values():
                if record.runner_threads.get(thread) in start.enqueue_ops:
                    return Join(joined_at, start.stack, start.has_coordinator, None)
        # The input may have ended, which leaves the threads that only watch the coordinator.
        watchers = (hope.places(each) for each in self._frames.values())
        if any(("queue_runner_impl.py", "_close_on_stop") in each for each in watchers):
            return Join(joined_at, (), True, None)
        return None

    def busy_threads(self) -> list[Stack]:
        """Where the program's own threads that could still act are now."""
        acting = (
            stack.of_frame(frame)
            for thread, frame in self._frames.items()
            if thread not in self._lasting and hope.may_act(thread, frame)
        )
        return list(filter(None, acting))

    def is_deadlocked(self) -> bool:
        return self._is_at_rest and self._is_hopeless({})

    def _stack_of(self, thread: int) -> Stack:
        """A pool that is given `sess.run` itself has no line but the one that gave it."""
        worker = workers.alive.get(thread)
        return stack.of_frame(self._frames[thread]) or (worker.started if worker else ())

    def _rank(self, thread: int) -> tuple[bool, bool, bool]:
        """Consumers come before feeders, and runners last."""
        is_runner = thread in self._lasting[thread].record.runner_threads
        return is_runner, not self._awaited_by(thread), thread != threading.main_thread().ident

    def _is_hopeless(self, blocked: dict[int, tuple[Op, ...]]) -> bool:
        involved = {self._lasting[thread].record for thread in blocked}
        # More names of empty files are no help.
        cycled = {_files_of(read) for reads in self._cycling.values() for read in reads}
        queues = {chain[0] for chain in blocked.values()} - cycled
        suppliers = {op for queue in queues for op in graph.suppliers(queue)}
        runners = {t: op for record in involved for t, op in record.runner_threads.copy().items()}

        def could_help(thread: int, frame: FrameType) -> bool:
            each = self._lasting.get(thread)
            if each and (thread in blocked or self._is_at_rest):
                return (
                    each.record.is_remote
                    or each.record.has_timeout
                    or _has_timeout(each.call[3], frame)
                    # It may have returned while this was being worked out.
                    or each.record.lanes.calls().get(thread) is not each.call
                )
            if thread in runners:
                return runners[thread] in suppliers
            return hope.may_act(thread, frame)

        return not any(could_help(thread, frame) for thread, frame in self._frames.items())

    def _chains(self, thread: int) -> Iterator[tuple[Op, ...]]:
        """Yields the queues that a call is proven to wait for, if it is."""
        record, call, _, _ = self._lasting[thread]
        queues = self._awaited_by(thread)
        chain = tuple(map(_files_of, self._cycling[thread][:1]))
        if not chain and record.knows_all_runs:
            chains = (self._never_filled(record, queue, frozenset()) for queue in queues)
            chain = next(filter(None, chains), ())
        if not chain and self._is_at_rest and not record.is_remote and not self.runs_python():
            chains = (self._unsupplied(record, queue, frozenset()) for queue in queues)
            chain = max(chains, key=lambda each: _suspicion(record, each), default=())
            if not chain and thread not in record.runner_threads:
                # Their runners are alive and blocked, so one holds back what it has.
                held = sorted(queues, key=lambda queue: "Shuffle" not in queue.type)
                chain = tuple(held or self._own_full_queues(thread))[:1]
        if chain and record.lanes.calls().get(thread) is call:
            yield chain

    def _own_full_queues(self, thread: int) -> list[Op]:
        """A feeder rests on a full queue as a matter of course. The main thread doesn't."""
        is_main = thread == threading.main_thread().ident
        record, call, _, _ = self._lasting[thread]
        return _reach(record, call).fills if is_main else []

    def _awaited_by(self, thread: int) -> list[Op]:
        return awaited_by(self._lasting[thread].record, self._lasting[thread].call)

    def _never_filled(
        self, record: SessionRecord, queue: Op, asking: frozenset[Op]
    ) -> tuple[Op, ...]:
        # In this order: a call enters `completed` before its thread leaves `runner_threads`.
        running = record.runner_threads.copy()
        suppliers = graph.suppliers(queue)
        if queue in asking or record.completed.first_run_of(suppliers):
            return ()
        causes: tuple[Op, ...] = ()
        for supplier in suppliers:
            attempt = record.attempted.first_run_of([supplier])
            if attempt is not None and not (attempt.by_runner and supplier in attempt.roots):
                return ()  # part of a larger run, which may have got this far
            for thread in (thread for thread, op in running.items() if op is supplier):
                chains = (
                    self._never_filled(record, upstream, asking | {queue})
                    for upstream in _awaited(record, [supplier], ())
                )
                cycled = tuple(map(_files_of, self._cycling.get(thread, [])[:1]))
                causes = cycled or next(filter(None, chains), ())
                if not causes:
                    return ()
        return (queue, *causes)

    def _unsupplied(
        self, record: SessionRecord, queue: Op, asking: frozenset[Op]
    ) -> tuple[Op, ...]:
        """The way upstream to a queue that no thread is filling. Empty if there is none."""
        if queue in asking:
            return ()
        filling = [
            thread
            for thread, each in self._lasting.items()
            if each.record is record and queue in _reach(record, each.call).fills
        ]
        chains = [
            self._unsupplied(record, upstream, asking | {queue})
            for thread in filling
            for upstream in self._awaited_by(thread)
        ]
        causes = max(chains, key=lambda each: _suspicion(record, each), default=())
        return (queue, *causes) if causes or not filling else ()

    def _cycling_reads(self, each: Lasting) -> list[Op]:
        """A read takes another file only if the last gave no record, so count the files."""
        record = each.record
        runners = record.runner_threads.copy()
        counts = record.lanes.begun()
        cycled = []
        for queue in awaited_by(record, each.call):
            suppliers = graph.suppliers(queue)
            for thread, enqueue in runners.items():
                passes = counts.get(thread, 0) - each.begun.get(thread, 0) - 1
                if enqueue in suppliers and _went_round(queue, enqueue, passes):
                    takers = (t for t, op in runners.items() if queue in _awaited(record, [op], ()))
                    others = (t for t, c in record.lanes.calls().items() if t not in runners)
                    if all(taker in self._lasting for taker in (*takers, *others)):
                        cycled.append(queue)
        if not cycled:
            return []
        reads = (op for op in graph.certainly_run(roots_of(each.call)) if "ReaderRead" in op.type)
        return [op for op in reads if _files_of(op) in cycled]

    def runs_python(self) -> bool:
        """Whether a `py_func` or a generator is in progress, and may be what a call waits for."""
        return any(
            file == "script_ops.py"
            for frame in self._frames.values()
            for file, _ in hope.places(frame)
        )

    def _may_wait_outside(self) -> bool:
        pollers = sum(hope.polls_for_others(*each) for each in self._frames.items())
        return hope.waits_outside(pollers) is not False and any(
            _reach(each.record, each.call).may_wait_outside for each in self._lasting.values()
        )


class _Reach(NamedTuple):
    fills: list[Op]
    may_wait_outside: bool


class _Reaches(Dict[FrozenSet[Op], _Reach]):
    """By a call's roots."""


def _reach(record: SessionRecord, call: Call) -> _Reach:
    roots, known = roots_of(call), record.state(_Reaches)
    key = frozenset(roots)
    if key not in known:
        if len(known) >= _WALKS_KEPT:
            known.clear()
        outside = any(_MAY_WAIT_OUTSIDE.search(op.type) for op in graph.ancestry(roots))
        known[key] = _Reach(graph.queues_filled(roots), outside)
    return known[key]


def awaited_by(record: SessionRecord, call: Call) -> list[Op]:
    fed = {(key.deref() if hasattr(key, "deref") else key).name for key in call[2] or ()}
    return _awaited(record, roots_of(call), fed)


def _awaited(record: SessionRecord, roots: Iterable[Op], fed: Iterable[str]) -> list[Op]:
    """Cached, or every slow step of a healthy job would have its graph walked."""
    key = frozenset(roots), frozenset(fed)
    if key not in record.awaited:
        if len(record.awaited) >= _WALKS_KEPT:
            record.awaited.clear()
        record.awaited[key] = graph.queues_awaited(*key)
    return record.awaited[key]


def _files_of(read: Op) -> Op:
    return graph.origin(read.inputs[1].op)


def _went_round(queue: Op, enqueue: Op, passes: int) -> bool:
    """Whether so many names went in that the whole list must have been taken out, twice."""
    if passes < 1 or "EnqueueMany" not in enqueue.type:
        return False
    names = enqueue.inputs[1]
    length = names.shape.num_elements() or 1
    capacity = queue.get_attr("capacity")
    is_fixed = not graph.queues_awaited([enqueue]) and not any(
        "PyFunc" in op.type or "Iterator" in op.type for op in graph.ancestry([enqueue])
    )
    return bool(is_fixed and capacity > 0 and (passes - 2) * length > capacity)


def _suspicion(record: SessionRecord, chain: tuple[Op, ...]) -> tuple[bool, bool, bool]:
    """Of several queues that nothing fills, some may still hold enough. Rank the likely one."""
    if not chain:
        return False, False, False
    has_dead_feeder = any(chain[-1] in worker.queues(record) for worker in workers.failed())
    return True, has_dead_feeder, not record.completed.first_run_of(graph.suppliers(chain[-1]))


def _has_timeout(options: Any, frame: FrameType) -> bool:
    if options is not None and not hasattr(options, "timeout_in_ms"):
        # `run` has serialized them into a C buffer, which isn't safe to read from this thread.
        run = next(each for each in stack.frames(frame) if each.f_code.co_name == "run")
        options = run.f_locals["options"]
    return options is not None and options.timeout_in_ms > 0
