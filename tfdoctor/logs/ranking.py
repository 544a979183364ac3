"""Tells causes from the errors that they trigger, and from those that did no harm."""

from __future__ import annotations

from typing import Callable, NamedTuple

from tfdoctor.errors.messages.building import Building
from tfdoctor.errors.messages.checkpoints import Checkpoint
from tfdoctor.errors.messages.devices import Devices
from tfdoctor.errors.messages.functions import Functions
from tfdoctor.errors.messages.input_data import Input
from tfdoctor.errors.messages.sessions import Sessions
from tfdoctor.errors.messages.state import State
from tfdoctor.errors.messages.threads import Shutdown
from tfdoctor.errors.messages.versions import Versions
from tfdoctor.findings.advice.initialization import Kind
from tfdoctor.logs.events import Origin, Run
from tfdoctor.logs.failures import Failure, failures_of
from tfdoctor.logs.suspects import Suspect, files, graphs, inputs, porting, sessions, state

_BY_TABLE: dict[type, Callable[[Failure], list[Suspect]]] = {
    Building: graphs.failed_build,
    Checkpoint: files.failed_restore,
    Devices: graphs.misplaced_op,
    Functions: graphs.failed_trace,
    Input: inputs.bad_input,
    Sessions: sessions.refused_run,
    State: state.unset_state,
    Versions: porting.other_version,
}
_BY_FRAMES = (
    files.misused_gfile,
    porting.python2_attribute,
    inputs.stall,
    inputs.dead_feeder,
    sessions.closed_managed_session,
)
_ROUTINE = ("CancelledError", "OutOfRangeError", "StopIteration", "KeyboardInterrupt")


class Cause(NamedTuple):
    failure: Failure
    suspects: list[Suspect]
    effects: list[Failure]


class Verdict(NamedTuple):
    causes: list[Cause]
    unknown: list[Failure]
    survived: list[Failure]  # logged by TensorFlow, with no sign of harm


def judge(run: Run) -> Verdict:
    verdict = Verdict([], [], [])
    failures = failures_of(run)
    endings = [each for each in failures if each.symptom in inputs.ENDINGS and _is_fatal(each)]
    shutdowns = [each for each in failures if _is_cut_off(each)]
    is_starved = any(each.symptom is Input.QUEUE_CLOSED for each in endings)
    for failure in failures:
        if failure.symptom not in inputs.ENDINGS and failure not in shutdowns:
            _place(failure, verdict, is_starved)

    # Several names in one message's words are one fault, as when no variable has a value.
    by_rule: dict[object, Cause] = {}
    for cause in sorted(verdict.causes, key=_urgency):
        first = cause.suspects[0].finding
        known = by_rule.setdefault((first.rule, cause.failure.symptom), cause)
        if known is not cause:
            known.effects.append(cause.failure)
    causes = list(by_rule.values())

    loud = [each for each in shutdowns if _is_loud(each)]
    harmful = [cause for cause in causes if cause.failure.symptom is not Functions.RETRACED]
    if harmful:
        harmful[0].effects.extend(endings + loud)
    elif endings:
        causes.insert(0, Cause(endings[0], inputs.ended_input(endings[0]), endings[1:] + loud))
    elif loud and not verdict.unknown:  # any error closes the session on its way out
        causes.insert(0, Cause(loud[0], inputs.closed_under_threads(loud[0]), loud[1:]))
    return verdict._replace(causes=causes)


def _place(failure: Failure, verdict: Verdict, is_starved: bool) -> None:
    suspects = _suspects(failure)
    event = failure.event
    if failure.symptom is Functions.RETRACED and not suspects:
        return
    # No input thread restores a checkpoint or places an op.
    is_starved &= not isinstance(failure.symptom, (Checkpoint, Devices))
    if not suspects and event.kind in _ROUTINE and not (event.stack and _is_overrun(failure)):
        return
    if not suspects and failure.is_from_runner and (is_starved or event.origin > Origin.REPORTED):
        suspects = [inputs.broken_pipeline(failure)]
    if event.origin <= Origin.LOGGED and not (is_starved or _tells_of_harm(failure)):
        if event.origin is Origin.LOGGED:
            verdict.survived.append(failure)
    elif suspects:
        verdict.causes.append(Cause(failure, suspects, []))
    elif event.origin is not Origin.PRINTED:
        verdict.unknown.append(failure)


def _suspects(failure: Failure) -> list[Suspect]:
    if failure.symptom is Shutdown.CLOSED_SESSION:
        return sessions.closed_session(failure)
    by_table = _BY_TABLE.get(type(failure.symptom))
    found = by_table(failure) if by_table else []
    return found or next(filter(None, (examine(failure) for examine in _BY_FRAMES)), [])


def _is_overrun(failure: Failure) -> bool:
    return failure.event.kind in ("OutOfRangeError", "StopIteration")


def _is_fatal(ending: Failure) -> bool:
    """The end of input is logged in healthy programs too."""
    raised = [
        event
        for event in ending.events
        # With no frames, amid training steps, it was caught and printed.
        if event.origin is Origin.RAISED
        and (event.stack or event.built or not ending.run.has_steps)
    ]
    return any(not event.is_handled and not event.in_thread for event in raised) or (
        bool(raised) and ending.symptom is Input.QUEUE_CLOSED and not ending.run.has_died
    )


def _is_cut_off(failure: Failure) -> bool:
    if failure.symptom is Shutdown.CLOSED_SESSION:
        return failure.is_from_runner or failure.event.in_thread or not failure.event.kind
    if failure.event.kind == "AbortedError":  # TensorFlow 0.x, for an enqueue that comes too late
        return "closed" in failure.said
    return failure.symptom is Shutdown.CANCELLED or failure.event.kind == "CancelledError"


def _is_loud(shutdown: Failure) -> bool:
    """A clean stop cancels enqueues too, but raises nothing."""
    return any(event.stack or event.by_runner for event in shutdown.events)


def _tells_of_harm(failure: Failure) -> bool:
    """For an error with no traceback: a runner dies in silence, but other errors get caught."""
    if any(event.is_last for event in failure.events):
        return True
    if failure.event.origin is Origin.PRINTED:
        # A paste of a message that nobody catches on purpose.
        return isinstance(failure.symptom, (State, Sessions)) and not failure.run.has_steps
    if isinstance(failure.symptom, State):
        kind = state.kind_of(failure)
        return kind is Kind.EPOCH_COUNTER or (
            failure.is_from_runner and kind in (Kind.FILE_LIST, Kind.TABLE)
        )
    return isinstance(failure.symptom, Input) and failure.is_from_runner


def _urgency(cause: Cause) -> tuple[bool, bool, int]:
    """Warnings last, and errors that may have been caught before them; else the earliest first."""
    failure = cause.failure
    may_be_caught = failure.event.origin <= Origin.LOGGED and not _tells_of_harm(failure)
    return failure.symptom is Functions.RETRACED, may_be_caught, failure.events[0].line
