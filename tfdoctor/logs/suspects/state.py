"""A variable, table or iterator had no value. A log shows which, and seldom why."""

from __future__ import annotations

import re

from tfdoctor.errors.messages.state import State
from tfdoctor.findings import Location
from tfdoctor.findings.advice import initialization as advice
from tfdoctor.findings.advice.initialization import Kind, SetUp, Unset
from tfdoctor.logs.failures import Failure
from tfdoctor.logs.frames import passes_through
from tfdoctor.logs.suspects import Suspect

_PRODUCERS = ("string_input_producer", "slice_input_producer", "range_input_producer")
_KINDS = {
    Kind.EPOCH_COUNTER: r"limit_epochs(?:_\d+)?/epochs",
    Kind.FILE_LIST: r"matching_filenames",
    # A metric always opens a scope.
    Kind.METRIC: r"/(?:total|count|(?:true|false)_(?:posi|nega)tives|total_confusion_matrix)"
    r"(?:_\d+)?$",
}
SLOT = (
    r"/(?:Adam|Adagrad|Adadelta|Ftrl|Momentum|RMSProp|ExponentialMovingAverage)(?:_\d+)?$"
    r"|beta[12]_power"
)
_METRICS = r"/metrics_impl\.py|/metric_ops\.py"
_WEIGHT = r"(?i)weight|kernel|bias|embedding|gamma|beta|global_step|(?:^|/)[wb]_?\d*$"


def kind_of(failure: Failure) -> Kind:
    if failure.symptom is State.UNSET_TABLE:
        return Kind.TABLE
    if failure.symptom is State.UNSET_ITERATOR:
        is_shared = any("from_structure" in frame.source for frame in failure.built)
        return Kind.SHARED_ITERATOR if is_shared else Kind.ITERATOR
    if passes_through(failure.built, _METRICS, ".*(?:local|metric)_var"):
        return Kind.METRIC
    if failure.symptom is State.MODEL_NOT_READY or not re.search(SLOT, failure.name):
        return next((k for k, name in _KINDS.items() if re.search(name, failure.name)), Kind.GLOBAL)
    return Kind.GLOBAL


def unset_state(failure: Failure) -> list[Suspect]:
    kind = kind_of(failure)
    created_at = epoch_counter(failure).created_at if kind is Kind.EPOCH_COUNTER else None
    # The stack is that of the op which read the value. Only these are built with the variable.
    if re.search(r"/read$|/CountUpTo$", failure.node) or kind is Kind.METRIC:
        created_at = failure.built_at or created_at
    unset = Unset(kind, failure.name or None, created_at)
    in_pipeline = failure.is_from_runner or kind is Kind.EPOCH_COUNTER
    if kind in (Kind.ITERATOR, Kind.SHARED_ITERATOR):
        return [never_initialized(failure, unset, "", in_pipeline=False)]

    usual = "it had no value, and the usual reason is that its initializer doesn't run"
    suspects = [never_initialized(failure, unset, usual, in_pipeline=in_pipeline)]
    if in_pipeline and not _is_managed(failure):
        why = "an input thread met the error, and it may have run before the initializer did"
        suspects.append(initialized_late(failure, unset, why))
    stale = advice.stale_initializer(unset, None, failure.raised_at)
    if re.search(SLOT, failure.name):
        why = "an optimizer or a moving average creates it, often after the initializer is built"
        return [Suspect(stale, why), *suspects]
    suspects.append(Suspect(stale, "an initializer that is built too early gives the same error"))
    if kind is Kind.GLOBAL and not re.search(_WEIGHT, failure.name):
        local = Unset(Kind.LOCAL, unset.name, created_at)
        why = "if it is in the local collection, the global initializer leaves it out"
        suspects.append(never_initialized(failure, local, why, in_pipeline=in_pipeline))
    if kind is Kind.METRIC and not passes_through(failure.built, _METRICS):
        own = Unset(Kind.GLOBAL, unset.name, created_at)
        why = "only its name speaks for a metric, so it may be a variable of the program's own"
        suspects.append(never_initialized(failure, own, why, in_pipeline=in_pipeline))
    return suspects


def epoch_counter(failure: Failure) -> Unset:
    return Unset(Kind.EPOCH_COUNTER, None, failure.call_of(*_PRODUCERS))


def never_initialized(failure: Failure, unset: Unset, why: str, *, in_pipeline: bool) -> Suspect:
    finding = advice.missing_init(
        unset,
        _started_at(failure) if in_pipeline else failure.raised_at,
        failure.spelling,
        by_input_threads=in_pipeline,
        set_up=SetUp.MANAGED if _is_managed(failure) else SetUp.PLAIN,
        may_be_saved=True,  # a log doesn't show whether the weights were trained elsewhere
        evidence=[advice.resets_weights()] if unset.kind is Kind.GLOBAL else [],
    )
    return Suspect(finding, why)


def initialized_late(failure: Failure, unset: Unset, why: str) -> Suspect:
    return Suspect(advice.init_after_queue_runners(unset, _started_at(failure), None), why)


def _started_at(failure: Failure) -> Location | None:
    return failure.call_of("start_queue_runners")


def _is_managed(failure: Failure) -> bool:
    return "Supervisor" in failure.run.calls or passes_through(
        failure.stack, r"/(?:supervisor|monitored_session|session_manager)\.py"
    )
