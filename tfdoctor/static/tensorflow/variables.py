"""Variables, and the ops that give them values."""

from __future__ import annotations

from tfdoctor.findings.advice.initialization import Kind
from tfdoctor.static.engine.calls import Call
from tfdoctor.static.engine.containers import Dict, Seq, listed
from tfdoctor.static.engine.logic import FALSE
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import NO, NONE, Const, Unknown, Value, foreign, text_of
from tfdoctor.static.library.registry import MODELS, External, family, model
from tfdoctor.static.tensorflow.building import NormBuilt, Update, makes_a_tensor, when_updates
from tfdoctor.static.tensorflow.graphs import (
    GLOBAL,
    LOCAL,
    MEMBER_TYPES,
    METRIC,
    MODEL,
    TRAINABLE,
    Members,
    Resource,
    Setter,
    default_graph,
)
from tfdoctor.static.tensorflow.nodes import Node, built, graph_values, make_op, one_op
from tfdoctor.static.tensorflow.scopes import Scope, asks_reuse, current_scope, scoped_arguments


class Assignable(Node):
    """What one variable and a collection of them have in common."""

    def other_attribute(self, m: Machine, name: str) -> Value:
        if name == "initializer":
            return Setter(m.passing(), self, initializes=True)
        return Node() if name == "initial_value" else super().other_attribute(m, name)

    def do_value(self, call: Call) -> Value:
        return self

    def do_assign(self, call: Call) -> Value:
        return built(call.m, Setter(call, self, False, [call.get(0, "value")]), call.site)

    def do_load(self, call: Call) -> None:
        Setter(call, self, False).do_run(call.passing(NONE, call.get(1, "session")))

    def do_initialized_value(self, call: Call) -> Value:
        return Node()


class Variable(Assignable, Resource):
    """One variable, or all those of one layer."""

    is_variable = True


class Variables(Assignable, Members):
    def operate(self, m: Machine, operator: str, other: Value, reflected: bool) -> Value | None:
        if operator == "+" and isinstance(other, (Members, Seq, Unknown)):
            return Seq(m, [self, other], exact=False)
        return super().operate(m, operator, other, reflected)

    def do_append(self, call: Call) -> None:
        # From here on it is a list with more in it than the collection had.
        self.vague, self.key, self.include, self.exclude = True, _ANY, None, None
        self.taken = call.m.now()

    do_extend = do_insert = do_append

    def do_remove(self, call: Call) -> None:
        self.vague = True

    do_pop = do_remove


_ANY = "any variable"
MEMBER_TYPES.update(dict.fromkeys((GLOBAL, LOCAL, TRAINABLE, MODEL, METRIC), Variables))


def make_variable(
    call: Call, kind: Kind, named: Scope, *collections: str, certain: bool = True, what: str = ""
) -> Variable:
    variable = Variable(call, [LOCAL if kind.is_local else GLOBAL, _ANY, *collections], certain)
    variable.kind, variable.what = kind, what
    variable.name, variable.name_is_complete = named.prefix, named.complete
    return variable


def _declared(call: Call, named: Scope, collections: Value, trainable: Value) -> Variable:
    """A variable that the user declares, with their own choice of collections."""
    keys = [GLOBAL]
    if collections != NONE:
        keys = [
            key.name if isinstance(key, External) else text_of(key) or "?"
            for key in listed(collections)
        ]
    kind = Kind.LOCAL if LOCAL in keys and GLOBAL not in keys else Kind.GLOBAL
    if trainable != NO:
        keys.append(TRAINABLE)
    variable = make_variable(call, kind, named, *keys, certain=not named.may_reuse)
    if (LOCAL in keys) == (GLOBAL in keys):
        variable.kind = None  # no stock initializer is known to be the right one
    return variable


@model("tf.Variable", "tf.ResourceVariable", "tf.RefVariable", "tf.VariableV1")
def _variable(call: Call) -> Value:
    scope, name = current_scope(call.m), call.get(5, "name")
    if "name_scope" in call.m.context:
        scope = Scope("", complete=False)
    named = scope.child(Const("Variable") if name == NONE else name, suffix="")
    named.may_reuse, named.complete = False, named.complete and name != NONE
    variable = _declared(call, named, call.get(2, "collections"), call.get(1, "trainable"))
    initial_value = call.get(0, "initial_value")
    if isinstance(initial_value, Node) and (initial_value.inputs or initial_value.is_symbolic):
        variable.initial_value = initial_value
    return built(call.m, variable, call.site)


def _shared(call: Call, collections: Value, trainable: Value | None = None) -> Value:
    m, name = call.m, call.get(0, "name")
    named = current_scope(m).child(Unknown() if text_of(name) is None else name, suffix="")
    known = default_graph(m).singletons
    found = known.get("/" + named.prefix) if named.complete else None
    if isinstance(found, Variable) and m.logic.implies(m.path, found.exists):
        return found
    variable = _declared(call, named, collections, trainable or call.get(5, "trainable"))
    if named.complete:
        known["/" + named.prefix] = variable
    return variable


@model("tf.get_variable", "tf.slim.variable")
def _get_variable(call: Call) -> Value:
    return _shared(call, call.get(6, "collections"))


MODELS["tf.get_local_variable"] = lambda call: _shared(call, Seq(call.m, [Const(LOCAL)]), NO)
MODELS["tf.slim.model_variable"] = lambda call: _shared(
    call, Seq(call.m, [Const(GLOBAL), Const(MODEL)])
)
MODELS["tf.slim.local_variable"] = lambda call: make_variable(call, Kind.LOCAL, Scope("", False))


@family(r"tf\.(train|slim)\.(get_or_create|create|get)_global_step")
def _global_step(call: Call, name: str) -> Value:
    graph = default_graph(call.m)
    singletons = graph.singletons
    if "global_step" not in singletons:
        if name.endswith(".get_global_step"):
            return Unknown()
        singletons["global_step"] = make_variable(
            call, Kind.GLOBAL, Scope("global_step"), certain=graph.is_all_seen(call.m)
        )
    return singletons["global_step"]


@family(
    r"tf\.metrics\.(streaming_\w+|accuracy|auc|mean(_\w+)?|(sparse_)?(average_)?precision\w*"
    r"|recall\w*|(true|false)_(positives|negatives)\w*|root_mean_squared_error|percentage_below"
    r"|sensitivity_at_specificity|specificity_at_sensitivity)"
    r"|tf\.(slim|contrib\.metrics)\.(f1_score|cohen_kappa|precision_recall_at_equal_thresholds)"
)
def _metric(call: Call, name: str) -> Value:
    scope = current_scope(call.m)
    named = scope.child(call.get(None, "name"))
    named.complete = False
    total = make_variable(call, Kind.METRIC, named if scope.complete else scope, METRIC)
    if "name_scope" in call.m.context:
        total.name = ""
    value, update = Node([total]), make_op(call.m, [total, *call.values()])
    for role, op in (("metrics_collections", value), ("updates_collections", update)):
        if role in call.keywords:
            default_graph(call.m).collect(call.m, call.keywords[role], op)
    built(call.m, update, call.site, is_tensor=True)
    return Seq(call.m, [value, update], kind=tuple)


@model("tf.train.match_filenames_once")
def _match_filenames_once(call: Call) -> Value:
    return make_variable(call, Kind.FILE_LIST, Scope("", False))


_LAYER = r"(dense|fully_connected|(separable_)?conv(olution)?(\dd)?(_transpose)?|batch_norm\w*)"


@family(
    rf"tf\.(layers|slim)\.{_LAYER}|tf\.slim\.(layer_norm|instance_norm|embed_sequence|linear)"
    r"|tf\.nets\.\w+\.(vgg_\d+|vgg_a|resnet_v\d_\d+|inception_v\d|alexnet_v2|overfeat)"
    r"|tf\.(nn|rnn)\.(bidirectional_|static_bidirectional_|static_)?(dynamic_)?rnn"
)
def _layer(call: Call, name: str) -> Value:
    named = current_scope(call.m).child(call.get(None, "scope", "name"), asks_reuse(call))
    named.complete = False
    certain = not named.may_reuse and not name.endswith("rnn")  # a cell may be built already
    keys = [TRAINABLE, MODEL] if name.startswith(("tf.slim", "tf.nets")) else [TRAINABLE]
    weights = make_variable(call, Kind.GLOBAL, named, *keys, certain=certain, what="the layer")
    output = make_op(call.m, [weights, *call.values()], name)
    if name == "tf.slim.batch_norm" and "is_training" not in call.keywords:
        output.inputs += graph_values([scoped_arguments(call.m, name).get("is_training", NONE)])
    if makes_a_tensor(name):
        built(call.m, output, call.site, is_tensor=True)
        _add_update(call, name, output)
    elif name.endswith(".dynamic_rnn"):
        one_op(output)
    return output


def _add_update(call: Call, layer: str, output: Node) -> None:
    m, is_slim = call.m, layer.startswith("tf.slim")
    scoped = scoped_arguments(m, layer) if is_slim else {}
    norm = call
    if "batch_norm" not in layer:
        normalizer = {**scoped, **call.keywords}.get("normalizer_fn")
        parameters = {**scoped, **call.keywords}.get("normalizer_params", Dict(m))
        if getattr(normalizer, "canonical", "") != "tf.slim.batch_norm" or "*" in scoped:
            return
        if not isinstance(parameters, Dict) or parameters.is_open:
            return
        norm = call.passing(**{text_of(key) or "*": value for key, value in parameters.pairs(m)})
        scoped = scoped_arguments(m, "tf.slim.batch_norm")
    if (exists := when_updates(m, norm, is_slim, scoped)) != FALSE:
        update, output.is_notable = Update(call.site, exists), True
        default_graph(m).collect(m, Const("update_ops"), update)
        m.emit(NormBuilt(output, update))


@family(r"tf\.(keras\.)?layers\.(Dense|(Separable)?Conv\w+|Embedding|BatchNorm\w+|LSTM|GRU)")
def _layer_object(call: Call, name: str) -> Value:
    # It builds its weights when it is first called, so they can't be dated.
    named = Scope("", complete=False)
    weights = make_variable(call, Kind.GLOBAL, named, TRAINABLE, certain=False, what="the layer")
    return Node([weights], name)


@family(r"tf\.feature_column\.(\w*embedding_columns?|linear_model)")
def _column_with_weights(call: Call, name: str) -> Value:
    named = Scope("", complete=False)
    weights = make_variable(call, Kind.GLOBAL, named, TRAINABLE, certain=False, what="the column")
    return Node([weights, *call.values()], name)


def _members(call: Call, key: str, scope: Value = NONE) -> Variables:
    return Variables(call.m, default_graph(call.m), key, scope)


def _listing(key: str, *names: str) -> None:
    MODELS.update(dict.fromkeys(names, lambda call: _members(call, key, call.get(0, "scope"))))


_listing(GLOBAL, "tf.global_variables", "tf.all_variables")
_listing(LOCAL, "tf.local_variables", "tf.slim.get_local_variables")
_listing(TRAINABLE, "tf.trainable_variables", "tf.slim.get_trainable_variables")
_listing(MODEL, "tf.model_variables", "tf.slim.get_model_variables")


@model("tf.slim.get_variables_to_restore")
def _variables_to_restore(call: Call) -> Value:
    return _members(call, GLOBAL, call.get(0, "include")).excluding(call.get(1, "exclude"))


@family(r"tf\.slim\.(get_variables\w*|filter_variables|get_unique_variable)", rank=1)
def _some_variables(call: Call, name: str) -> Value:
    return _members(call, _ANY).some(call.m)


def initializer(call: Call, key: str) -> Setter:
    return built(call.m, Setter(call, _members(call, key), initializes=True), call.site)


@model("tf.global_variables_initializer", "tf.initialize_all_variables")
@model("tf.initializers.global_variables")
def _global_initializer(call: Call) -> Value:
    return initializer(call, GLOBAL)


@model("tf.local_variables_initializer", "tf.initialize_local_variables")
@model("tf.initializers.local_variables")
def _local_initializer(call: Call) -> Value:
    return initializer(call, LOCAL)


@model("tf.variables_initializer", "tf.initialize_variables", "tf.initializers.variables")
def _subset_initializer(call: Call) -> Value:
    return Setter(call, call.get(0, "var_list", default=foreign()), initializes=True)


@model("tf.assign")
def _assign(call: Call) -> Value:
    return built(call.m, Setter(call, call.get(0, "ref"), False, [call.get(1, "value")]), call.site)
