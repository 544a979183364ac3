"""Building a graph fails: a tensor's truth is tested, `reuse` is wrong, or no gradient flows."""

from __future__ import annotations

import ast
import re
from typing import Any, Iterator

from tfdoctor.errors.messages.building import Building
from tfdoctor.findings import Finding, Note
from tfdoctor.runtime.causes.raised import Raised
from tfdoctor.runtime.diagnoses import Diagnosis, examines
from tfdoctor.runtime.hooks import graphs
from tfdoctor.runtime.user_code import cells, locations, loops, spelling, stack, syntax
from tfdoctor.runtime.user_code.locations import locate
from tfdoctor.runtime.user_code.stack import Site, Stack

_REUSE = (Building.VARIABLE_EXISTS, Building.VARIABLE_ABSENT, Building.VARIABLE_DIFFERS)
_GETTERS = ("get_variable", "minimize", "apply_gradients")


@examines(Raised)
def tensor_as_bool(raised: Raised) -> Iterator[Diagnosis]:
    if raised.symptom is not Building.TENSOR_AS_BOOL:
        return
    from tfdoctor.findings.advice.building import tensor_as_bool

    tensor = next(iter(graphs.culprits(raised.error)), None)
    tested_at = locate(raised.stack)
    line = tested_at.source_line.strip() if tested_at else ""
    builtin = re.match(r"(?!.*\b(?:if|while|and|or|not)\b).*?(?<![\w.])(max|min)\(", line)
    # A test in a loop of runs wanted a value. Any other is part of a model, even a late one.
    is_stepping = bool(tensor and tensor.is_stepping)
    yield raised.diagnose(
        tensor_as_bool(
            tested_at,
            locate(tensor.built) if tensor and tensor.built[:1] != raised.stack[:1] else None,
            spelling.spell(raised.stack).tf,
            builtin=builtin.group(1) if builtin else None,
            between_runs=is_stepping and _runs_nearby(raised.stack),
            evidence=[Note(f"`{line}` tests the tensor `{tensor.name}`")] if tensor else [],
        )
    )


def _runs_nearby(tested: Stack) -> bool:
    from tfdoctor.runtime.user_code import bindings

    nodes = bindings.own_nodes(bindings.scope_of(tested[0])) if tested else ()
    return any(bindings.callee_of(node) in locations.RUNS for node in nodes)


@examines(Raised)
def variable_reuse(raised: Raised) -> Iterator[Diagnosis]:
    if raised.symptom in _REUSE:
        yield raised.diagnose(_explain_reuse(raised))


def _explain_reuse(raised: Raised) -> Finding:
    from tfdoctor.findings.advice import building as advice

    name, asked_at = raised.name.rstrip("/"), locate(raised.stack, _GETTERS)
    tf = spelling.spell(raised.stack).tf
    stores = raised.locals_in(
        "variable_scope.py", "_get_single_variable", "_get_partitioned_variable"
    )
    known: dict[str, Any] = stores[0]["self"]._vars if stores else {}
    if raised.symptom is Building.VARIABLE_ABSENT:
        last = name.rpartition("/")[2]
        namesakes = [other for other in known if other.rpartition("/")[2] == last]
        return advice.variable_absent(
            name,
            asked_at,
            locate(_reused_by(raised), ["reuse_variables", "variable_scope"]),
            tf,
            is_slot=bool(raised.locals_in("slot_creator.py", "_create_slot_var")),
            namesake=namesakes[0] if len(namesakes) == 1 else None,
        )
    op = getattr(known.get(name), "op", None)
    created = stack.of_op(op) if op is not None else ()
    notes = _two_calls(created, raised.stack)
    if raised.symptom is Building.VARIABLE_EXISTS:
        is_rerun = _is_same_cell_code(created, raised.stack)
        return advice.variable_exists(
            name, asked_at, locate(created, _GETTERS), tf, is_rerun=is_rerun, evidence=notes
        )
    quote = Note(f"TensorFlow says: {raised.reading.quote if raised.reading else ''}")
    return advice.variable_differs(
        name, asked_at, locate(created, _GETTERS), evidence=[*notes, quote]
    )


def _is_same_cell_code(first: Stack, second: Stack) -> bool:
    """By the text of the outermost lines, as a cell that was edited is a new file."""
    outermost = [locate(each[-1:]) for each in (first, second) if each and cells.at(each[-1].path)]
    texts = [place.source_line for place in outermost if place]
    return len(texts) == 2 and texts[0] == texts[1]


def _two_calls(first: Stack, second: Stack) -> list[Note]:
    """Where the two ways to one line of a model function part."""
    for depth, (one, other) in enumerate(zip(first, second)):
        if one != other:
            calls = [
                Note("the first call came from here", locate(first[depth:])),
                Note("and the second from here", locate(second[depth:])),
            ]
            return calls if depth else []
    loop = loops.loop_around(second) if first else ()
    return [Note("this loop asks for it on every pass", locate(loop))] if loop else []


def _reused_by(raised: Raised) -> Stack:
    for site in raised.stack:
        for block in syntax.enclosing(site):
            calls = (
                [item.context_expr for item in block.items] if isinstance(block, ast.With) else []
            )
            words = [word for call in calls for word in getattr(call, "keywords", ())]
            if any(word.arg == "reuse" and _is_on(word.value, raised, site) for word in words):
                return (Site(site.path, calls[0].lineno),)
    scopes = reversed(list(graphs.reuses.values()))
    return next(
        (at for scope, at in scopes if not scope or raised.name.startswith(f"{scope}/")), ()
    )


def _is_on(reuse: ast.expr, raised: Raised, site: Site) -> bool:
    from tfdoctor.runtime.user_code import bindings

    name = syntax.dotted(reuse)
    if name is None:
        return vars(reuse).get("value", True) not in (None, False)
    frames = [frame for frame, at in raised.user_frames() if at == site]
    return any(bindings.look_up(name, frame) is True for frame in frames)


@examines(Raised)
def no_gradients(raised: Raised) -> Iterator[Diagnosis]:
    if raised.symptom in (Building.NO_GRADIENTS, Building.NO_GRADIENT_FOR_OP):
        from tfdoctor.runtime.causes import gradients

        yield raised.diagnose(gradients.explain(raised))
