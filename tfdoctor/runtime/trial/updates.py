"""Tells a training step from any other run."""

from __future__ import annotations

import re

from tfdoctor.runtime.graphs.graph import Op, ancestry, origin

_OPTIMIZES = re.compile(r"(Resource)?(Sparse)?(Accumulator)?Apply[A-Z]")
_ADJUSTS = re.compile(r"Assign(Add|Sub)|(Resource)?Scatter(Nd)?(Add|Sub)")
_ASSIGNS = ("Assign", "AssignVariableOp")
_GRADIENT = re.compile(r"(^|/)(gradients(_\d+)?|gradient_tape)/")


def reached_from(root: Op) -> list[Op]:
    """The ops that train, among those that a run of `root` may reach."""
    reached = list(ancestry([root]))
    graph = root.graph
    variables = [*graph.get_collection("trainable_variables"), *graph.get_collection("global_step")]
    trained = {variable.name.partition(":")[0] for variable in variables} | {"global_step"}
    # Without a gradient, a plain assignment is an initializer, a restore or a copy.
    has_gradient = any(_GRADIENT.search(op.name) for op in reached)
    declared = graph.get_collection("train_op")  # may keep its updates inside a function

    def trains(op: Op) -> bool:
        if _OPTIMIZES.match(op.type) or any(op is each for each in declared):
            return True
        writes = _ADJUSTS.match(op.type) or (has_gradient and op.type in _ASSIGNS)
        return bool(writes) and origin(op.inputs[0].op).name in trained

    return [op for op in reached if trains(op)]
