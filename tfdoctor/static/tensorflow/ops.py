"""Every TensorFlow call that has no model of its own: it makes a node from its arguments."""

from __future__ import annotations

import re

from tfdoctor.findings.advice.initialization import Kind
from tfdoctor.static.engine.calls import Call, leaves
from tfdoctor.static.engine.classes import Instance
from tfdoctor.static.engine.containers import Seq
from tfdoctor.static.engine.functions import Function, Partial
from tfdoctor.static.engine.values import (
    NONE,
    YES,
    Const,
    Unknown,
    Value,
    foreign,
    implicit_none,
    text_of,
)
from tfdoctor.static.library.builtin_functions import inspect_only
from tfdoctor.static.library.registry import data, family, model
from tfdoctor.static.tensorflow.building import (
    Placeholder,
    StepHandedOver,
    makes_a_tensor,
    training_mode,
)
from tfdoctor.static.tensorflow.graphs import Graph, Members, Resource, Setter, default_graph
from tfdoctor.static.tensorflow.nodes import (
    MAY_INITIALIZE,
    Bundle,
    Derived,
    Node,
    Untold,
    built,
    make_op,
    one_op,
    record,
)
from tfdoctor.static.tensorflow.scopes import scoped_arguments

_MAY_ADD_SUMMARIES = re.compile(r"summar|slim|contrib|nets")
_UNTOLD = Untold()  # an argument that may be a tensor, of any graph
_VALUE_INITIALIZER = re.compile(r"_initializer(_conv2d)?$|\.initializers\.")


def _finished(call: Call, node: Node) -> Node:
    graph = default_graph(call.m)
    given = leaves(call.values()) if node.op != "tf.constant" else ()
    if any(isinstance(value, Unknown) and not value.plain for value in given):
        node.inputs.append(_UNTOLD)
    if makes_a_tensor(node.op):
        built(call.m, node, call.site, is_tensor=True)
    elif node.op == "tf.no_op":
        node.is_firm = True  # its only inputs are control dependencies
    elif _MAY_ADD_SUMMARIES.search(node.op):
        graph.may_have_summaries = True
    if name := text_of(call.get(2 if node.op == "tf.placeholder" else None, "name")):
        graph.named[name.rpartition("/")[2]].append(node)
    return node


@family(r"tf\..*", rank=9)
def _any_op(call: Call, name: str) -> Value:
    if MAY_INITIALIZE.search(name) and not _VALUE_INITIALIZER.search(name):
        call.unseen(foreign())
        return foreign(name.rpartition(".")[2])
    call.m.escape(call.values(), call.site)
    node = _finished(call, make_op(call.m, call.values(), name))
    return record(node) if "parse_" in name or name.endswith("decode_csv") else node


@family(
    r"tf\.((gfile|python_io|errors|compat|test|config|sysconfig|resource_loader|data_utils)\..*"
    r"|\w*(Proto|Options|Metadata|Def|Shape)\b.*|Summary\b.*|summary\.(FileWriter|Summary)\b.*"
    r"|io\.(TFRecordWriter|write_graph)|load_op_library|executing_eagerly|get_logger"
    r"|train\.(latest_checkpoint|get_checkpoint_state|checkpoint_exists|write_graph|SummaryWriter"
    r"|(New)?CheckpointReader|load_checkpoint|load_variable|list_variables|checkpoints_iterator"
    r"|\w*Example|Feature\w*|\w+List|ClusterSpec|Server|init_from_checkpoint|warm_start)\b.*)",
    rank=5,
)
def _not_an_op(call: Call, name: str) -> Value:
    result = data(call, name.rpartition(".")[2])
    if isinstance(result, Unknown):
        result.plain = True
    return result


@family(r"tf\.logging\.\w+|tf\.slim\.analyze_\w+", rank=4)
def _logging(call: Call, name: str) -> Value:
    return inspect_only(call)


@family(
    r"tf\.(keras\.(?!layers\.|initializers\.|regularizers\.)|estimator|contrib\.(learn|tpu)\."
    r"|train\.(Checkpoint|SessionManager)|saved_model\.|distribute\.).*",
    rank=5,
)
def _framework(call: Call, name: str) -> Value:
    """These reach for the default session, and may initialize what they need."""
    call.unseen(foreign())
    return foreign(name.rpartition(".")[2])


@family(
    r"tf\.(shape(_n)?|size|rank|(zeros|ones)_like|is_variable_initialized|constant"
    r"|(report_uninitialized_variables|assert_variables_initialized))"
)
def _needs_no_value(call: Call, name: str) -> Value:
    # A shape that is known in advance is folded away. A file list has no such shape.
    lists = [v for v in call.args if getattr(v, "kind", None) is Kind.FILE_LIST]
    node = Node([] if "initialized" in name else lists, name)
    if name != "tf.constant":
        node.graph = getattr(call.get(0), "graph", None) or Graph()
    return _finished(call, node)


@model("tf.estimator.EstimatorSpec")
def _estimator_spec(call: Call) -> Value:
    if not call.incomplete and "training_hooks" not in call.keywords:
        call.m.emit(StepHandedOver([call.get(2, "loss"), call.get(3, "train_op")]))
    return _framework(call, "EstimatorSpec")


@family(r"tf\.(split|unstack|(nn|math)\.top_k|nn\.moments)")
def _several_outputs(call: Call, name: str) -> Value:
    return one_op(_finished(call, make_op(call.m, call.values(), name)))


@family(r"tf\.(layers|slim)\.dropout")
def _dropout(call: Call, name: str) -> Value:
    """Outside training it passes its input on, and has no use for its rate."""
    m, is_slim = call.m, "slim" in name
    keywords = {**(scoped_arguments(m, name) if is_slim else {}), **call.keywords}
    training = call.get(3 if is_slim else 4, default=training_mode(keywords, is_slim))
    inputs = call.values()
    if isinstance(training, Node):
        inputs.append(training)
    elif training != YES or "*" in keywords:
        inputs = [call.get(0, "inputs"), Node(inputs)]
    return _finished(call, make_op(m, inputs, name))


@model("tf.placeholder")
def _placeholder(call: Call) -> Value:
    placeholder = Placeholder(op="tf.placeholder")
    placeholder.name = text_of(call.get(2, "name"))
    return _finished(call, placeholder)


@model("tf.placeholder_with_default")
def _placeholder_with_default(call: Call) -> Value:
    node = _finished(call, make_op(call.m, call.values(), "tf.placeholder_with_default"))
    node.is_symbolic = True
    return node


@model("tf.slim.clip_gradient_norms", "tf.slim.multiply_gradients")
def _same_structure(call: Call) -> Value:
    return call.get(0, "gradients_to_variables", "grads_and_vars")


@family(r"tf\.nest\.\w+", rank=1)
def _restructure(call: Call, name: str) -> Value:
    """Each part of the result depends on only some of the input, with no telling which."""
    call.m.escape(call.values(), call.site)
    return Derived(name, Node())


@model("tf.gradients", "tf.hessians")
def _gradients(call: Call) -> Value:
    """A gradient for an input needs only part of the forward pass, with no telling which."""
    for_weights = any(isinstance(x, (Resource, Members)) for x in leaves([call.get(1, "xs")]))
    return make_op(call.m, call.values() if for_weights else [], "tf.gradients")


@model("tf.group", "tf.tuple")
def _group(call: Call) -> Value:
    parts = [part for part in leaves(call.values()) if type(part) is not Const]
    inputs = call.values()
    unseen = [part for part in parts if isinstance(part, Unknown)]
    if any(MAY_INITIALIZE.search(part.name) for part in unseen) or (
        unseen and all(isinstance(part, (Unknown, Setter)) for part in parts)
    ):
        inputs.append(Setter(call, foreign(), initializes=False))
    return built(call.m, make_op(call.m, inputs), call.site)


def trace(call: Call, function: Value, *args: Value) -> Value:
    """Call a function that TensorFlow calls while it builds the graph."""
    return function.call(Call(call.m, call.site, args, {}))


def trace_on(call: Call, function: Value, argument: Node) -> Value:
    """The same, where each parameter without a default gets a part of one argument."""
    target, bound = function, 0
    while isinstance(target, Partial):
        bound += len(target.args)
        target = target.function
    wanted = 1
    if isinstance(target, Function):
        parameters = target.code.body.parameters
        wanted = sum(p.default is None and p.stars < 2 for p in parameters) - bound
        wanted -= len(function.keywords) if isinstance(function, Partial) else 0
    return trace(call, function, *argument.unpack(call.m, max(wanted, 0)))


@family(r"tf\.(cond|case|switch_case|while_loop|map_fn|scan|fold[lr]|slim\.smart_cond)")
def _control_flow(call: Call, name: str) -> Value:
    operands = make_op(call.m, call.values())
    with call.m.installed(branch=NONE):
        results = [
            make_op(call.m, [trace_on(call, value, operands)])
            for value in leaves(call.values())
            if isinstance(value, (Function, Partial, Instance))
        ]
    result = make_op(call.m, [operands, *results], name)
    # Whichever branch is taken, the predicate is needed.
    return one_op(Node([call.get(0, "pred"), result], name)) if name == "tf.cond" else result


@model("tf.slim.repeat", "tf.slim.stack")
def _repeat(call: Call) -> Value:
    layer = next((v for v in call.args[1:3] if not isinstance(v, (Const, Seq))), foreign())
    layer = call.args[2] if len(call.args) > 2 and hasattr(call.args[2], "dotted") else layer
    return layer.call(call.passing(call.get(0, "inputs"), Unknown(), **call.keywords))


def _collected(call: Call, key: str, name: str) -> Value:
    node = _finished(call, make_op(call.m, call.values(), name))
    if "collections" not in call.keywords and "loss_collection" not in call.keywords:
        default_graph(call.m).collect(call.m, Const(key), node)
    else:
        default_graph(call.m).may_have_summaries = True
    return node


@family(r"tf\.(summary\.(scalar|histogram|image|audio|text)|(scalar|histogram|image)_summary)")
def _summary(call: Call, name: str) -> Value:
    return _collected(call, "summaries", name)


@family(r"tf\.losses\.(?!get_)[a-z_]+", rank=1)
def _loss(call: Call, name: str) -> Value:
    return _collected(call, "losses", name)


@model("tf.summary.merge_all", "tf.merge_all_summaries")
def _merge_all(call: Call) -> Value:
    m, graph = call.m, default_graph(call.m)
    if call.values():
        return Node()
    has_queues = any(resource.kind is None for resource in graph.resources)  # they add summaries
    may_have_any = graph.collections["summaries"] or graph.may_have_summaries or has_queues
    if not may_have_any and graph.is_all_seen(m):
        return implicit_none(call.site)
    merged = Node([graph.collection(m, Const("summaries"))], "tf.summary.merge_all")
    merged.is_notable, merged.graph = True, graph
    return built(m, merged, call.site)


@model("tf.losses.get_total_loss", "tf.slim.get_total_loss")
def _total_loss(call: Call) -> Value:
    return Bundle([default_graph(call.m).collection(call.m, Const("losses"))])


@model("tf.import_graph_def")
def _import_graph(call: Call) -> Value:
    default_graph(call.m).is_imported = True
    return Derived("", Node([call.get(1, "input_map")]))
