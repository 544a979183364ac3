"""A run has no session, a closed one, one of another graph, or a fetch that is no tensor."""

from __future__ import annotations

import ast
import re
from typing import Any, Iterator

from tfdoctor.errors.messages.sessions import Sessions
from tfdoctor.errors.messages.threads import Shutdown
from tfdoctor.findings import Note
from tfdoctor.runtime.causes.raised import Raised
from tfdoctor.runtime.diagnoses import Diagnosis, examines
from tfdoctor.runtime.graphs import graph
from tfdoctor.runtime.hooks import graphs
from tfdoctor.runtime.user_code import spelling, syntax
from tfdoctor.runtime.user_code.locations import RUNS, locate, locate_op
from tfdoctor.runtime.user_code.stack import Site, Stack

_DEFAULTS = ("_eval_using_default_session", "_run_using_default_session")


@examines(Raised)
def invalid_fetch(raised: Raised) -> Iterator[Diagnosis]:
    nests = [call["fetch"] for call in reversed(raised.locals_in("session.py", "for_fetch"))]
    if not nests or not isinstance(raised.error, (TypeError, ValueError)):
        return
    # A tensor of another graph, or an eager one, is another rule's.
    is_tensor = any(base.__name__ in ("Tensor", "Variable") for base in type(nests[-1]).__mro__)
    if raised.symptom is not Sessions.WRONG_GRAPH and not is_tensor:
        from tfdoctor.runtime.causes import fetches

        yield raised.diagnose(fetches.explain(raised, nests))


@examines(Raised)
def result_evaluated_again(raised: Raised) -> Iterator[Diagnosis]:
    missing = re.match(r"'(?:numpy\.\w+|bytes)' object has no attribute '(eval)'", raised.message)
    if missing and isinstance(raised.error, AttributeError):
        from tfdoctor.runtime.causes import fetches

        finding = fetches.explain_missing_method(raised, missing.group(1))
        if finding:
            yield raised.diagnose(finding)


@examines(Raised)
def closed_session(raised: Raised) -> Iterator[Diagnosis]:
    if raised.ends_thread:
        return  # a thread that outlives its session is `close-before-stop`
    managed = [call["self"] for call in raised.locals_in("monitored_session.py", "run")]
    if raised.symptom is Shutdown.CLOSED_SESSION:
        if not raised.stack or raised.locals_in("coordinator.py", "join"):
            return
        record = next(
            (_record(call["self"]) for call in raised.locals_in("session.py", "_run")), None
        )
        closed = record.closed.stack if record and record.closed else ()
    elif managed and isinstance(raised.error, AttributeError) and vars(managed[0])["_sess"] is None:
        closed = vars(managed[0]).get("_tfdoctor_closed") or ()
    else:
        return
    from tfdoctor.findings.advice.sessions import closed_session
    from tfdoctor.runtime.user_code import bindings

    block = _session_block(closed)
    scopes = [bindings.scope_of(site) for site in raised.stack]
    outlives = bool(block) and (
        bindings.scope_of(block[0]) not in scopes or _is_within(raised.stack[0], block[0])
    )
    closed_at = locate(block or closed, ["close"])
    yield raised.diagnose(
        closed_session(
            locate(raised.stack, RUNS), closed_at, by_block=bool(block), outlives=outlives
        )
    )


def _is_within(use: Site, block: Site) -> bool:
    """A generator or a lambda can be written in the block, and run after it."""
    blocks = (node for node in syntax.enclosing(use) if isinstance(node, ast.With))
    return use.path == block.path and any(node.lineno == block.line for node in blocks)


def _session_block(closed: Stack) -> Stack:
    """The `with` that closed a session. Before Python 3.10, a block ends on its last line."""
    place = locate(closed)
    if place is None or ".close(" in place.source_line:
        return ()
    blocks = [node for node in syntax.enclosing(closed[0]) if isinstance(node, ast.With)]
    named = [
        block
        for block in blocks
        for item in block.items
        if "sess" in ast.dump(item).lower() and "as_default" not in ast.dump(item)
    ]
    return tuple(Site(closed[0].path, block.lineno) for block in (named or blocks)[:1])


@examines(Raised)
def no_default_session(raised: Raised) -> Iterator[Diagnosis]:
    if raised.symptom is not Sessions.NO_DEFAULT_SESSION:
        return
    from tfdoctor.findings.advice.sessions import no_default_session

    owner = next((call["graph"] for call in _default_lookups(raised)), None)
    record = graphs.open_session(raised.error, owner)
    call = raised.name or "start_queue_runners"
    notes = [Note("a new thread starts with no default session")] if raised.ends_thread else []
    yield raised.diagnose(
        no_default_session(
            call,
            locate(raised.stack, [call]),
            spelling.session_opened_before(raised.stack[0]) if raised.stack else None,
            locate(record.created) if record else None,
            is_managed=bool(record and record.is_managed),
            evidence=notes,
        )
    )


@examines(Raised)
def wrong_graph(raised: Raised) -> Iterator[Diagnosis]:
    if raised.symptom not in (Sessions.WRONG_GRAPH, Sessions.EMPTY_GRAPH, Sessions.MIXED_GRAPHS):
        return
    from tfdoctor.findings.advice.sessions import wrong_graph

    if raised.symptom is Sessions.MIXED_GRAPHS:
        culprits = graphs.culprits(raised.error)
        if not any(each.is_traced for each in culprits):
            first, second, *_ = (*(locate(each.built) for each in culprits), None, None)
            names = " and ".join(f"`{each.name}`" for each in culprits)
            notes = [Note(f"the inputs are {names}")] if names else []
            used_at = locate(raised.stack)
            yield raised.diagnose(
                wrong_graph(used_at, first, other_at=second, is_mixed=True, evidence=notes)
            )
        return
    for call in (*raised.locals_in("session.py", "_run"), *_default_lookups(raised)):
        session = call.get("self") or call["session"]
        used = [call.get(name) for name in ("fetches", "tensors", "operation")]
        strangers = (
            op
            for op in _ops_in([*used, list(call.get("feed_dict") or ())])
            if op.graph is not session.graph
        )
        stranger = next(strangers, None)
        if stranger is not None and not stranger.graph.building_function:
            record = _record(session)
            yield raised.diagnose(
                wrong_graph(
                    locate(raised.stack, RUNS),
                    locate_op(stranger),
                    session_at=locate(record.created.stack) if record and record.is_new else None,
                    reset_at=locate(graphs.resets.get(stranger.graph, ())),
                    evidence=[Note(f"`{stranger.name}` is not in the session's graph")],
                )
            )
        return
    # No session is involved: `control_dependencies` and its like refuse an op as one is built.
    for call in raised.locals_in("ops.py", "_as_graph_element_locked"):
        for op in _ops_in(call["obj"]):
            is_traced = op.graph.building_function or call["self"].building_function
            if not is_traced and not raised.locals_in("session.py", "__init__"):
                built_at = locate_op(op)
                yield raised.diagnose(wrong_graph(locate(raised.stack), built_at, is_mixed=True))


def _default_lookups(raised: Raised) -> list[dict[str, Any]]:
    return [*raised.locals_in("ops.py", *_DEFAULTS), *raised.locals_in("tensor.py", *_DEFAULTS)]


def _ops_in(nest: Any) -> Iterator[Any]:
    if isinstance(nest, (list, tuple, dict)):
        for part in nest.values() if isinstance(nest, dict) else nest:
            yield from _ops_in(part)
    elif hasattr(graph.op_of(nest), "node_def"):
        yield graph.op_of(nest)


def _record(session: Any) -> Any:
    return getattr(session, "_tfdoctor", None)


@examines(Raised)
def graph_finalized(raised: Raised) -> Iterator[Diagnosis]:
    if raised.symptom is not Sessions.GRAPH_FINALIZED:
        return
    from tfdoctor.findings.advice.sessions import graph_finalized

    finalized_at = locate(graphs.finalized_by(raised.error))
    line = finalized_at.source_line if finalized_at else ""
    finalizer = re.search(r"\w*(?:Session|Supervisor)(?=\()", line)
    callers = (
        [Note("it is reached from here", locate(raised.stack[1:]))] if raised.stack[1:] else []
    )
    yield raised.diagnose(
        graph_finalized(
            locate(raised.stack),
            finalized_at,
            finalizer=finalizer.group() if finalizer else None,
            evidence=callers,
        )
    )
