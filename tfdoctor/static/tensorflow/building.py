"""Which calls certainly add an op to a graph, and the event of that."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from tfdoctor.source.usual import compact_text
from tfdoctor.static.engine.calls import Call, Site
from tfdoctor.static.engine.logic import FALSE, Guard
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import NO, NONE, YES, Const, Value, text_of
from tfdoctor.static.tensorflow.nodes import Node

# Up to a line that doesn't go on with the arguments.
_EVALUATING_TWIN = rb"norm\w* *\((?:[^\n#]|(?<=[,(\[{\\])\n|#.*\n){0,400}?training *=[\s\\]*False"
# Each returns one tensor, which needs all the tensors that it was given.
_TENSOR_FUNCTIONS = (
    r"tf\.(math\.|linalg\.|random\.|strings\.|dtypes\.)?"
    r"(reduce_\w+|random_(normal|uniform|shuffle|crop)|(truncated_)?normal|uniform|multinomial"
    r"|add(_n)?|subtract|multiply|div(ide)?|truediv|floordiv|mod|negative|abs|sign|pow|square"
    r"|r?sqrt|exp|log(1p)?|sin|cos|tanh|sigmoid|round|floor|ceil|maximum|minimum|arg_?(max|min)"
    r"|squared_difference|matmul|tensordot|einsum|norm|cumsum|(not_)?equal|(less|greater)(_equal)?"
    r"|logical_\w+|is_(nan|inf|finite)|cast|to_(float|double|int32|int64)|reshape|transpose|squeeze"
    r"|expand_dims|concat|stack|tile|pad|(strided_)?slice|gather(_nd)?|boolean_mask|where|one_hot"
    r"|identity|stop_gradient|clip_by_(value|norm)|constant|zeros|ones|fill|range|eye|reverse"
    r"|(zeros|ones)_like|shape|size|rank|assign_(add|sub)|scatter_\w+|count_nonzero|confusion_matrix"
    r"|read_file|decode_raw|placeholder(_with_default)?|sequence_mask|softmax|erf|mul|sub|neg|pack"
    r"|scalar_mul|reciprocal|log_sigmoid|l2_normalize|diag(_part)?|trace|matrix_(inverse|transpose|band_part)"
    r"|(unsorted_)?segment_\w+|sparse_to_dense|reverse_sequence|lin_?space|sort|argsort)"
    r"|tf\.train\.(\w+_decay|piecewise_constant)"
    r"|tf\.nn\.(relu6?|leaky_relu|elu|selu|tanh|sigmoid|softplus|(log_)?softmax|dropout|bias_add"
    r"|conv\dd(_transpose)?|(max|avg)_pool|lrn|l2_\w+|in_top_k|embedding_lookup|xw_plus_b"
    r"|batch_normalization|\w+_with_logits(_v2)?|(depthwise|separable|atrous)_conv2d|nce_loss"
    r"|sampled_softmax_loss|ctc_loss|local_response_normalization|max_pool3d|softsign)"
    r"|tf\.image\.(decode_\w+|encode_\w+|resize\w*|random_\w+|flip_\w+|convert_image_dtype"
    r"|per_image_standardization|rgb_to_\w+|crop_to_bounding_box|central_crop)|tf\.io\.read_file"
    r"|tf\.(layers|slim)\.(dense|fully_connected|conv\dd(_transpose)?|batch_norm\w*|dropout|flatten"
    r"|(max|avg|average)_pool(ing)?\dd)|tf\.losses\.(?!get_|add_)[a-z_]+"
    r"|tf\.summary\.(scalar|histogram|image|merge(_all)?)"
)


@cache
def makes_a_tensor(function: str) -> bool:
    return bool(re.fullmatch(_TENSOR_FUNCTIONS, function))


class Placeholder(Node):
    is_notable = is_symbolic = True
    name: str | None = None


class Update(Node):
    """What keeps the moving averages of one batch-norm layer up to date."""

    is_notable = True

    def __init__(self, site: Site, exists: Guard) -> None:
        super().__init__()
        self.layer_site = site
        self.exists = exists


class NormBuilt(NamedTuple):
    """Event: a batch-norm layer in training mode leaves its update in `UPDATE_OPS`."""

    output: Node
    update: Update


class StepHandedOver(NamedTuple):
    """Event: a framework is given these ops, and trains by running just them."""

    ops: list[Value]


class CollectionRead(NamedTuple):
    key: str
    site: Site


def training_mode(keywords: dict[str, Value], is_slim: bool) -> Value:
    return keywords.get("is_training", YES) if is_slim else keywords.get("training", NO)


def when_updates(m: Machine, call: Call, is_slim: bool, scoped: dict[str, Value]) -> Guard:
    """Where a batch-norm layer has updates that matter, and that only the collection holds."""
    keywords = {**scoped, **call.keywords}
    if call.incomplete or len(call.args) > 1 or "*" in keywords:
        return FALSE
    if (
        is_slim
        and text_of(keywords.get("updates_collections", Const("update_ops"))) != "update_ops"
    ):
        return FALSE
    training = training_mode(keywords, is_slim)
    # A layer that is written to be in training mode reads its averages only through a twin.
    is_fixed = "is_training" not in keywords and is_slim
    is_fixed = is_fixed or "training=True" in compact_text(call.site.node)
    if is_fixed and not re.search(_EVALUATING_TWIN, call.site.frame.source.code):
        return FALSE
    guard = FALSE
    for where, option in m.options(training):
        if option == YES or isinstance(option, Node):
            guard = m.logic.either(guard, where)
    return FALSE if keywords.get("trainable", NONE) == Const(False) else m.logic.both(guard, m.path)
