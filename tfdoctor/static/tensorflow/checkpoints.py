"""Savers, and the other ways to load weights."""

from __future__ import annotations

from tfdoctor.findings.advice.initialization import Kind
from tfdoctor.static.engine.calls import Call
from tfdoctor.static.engine.containers import Seq
from tfdoctor.static.engine.values import NONE, Native, Unknown, Value, foreign
from tfdoctor.static.library.registry import family, model
from tfdoctor.static.tensorflow.graphs import GLOBAL, Setter, default_graph, snapshot
from tfdoctor.static.tensorflow.nodes import Node, built
from tfdoctor.static.tensorflow.scopes import Scope
from tfdoctor.static.tensorflow.sessions import (
    OTHER_GRAPH,
    How,
    Provided,
    Session,
    session_argument,
)
from tfdoctor.static.tensorflow.variables import Variables, make_variable


class Saver(Value):
    def __init__(self, call: Call, variables: Value) -> None:
        m = call.m
        self.site = call.site
        self.graph = default_graph(m)
        self.graph.savers.append(call.site)
        everything = Variables(m, self.graph, GLOBAL)
        self.variables = m.spread(variables, lambda v: everything if v == NONE else snapshot(m, v))

    def do_restore(self, call: Call) -> None:
        m = call.m
        for session in session_argument(call, 0):
            if not isinstance(session, Session):
                continue
            if session.graph is not self.graph:  # then one of the two was misjudged
                session.may_be_initialized(m, call.site, m.path, OTHER_GRAPH)
                continue
            for variables in m.cases(self.variables):
                session.provide(m, Provided(session, How.RESTORE, variables, m.path, call.site))

    def do_save(self, call: Call) -> Value:
        for session in session_argument(call, 0):
            if isinstance(session, Session):
                session.saves = True
                session.do_run(call.passing(Node([self.variables])))
        return Unknown()


@model("tf.train.Saver")
def _saver(call: Call) -> Value:
    if not call.values():
        built(call.m, Node(), call.site)
    return Saver(call, call.get(0, "var_list"))


@model("tf.train.import_meta_graph")
def _import_meta_graph(call: Call) -> Value:
    default_graph(call.m).is_imported = True
    make_variable(call, Kind.GLOBAL, Scope("", complete=False), what="the imported graph")
    saver = Saver(call, NONE)
    # It also restores whatever else in the graph has the names that it saved.
    saver.variables = Variables(call.m, saver.graph, GLOBAL).some(call.m)
    return saver


@model("tf.slim.assign_from_checkpoint_fn")
def _restoring_function(call: Call) -> Value:
    return Native(Saver(call, call.get(1, "var_list")).do_restore)


@model("tf.slim.assign_from_checkpoint", "tf.slim.assign_from_values")
def _restoring_op(call: Call) -> Value:
    everything = Variables(call.m, default_graph(call.m), GLOBAL).some(call.m)
    op = Setter(call, call.get(1, "var_list", default=everything), initializes=False)
    return Seq(call.m, [op, foreign()], kind=tuple)


@family(
    r"tf\.((graph_util\.)?convert_variables_to_constants|saved_model\.simple_save"
    r"|train\.global_step)"
)
def _only_reads_session(call: Call, name: str) -> Value:
    return Unknown()
