"""Finds what cuts the gradient: in the graph, or in the source of a `GradientTape` block."""

from __future__ import annotations

import ast
from collections import deque
from typing import Any, Iterator

from tfdoctor.errors.messages.building import Building
from tfdoctor.findings import Finding, Location, Note
from tfdoctor.findings.advice import building as advice
from tfdoctor.runtime.causes.raised import Raised
from tfdoctor.runtime.graphs import graph
from tfdoctor.runtime.graphs.graph import Op
from tfdoctor.runtime.hooks import graphs
from tfdoctor.runtime.user_code import bindings
from tfdoctor.runtime.user_code.bindings import Binding
from tfdoctor.runtime.user_code.locations import locate, locate_op
from tfdoctor.runtime.user_code.stack import Site
from tfdoctor.runtime.user_code.syntax import dotted, spans, tree_of

_TRAINS = ("minimize", "apply_gradients", "gradients", "fit")
# Their gradient function exists, and returns `None`.
_FLAT = {"Floor", "Ceil", "Round", "Rint", "FloorDiv"}
_CUTTING_CALLS = {"argmax", "argmin", "round", "floor", "ceil", "stop_gradient", "numpy", "equal"}
_MOST_OTHER_CUTS = 2


def explain(raised: Raised) -> Finding:
    trained_at = locate(raised.stack, _TRAINS)
    if raised.symptom is Building.NO_GRADIENT_FOR_OP:
        calls = raised.locals_in("gradients_util.py", "_GradientsHelper")
        if not calls:
            return advice.gradient_cut(trained_at, raised.name, None)
        return _cut_by(trained_at, [calls[0]["op"]])
    request = graphs.unconnected()
    found = _in_graph(request, trained_at) if request else _under_tape(raised, trained_at)
    return found or advice.no_gradients(trained_at)


def _in_graph(request: graphs.Unconnected, trained_at: Location | None) -> Finding | None:
    upstream = _upstream([graph.op_of(loss) for loss in request.losses])
    sources = [graph.op_of(source) for source in request.sources]
    pending = deque(op for op in sources if op in upstream)
    if not pending:
        loss_at = locate_op(graph.op_of(request.losses[0]))
        return advice.loss_without_variables(trained_at, loss_at, [op.name for op in sources])
    seen = set(pending)
    cuts: list[Op] = []
    while pending:
        for tensor in pending.popleft().outputs:
            for user in tensor.consumers():
                if user in upstream and user not in seen:
                    seen.add(user)
                    (cuts if _cuts(user) else pending).append(user)
    return _cut_by(trained_at, cuts) if cuts else None


def _upstream(losses: list[Op]) -> set[Op]:
    """The ops whose values, not only whose shapes, the losses use."""
    pending, found = list(losses), set(losses)
    while pending:
        for tensor in pending.pop().inputs:
            if tensor.op not in found and tensor.op.type not in graph.SHAPE_ONLY:
                found.add(tensor.op)
                pending.append(tensor.op)
    return found


def _cuts(op: Op) -> bool:
    from tensorflow.python.framework.ops import get_gradient_function

    kinds = [tensor.dtype.base_dtype for tensor in op.outputs]
    if op.type in _FLAT or not any(_carries_gradient(kind) for kind in kinds):
        return True
    try:
        return get_gradient_function(op) is None
    except LookupError:
        return False  # a function call; TensorFlow would have raised for any other


def _carries_gradient(kind: Any) -> bool:
    return bool(kind.is_floating or kind.is_complex or kind.name in ("resource", "variant"))


def _cut_by(trained_at: Location | None, cuts: list[Op]) -> Finding:
    first, *others = cuts
    cut_at = locate_op(first)
    if first.type == "StopGradient" and "labels_stop_gradient" in first.name:
        return advice.gradient_into_labels(trained_at, cut_at)
    notes = [
        Note(f"`{op.type}` cuts another path", locate_op(op)) for op in others[:_MOST_OTHER_CUTS]
    ]
    if first.type == "Cast":
        kind = first.outputs[0].dtype.name
        notes.insert(0, Note(f"it casts to `{kind}`, and only floats carry a gradient"))
    return advice.gradient_cut(trained_at, first.type, cut_at, evidence=notes)


def _under_tape(raised: Raised, trained_at: Location | None) -> Finding | None:
    for site in raised.stack:
        # The tape is in the function that applies the gradients, or is the only one of its file.
        tapes = list(_tapes(bindings.own_nodes(bindings.scope_of(site))))
        tapes = tapes or list(_tapes(ast.walk(tree_of(site.path))))
        if len(tapes) == 1:
            return _read_tape(tapes[0], site.path, trained_at)
    return None


def _tapes(nodes: Iterator[ast.AST]) -> Iterator[ast.With]:
    for node in nodes:
        items = node.items if isinstance(node, ast.With) else []
        if isinstance(node, ast.With) and any(
            bindings.callee_of(item.context_expr) == "GradientTape" for item in items
        ):
            yield node


def _read_tape(block: ast.With, path: str, trained_at: Location | None) -> Finding | None:
    tape = Site(path, block.lineno)
    nodes = list(bindings.own_nodes(bindings.scope_of(tape)))
    asks = [n for n in nodes if isinstance(n, ast.Call) and bindings.callee_of(n) == "gradient"]
    if len(asks) != 1 or not asks[0].args:
        return None
    target, assigned = asks[0].args[0], bindings.bindings_in(iter(nodes), path)
    name = dotted(target)
    if name is None:
        if not _computes(target) or spans(block, target.lineno):
            return None
        asked_at = locate((Site(path, target.lineno),), ["gradient"])
        return advice.outside_tape(trained_at, "the target", asked_at, locate((tape,)))
    steps = _steps_to(name, asks[0].lineno, assigned)
    if steps and _computes(steps[0].value) and not spans(block, steps[0].site.line):
        return advice.outside_tape(trained_at, name, steps[0].location, locate((tape,)))
    inside = [step for step in steps if spans(block, step.site.line)]
    # A cut counts only downstream of the model: labels may well pass through `argmax` or NumPy.
    computed = {step.name for step in inside}
    for step in reversed(inside):
        for call in ast.walk(step.value):
            cut = _cutting_call(call, computed)
            if cut:
                return advice.gradient_cut(trained_at, cut, locate((step.site,)))
    given = [name for part in asks[0].args[1:2] for name in bindings.names_in(part)]
    lists = [step for name in given for step in _steps_to(name, asks[0].lineno, assigned)[:1]]
    listed = [n for step in lists if not step.callee for n in bindings.names_in(step.value)]
    sources = set(map(_owner, given + listed)) - {"tf"}
    using = [step for step in steps if sources & set(map(_owner, bindings.names_in(step.value)))]
    early = [step for step in using if step.name not in sources and _computes(step.value)]
    if early and not any(step in inside for step in early):
        return advice.outside_tape(trained_at, early[0].name, early[0].location, locate((tape,)))
    return None


def _computes(node: ast.AST) -> bool:
    return isinstance(node, (ast.Call, ast.BinOp, ast.UnaryOp))


def _owner(name: str) -> str:
    """`model` of `model.weights`, and `self.model` of `self.model.weights`."""
    return ".".join(name.split(".")[: 2 if name.startswith("self.") else 1])


def _cutting_call(call: ast.AST, computed: set[str]) -> str | None:
    if not isinstance(call, ast.Call):
        return None
    reads = {name.rpartition(".numpy")[0] or name for name in bindings.names_in(call)}
    name = dotted(call.func) or ""
    if reads.isdisjoint(computed):
        return None
    if name.startswith("np."):
        return name
    return bindings.callee_of(call) if bindings.callee_of(call) in _CUTTING_CALLS else None


def _steps_to(name: str, line: int, assigned: list[Binding]) -> list[Binding]:
    """The assignments that lead to a name's value at a line, last first."""
    wanted, steps = {name}, []
    for binding in reversed(assigned):
        if binding.site.line < line and binding.name in wanted:
            steps.append(binding)
            wanted.discard(binding.name)
            names = bindings.names_in(binding.value)
            wanted.update(names, (each.rpartition(".")[0] for each in names))
    return steps
