"""Runs `try` statements.

A handler sees the state at the end of the body. That overrates what the body got done, which
errs on the side of silence.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from tfdoctor.source import syntax as s
from tfdoctor.static.engine.calls import leaves
from tfdoctor.static.engine.classes import Class
from tfdoctor.static.engine.expressions import assign, evaluate
from tfdoctor.static.engine.frames import Attempt, Frame
from tfdoctor.static.engine.logic import FALSE, TRUE
from tfdoctor.static.engine.values import Unknown, Value

if TYPE_CHECKING:
    from tfdoctor.static.engine.machine import Machine

Action = Callable[[], object]


def execute_try(m: Machine, frame: Frame, node: s.Try) -> None:
    def handle(handler: s.Handler) -> None:
        if handler.target is not None:
            assign(m, frame, handler.target, Unknown())
        m.execute(frame, handler.body)

    def try_body() -> None:
        m.attempts[-1].answers = [n for n, each in enumerate(node.handlers) if _answers(each)]
        m.execute(frame, node.body)

    entry = m.path
    handlers = [
        (class_names(evaluate(m, frame, h.catches)) if h.catches else {"BaseException"}, h)
        for h in node.handlers
    ]
    attempt(
        m,
        frame,
        try_body,
        [(names, partial(handle, handler)) for names, handler in handlers],
        lambda: m.execute(frame, node.otherwise),
    )
    if node.cleanup:
        reachable, left, returned = m.path != FALSE, frame.left, frame.returned
        m.path, frame.left, frame.returned = entry, FALSE, FALSE
        m.execute(frame, node.cleanup)
        frame.left = m.logic.either(left, frame.left)
        frame.returned = m.logic.either(returned, frame.returned)
        frame.resume(m, entry, reachable and m.path != FALSE)


def _answers(handler: s.Handler) -> bool:
    return any(
        isinstance(last, (s.Return, s.Assign))
        and isinstance(last.value, s.Constant)
        and isinstance(last.value.value, bool)
        for last in handler.body[-1:]
    )


def execute_raise(m: Machine, frame: Frame, node: s.Raise) -> None:
    for record in m.attempts[-1:] if node.kind else ():
        if m.path == record.entered:
            record.certain = record.handler_for(node.kind)
    m.abandon()


def attempt(
    m: Machine,
    frame: Frame,
    body: Action,
    handlers: Sequence[tuple[set[str], Action]],
    otherwise: Action = lambda: None,
) -> None:
    logic, entry, alive = m.logic, m.path, m.alive
    record = Attempt(m, [names for names, _ in handlers])
    m.attempts.append(record)
    body()
    m.attempts.pop()

    calm, raised = TRUE, []
    for index, doubt in enumerate(record.doubts):
        if record.certain is None or m.path != FALSE:
            atom = logic.atom(doubt)
        else:
            atom = TRUE if index == record.certain else FALSE
        raised.append(logic.both(calm, atom))
        calm = logic.both(calm, -atom)
    # Where a handler runs, the body didn't get as far as its exits.
    unhandled = -logic.both(entry, -calm)
    m.alive = logic.either(m.alive, logic.both(alive, -unhandled))
    frame.left = logic.both(frame.left, unhandled)
    frame.returned = logic.both(frame.returned, unhandled)
    for loop in frame.loops:
        loop.broke = logic.both(loop.broke, unhandled)

    m.path = logic.both(m.path, calm)
    otherwise()
    reachable = m.path != FALSE
    m.handling.append(record)
    for guard, (_, handler) in zip(raised, handlers, strict=True):
        m.path = logic.both(entry, guard)
        handler()
        reachable = reachable or m.path != FALSE
    m.handling.pop()
    frame.resume(m, entry, reachable)


def class_names(caught: Value) -> set[str]:
    """ "*" stands for a class that can't be told."""
    names = set()
    for value in leaves([caught]):
        name = value.name.rpartition(".")[2] if isinstance(value, (Class, Unknown)) else ""
        names.add(name if name[:1].isupper() and not name.isupper() else "*")
    return names
