"""Runs that a session refused."""

from __future__ import annotations

import re

from tfdoctor.errors.messages.sessions import Sessions
from tfdoctor.findings import Finding
from tfdoctor.findings.advice import sessions as advice
from tfdoctor.logs.failures import Failure
from tfdoctor.logs.frames import passes_through
from tfdoctor.logs.suspects import Suspect, porting

_RUN = r"([\w.,\[\]() ]+)=\s*[\w.]+\.run\((.*)"


def refused_run(failure: Failure) -> list[Suspect]:
    symptom, place = failure.symptom, failure.raised_at
    if symptom is Sessions.EMPTY_GRAPH:
        why = "the session's graph has no ops, so they were built elsewhere"
        suspects = [Suspect(advice.wrong_graph(place, None), why)]
        if not any("tensorflow_core" in frame.path for frame in failure.stack):
            why = "with eager execution on, as in TensorFlow 2, no op goes into a graph"
            suspects.append(Suspect(porting.eager_conflict(failure), why))
        return suspects
    if symptom and symptom.name.startswith("FETCH_"):
        return _bad_fetch(failure)
    finding = _plain_refusal(failure)
    return [Suspect(finding)] if finding else []


def closed_session(failure: Failure) -> list[Suspect]:
    return [Suspect(advice.closed_session_in_log(failure.raised_at))]


def closed_managed_session(failure: Failure) -> list[Suspect]:
    """On closing, it sets the session that it wraps to `None`."""
    is_gone = failure.said.startswith("'NoneType' object has no attribute 'run'")
    is_managed = passes_through(failure.stack[-1:], r"/monitored_session\.py", "run")
    return closed_session(failure) if is_gone and is_managed else []


def _plain_refusal(failure: Failure) -> Finding | None:
    symptom, place = failure.symptom, failure.raised_at
    if symptom is Sessions.UNFED_PLACEHOLDER:
        return advice.unfed_placeholder(failure.name, place, failure.built_at)
    if symptom is Sessions.TENSOR_AS_FEED:
        return advice.tensor_as_feed(place, None)
    if symptom is Sessions.FEED_SHAPE:
        given, wanted = (
            [int(size) if size.isdecimal() else None for size in re.findall(r"\d{1,18}|\?|None", s)]
            for s in re.findall(r"\((?:[^()]|\([^()]*\))*\)", failure.quote)[:2]
        )
        return advice.feed_shape(failure.name, [size or 0 for size in given], wanted, place, None)
    if symptom is Sessions.NO_DEFAULT_SESSION:
        return advice.no_default_session_in_log(failure.name or "start_queue_runners", place)
    if symptom in (Sessions.WRONG_GRAPH, Sessions.MIXED_GRAPHS):
        return advice.wrong_graph(place, None, is_mixed=symptom is Sessions.MIXED_GRAPHS)
    if symptom is Sessions.GRAPH_FINALIZED:
        return advice.graph_finalized(place, None)
    return None


def _bad_fetch(failure: Failure) -> list[Suspect]:
    place = failure.raised_at
    if failure.symptom is Sessions.FETCH_OF_UNKNOWN_NAME:
        return [
            Suspect(advice.fetch_of_unknown_name(place, "a name that the graph doesn't have", ""))
        ]
    is_none = failure.symptom is Sessions.FETCH_OF_NONE
    value = "`None`" if is_none else f"a value of type `{failure.name}`"
    invalid = advice.invalid_fetch(place, value, "")
    if failure.symptom is Sessions.FETCH_OF_OBJECT:
        return [Suspect(invalid)]
    name = _assigned_and_fetched(failure.source)
    if name:
        why = f"this line both fetches `{name}` and assigns to it"
        return [Suspect(advice.fetch_overwritten(name, place, place), why)]
    overwritten = advice.fetch_overwritten_in_log()
    if failure.symptom is Sessions.FETCH_OF_VALUE:
        return [
            Suspect(overwritten, "an array or a number is what an earlier run returns"),
            Suspect(invalid, "the value may never have been a tensor"),
        ]
    return [
        Suspect(invalid, "a function with no `return` gives `None`, as does an empty `merge_all`"),
        Suspect(overwritten, "running an op such as `train_op` returns `None`"),
    ]


def _assigned_and_fetched(source: str) -> str | None:
    match = re.match(_RUN, source.strip()[:400])
    if not match:
        return None
    fetched = re.findall(r"[\w.]+", re.split(r"feed_dict|, ?\{", match[2])[0])
    return next((name for name in re.findall(r"[\w.]+", match[1]) if name in fetched), None)
