"""Starting, stopping and joining the input threads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tfdoctor.static.engine.calls import Call, Site
from tfdoctor.static.engine.exceptions import attempt
from tfdoctor.static.engine.logic import FALSE, Guard
from tfdoctor.static.engine.loops import Vigils
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import NO, NONE, Block, Const, Manager, Unknown, Value, foreign
from tfdoctor.static.library.registry import MODELS, model
from tfdoctor.static.tensorflow.graphs import RUNNERS, Cover, covers
from tfdoctor.static.tensorflow.queues import Runner, Runners
from tfdoctor.static.tensorflow.sessions import Session, session_argument


class Started(NamedTuple):
    """Event: runners get their threads."""

    session: Session
    selection: Value
    coordinator: Value
    guard: Guard
    site: Site
    time: int

    @property
    def runners(self) -> list[Runner]:
        return [
            runner
            for runner in self.session.graph.resources
            if isinstance(runner, Runner) and covers(self.selection, runner) == Cover.YES
        ]


class ThreadsCreated(NamedTuple):
    """Event: runners get threads that the program has to start itself."""

    session: Session
    site: Site


class StopRequested(NamedTuple):
    coordinator: Coordinator
    site: Site


class Joined(NamedTuple):
    coordinator: Coordinator
    site: Site


class Coordinator(Value):
    def __init__(self, m: Machine) -> None:
        self.starts: list[Started] = []
        self.stop_requested: Guard = FALSE  # or perhaps so, by unseen code
        self.seen_stopped: Guard = FALSE  # where `should_stop` said yes
        m.tracked.append(self)

    def lose(self, m: Machine, site: Site) -> None:
        self.stop_requested = m.logic.either(self.stop_requested, m.path)

    def do_request_stop(self, call: Call) -> None:
        call.m.emit(StopRequested(self, call.site))
        call.m.bound_loops(0)
        self.stop_requested = call.m.logic.either(self.stop_requested, call.m.path)

    def do_should_stop(self, call: Call) -> Value:
        m = call.m
        answer = m.logic.atom()
        m.state(Vigils).answers.add(answer)
        self.seen_stopped = m.logic.either(self.seen_stopped, m.logic.both(m.path, answer))
        return m.boolean(answer)

    def do_wait_for_stop(self, call: Call) -> Value:
        self.lose(call.m, call.site)
        return Unknown()

    def do_join(self, call: Call) -> None:
        call.m.emit(Joined(self, call.site))

    def do_stop_on_exception(self, call: Call) -> Value:
        m = call.m
        handlers = [({"BaseException"}, lambda: self.do_request_stop(call))]
        return Manager(lambda body: attempt(m, m.site.frame, lambda: body(NONE), handlers), self)


class Threads(Value):
    """The threads of some runners. It also stands for each of them in a loop."""

    def __init__(self, coordinator: Value, pending: Started | None = None) -> None:
        self.coordinator = coordinator
        self.pending = pending

    def elements(self, m: Machine) -> tuple[Sequence[Value], bool]:
        return [self], False

    def item(self, m: Machine, key: Value) -> Value:
        return Unknown()

    def truth(self, m: Machine) -> Guard:
        return m.logic.atom()

    def do_start(self, call: Call) -> None:
        if self.pending:
            _announce(call.m, self.pending._replace(guard=call.m.path, site=call.site))

    def do_join(self, call: Call) -> None:
        if isinstance(self.coordinator, Coordinator) and call.get(0, "timeout") == NONE:
            self.coordinator.do_join(call)

    def do_append(self, call: Call) -> None:
        """More threads to join change nothing about these."""

    do_extend = do_append

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        """A name or a daemon flag changes nothing here."""

    def lose(self, m: Machine, site: Site) -> None:
        self.do_start(Call(m, site, (), {}))


def _announce(m: Machine, started: Started) -> None:
    m.emit(started)
    for coordinator in m.cases(started.coordinator):
        if isinstance(coordinator, Coordinator):
            coordinator.starts.append(started._replace(guard=m.path))


def start(call: Call, session: Value, selection: Value, coordinator: Value, now: bool) -> Value:
    if not isinstance(session, Session):
        return Unknown()
    started = Started(session, selection, coordinator, call.m.path, call.site, call.m.now())
    if now:
        _announce(call.m, started)
    else:
        call.m.emit(ThreadsCreated(session, call.site))
    return Threads(coordinator, None if now else started)


def start_all(call: Call, session: Value, coordinator: Value = NONE, now: bool = True) -> Value:
    if not isinstance(session, Session):
        return Unknown()
    return start(call, session, Runners(call.m, session.graph, RUNNERS), coordinator, now)


@model("tf.train.start_queue_runners")
def _start_queue_runners(call: Call) -> Value:
    coordinator, now = call.get(1, "coord"), call.get(3, "start") != NO
    threads = [
        start_all(call, session, coordinator, now)
        if call.get(4, "collection") in (NONE, Const(RUNNERS))
        else start(call, session, foreign(), coordinator, now)
        for session in session_argument(call, 0, "start_queue_runners")
    ]
    return call.m.any_of(threads)


@model("tf.train.QueueRunner.create_threads")
def _create_threads(call: Call) -> Value:
    runners, coordinator, now = call.args[0], call.get(2, "coord"), call.get(4, "start")
    starts = now not in (NONE, NO)
    threads = [start(call, s, runners, coordinator, starts) for s in session_argument(call, 1)]
    return call.m.any_of(threads)


@model("tf.slim.QueueRunners")
def _running_queues(call: Call) -> Value:
    def around(body: Block) -> None:
        for session in session_argument(call, 0):
            start_all(call, session)
        body(NONE)

    return Manager(around, call.get(0, "session"))


MODELS["tf.train.Coordinator"] = lambda call: Coordinator(call.m)
