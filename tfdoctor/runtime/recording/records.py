"""What the hooks observed. None of it holds a session, a frame or an exception."""

from __future__ import annotations

import os
import threading
import weakref
from collections import deque
from typing import Any, Iterator, NamedTuple, Sequence, TypeVar

from tfdoctor import errors
from tfdoctor.findings import Note
from tfdoctor.runtime.graphs.graph import Op
from tfdoctor.runtime.recording.history import History, tick
from tfdoctor.runtime.recording.lanes import Lanes
from tfdoctor.runtime.user_code import handlers, stack, tracebacks
from tfdoctor.runtime.user_code.handlers import Handler
from tfdoctor.runtime.user_code.stack import Stack

T = TypeVar("T")
_FAILURES_KEPT = 64
_MARK = "_tfdoctor_failure"


class Failure:
    """An exception, reduced to text. The exception is marked with it, so its fate is known."""

    def __init__(self, error: BaseException, fetched: Sequence[str] = ()) -> None:
        self.tick = tick()
        self.classes = tracebacks.classes_of(error)
        self.message = str(getattr(error, "message", error))
        self.reading = errors.read(self.message)
        self.fetched = tuple(fetched)  # op names
        self.stack = stack.current()
        self.in_main_thread = threading.get_ident() == threading.main_thread().ident
        self.escaped = False  # it ended the program or a watched block, or reached a coordinator
        self.has_advice = False
        self.joined_at: Stack = ()  # where a coordinator raised it again
        vars(error)[_MARK] = self

    @staticmethod
    def of(error: BaseException) -> Failure | None:
        failure: Failure | None = vars(error).get(_MARK)
        return failure

    @staticmethod
    def behind(error: BaseException | None) -> Iterator[Failure]:
        """The failures of an exception and of those that led to it."""
        return filter(None, map(Failure.of, tracebacks.chain(error)))

    @property
    def symptom(self) -> errors.Symptom | None:
        return self.reading.symptom if self.reading else None

    @property
    def is_swallowed(self) -> bool:
        """Whether it vanished by accident: in a catch-all clause, or with the thread it ended."""
        handler = handlers.handler_for(self.stack, self.classes)
        return handler is Handler.CATCH_ALL or (handler is Handler.NONE and not self.in_main_thread)

    @property
    def is_expected(self) -> bool:
        """Whether a test waits for some error here. Only its outcome shows if for this one."""
        return handlers.expects_error(self.joined_at or self.stack)

    @property
    def is_asserted(self) -> bool:
        """Whether a test waits for it, and names its class."""
        return handlers.expects_error(self.joined_at or self.stack, self.classes)

    def note(self, lead: str) -> Note:
        quote = self.reading.quote if self.reading else self.message.strip().partition("\n")[0]
        return Note(f"{lead} `{self.classes[0]}`: {quote}")


class Start(NamedTuple):
    """The first start of one queue runner's threads in a session."""

    tick: int
    enqueue_ops: tuple[Op, ...]
    stack: Stack
    has_coordinator: bool
    probed_unset: frozenset[Op]  # asked of the session, where its history is incomplete


class Blocked(NamedTuple):
    """Where the watchdog last found the program waiting."""

    queue: str
    stack: Stack  # empty if only queue runners were seen waiting


class Moment(NamedTuple):
    tick: int
    stack: Stack

    @staticmethod
    def now() -> Moment:
        return Moment(tick(), stack.current())


class SessionRecord:
    """Lives on its session, and is freed with it."""

    def __init__(self, session: Any, *, is_new: bool, is_managed: bool = False) -> None:
        self.graph = session.graph
        self.is_remote = bool(session.sess_str)
        # Other processes share a remote session's variables and queues.
        self.knows_all_runs = is_new and not self.is_remote
        self.is_managed = is_managed  # by Supervisor or MonitoredSession
        self.has_timeout = bool(getattr(session._config, "operation_timeout_in_ms", 0))
        self.is_pinned = False  # by `watch`, so it outlasts any `watching` block
        self.is_watched = True
        self.created = Moment.now()  # or first seen, unless `is_new`
        self.is_new = is_new
        self.closed: Moment | None = None  # set just before it closes
        self.session = weakref.ref(session)
        self.target = os.fsdecode(session.sess_str or "")

        self.succeeded_ids: dict[int, Any] = {}  # fetches and targets, on any thread
        self.attempted = History()
        self.completed = History()
        self.lanes = Lanes()
        self.runner_threads: dict[int, Op] = {}  # alive, with the enqueue op of each
        self.starts: dict[Any, Start] = {}  # by queue runner
        self.failures: deque[Failure] = deque(maxlen=_FAILURES_KEPT)  # the program's latest
        self.runner_failures: dict[str, Failure] = {}  # the first of each enqueue op
        self.blocked: Blocked | None = None

        # Caches of what the graph says.
        self.awaited: dict[tuple[frozenset[Op], frozenset[str]], list[Op]] = {}
        self.pipeline_reads: dict[tuple[Op, ...], list[tuple[Op, Op]]] = {}
        self._states: dict[type, Any] = {}

    def forget_successes(self) -> None:
        """So that the next run of each fetch is recorded again."""
        self.succeeded_ids.clear()
        self.lanes.attend_to_all()

    def state(self, kind: type[T]) -> T:
        """This session's one instance of a class, for a hook that keeps facts of its own."""
        if kind not in self._states:
            self._states.setdefault(kind, kind())
        instance: T = self._states[kind]
        return instance


class ArchiveUse(NamedTuple):
    """`zipfile` failed on a GFile, or finished writing through one."""

    tick: int
    consumer: str
    path: str
    writing: bool
    stack: Stack
    opened: Stack
    failure: Failure | None
