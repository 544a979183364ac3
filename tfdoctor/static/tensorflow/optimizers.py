"""Optimizers and moving averages, which make variables of their own."""

from __future__ import annotations

from collections.abc import Iterable

from tfdoctor.findings.advice.initialization import Kind
from tfdoctor.static.engine.calls import Call
from tfdoctor.static.engine.containers import Seq
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import NONE, Const, Native, Value, foreign
from tfdoctor.static.library.registry import MODELS, family, model
from tfdoctor.static.tensorflow.graphs import GLOBAL, TRAINABLE, default_graph
from tfdoctor.static.tensorflow.nodes import Bundle, Node, built, graph_values, make_op
from tfdoctor.static.tensorflow.scopes import Scope, current_scope
from tfdoctor.static.tensorflow.variables import Variables, make_variable

_WITH_SLOTS = ("Adam", "Momentum", "RMSProp", "Adagrad", "Adadelta", "Ftrl", "Nadam", "AdaMax")
_LINEAR = {
    "+",
    "-",
    "*",
    "/",
    "tf.add",
    "tf.add_n",
    "tf.subtract",
    "tf.reduce_mean",
    "tf.reduce_sum",
}


class SlotMaker(Value):
    def __init__(self, what: str, settings: Iterable[Value] = ()) -> None:
        self.settings = graph_values(settings)  # such as a learning rate that is a tensor
        self.what = what  # empty if it makes no variables
        self._applied = False

    def step(self, call: Call, inputs: list[Value]) -> Node:
        if self.what:
            # Applied again, it may find its slots there already.
            certain = not self._applied and not current_scope(call.m).may_reuse
            named = Scope("", complete=False)
            inputs.append(make_variable(call, Kind.GLOBAL, named, certain=certain, what=self.what))
            self._applied = True
        return make_op(call.m, [*inputs, *self.settings])

    def other_attribute(self, m: Machine, name: str) -> Value:
        return Native(lambda call: Variables(m, default_graph(m), GLOBAL).some(m))


class Optimizer(SlotMaker):
    def do_minimize(self, call: Call) -> Value:
        loss = call.get(0, "loss", "grads_and_vars")
        if call.get(2, "var_list") != NONE and _is_sum(loss):
            loss = Node([loss])  # a term that those variables have no part in isn't computed
        inputs = [loss, call.get(1, "global_step")]
        graph = default_graph(call.m)
        if not any(TRAINABLE in resource.collections for resource in graph.resources):
            # Whatever made them, there are weights to train.
            named = Scope("", complete=False)
            inputs.append(
                make_variable(call, Kind.GLOBAL, named, TRAINABLE, certain=False, what="the model")
            )
        step = self.step(call, inputs)
        step.trains = step.is_notable = True
        return built(call.m, step, call.site)

    do_apply_gradients = do_minimize

    def do_compute_gradients(self, call: Call) -> Value:
        m = call.m
        weights = Variables(m, default_graph(m), TRAINABLE).some(m)
        pair = Seq(m, [make_op(m, [call.get(0, "loss")]), weights], kind=tuple)
        return Seq(m, [pair], exact=False)


def _is_sum(loss: Value) -> bool:
    while isinstance(loss, Node) and loss.op in _LINEAR and len(loss.inputs) == 1:
        loss = loss.inputs[0]
    return not isinstance(loss, Node) or loss.op in _LINEAR


class MovingAverage(SlotMaker):
    def do_apply(self, call: Call) -> Value:
        return self.step(call, [call.get(0, "var_list")])


@family(r"tf\.(train|contrib\.opt)\.\w+Optimizer")
def _optimizer(call: Call, name: str) -> Value:
    short = name.rpartition(".")[2]
    if short.startswith("SyncReplicas"):  # it has queues and initializers of its own
        return foreign()
    what = f"`{short}`" if any(word in short for word in _WITH_SLOTS) else ""
    return Optimizer(what, [call.get(0, "learning_rate")])


@model("tf.slim.create_train_op", "tf.slim.optimize_loss")
def _train_op(call: Call) -> Value:
    optimizer = next((v for v in call.values() if isinstance(v, Optimizer)), Optimizer(""))
    m, graph = call.m, default_graph(call.m)
    graph.may_have_summaries = True
    updates = call.get(None, "update_ops", default=graph.collection(m, Const("update_ops")))
    if updates == NONE:
        updates = graph.collection(m, Const("update_ops"))
    return optimizer.do_minimize(
        call.passing(Bundle([call.get(0, "total_loss", "loss"), updates]), NONE)
    )


MODELS["tf.train.ExponentialMovingAverage"] = lambda call: MovingAverage("the moving average")
