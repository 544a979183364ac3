"""What takes the place of names that no installation can be asked about."""

from __future__ import annotations

# Each is under `compat.v1`, and takes the same positional arguments.
RENAMED_IN_1 = {
    "mul": "multiply",
    "sub": "subtract",
    "neg": "negative",
    "inv": "reciprocal",
    "complex_abs": "abs",
    "pack": "stack",
    "unpack": "unstack",
    "select": "where",
    "concat_v2": "concat",
    "list_diff": "setdiff1d",
    "listdiff": "setdiff1d",
    "batch_cholesky": "cholesky",
    "batch_matrix_determinant": "matrix_determinant",
    "batch_matrix_diag": "matrix_diag",
    "batch_matrix_diag_part": "matrix_diag_part",
    "batch_matrix_inverse": "matrix_inverse",
    "batch_matrix_solve": "matrix_solve",
    "batch_matrix_transpose": "matrix_transpose",
    "batch_fft": "fft",
    "batch_ifft": "ifft",
    "batch_fft2d": "fft2d",
    "batch_ifft2d": "ifft2d",
    "scalar_summary": "summary.scalar",
    "histogram_summary": "summary.histogram",
    "merge_summary": "summary.merge",
    "merge_all_summaries": "summary.merge_all",
    "train.SummaryWriter": "summary.FileWriter",
    "train.SummaryWriterCache": "summary.FileWriterCache",
    "image.per_image_whitening": "image.per_image_standardization",
}
CHANGED_IN_1 = {
    "batch_matmul": "`{v1}.matmul`, with `adjoint_a` and `adjoint_b` for `adj_x` and `adj_y`",
    "image_summary": "`{v1}.summary.image`, with `max_outputs` for `max_images`",
    "audio_summary": "`{v1}.summary.audio`",
    "nn.rnn": "`{v1}.nn.static_rnn`",
    "nn.bidirectional_rnn": "`{v1}.nn.static_bidirectional_rnn`",
    "nn.seq2seq": "",
    "models": "a copy of the module from the tensorflow/models repository",
}

_SLIM_LAYERS = """avg_pool2d bias_add conv1d conv2d conv2d_transpose conv3d conv3d_transpose
    convolution convolution2d convolution2d_transpose dropout flatten fully_connected group_norm
    instance_norm layer_norm linear max_pool2d one_hot_encoding optimize_loss repeat
    separable_conv2d separable_convolution2d softmax stack apply_regularization l1_regularizer
    l2_regularizer l1_l2_regularizer sum_regularizer variance_scaling_initializer
    xavier_initializer xavier_initializer_conv2d"""
_SLIM_FRAMEWORK = """add_arg_scope arg_scope assign_from_checkpoint assign_from_checkpoint_fn
    filter_variables get_model_variables get_trainable_variables get_variables
    get_variables_to_restore model_variable"""
_CELLS = """BasicLSTMCell BasicRNNCell DeviceWrapper DropoutWrapper GRUCell LSTMCell LSTMStateTuple
    MultiRNNCell RNNCell ResidualWrapper"""
_V1 = "tensorflow.compat.v1"

# Below `contrib`.
CONTRIB_RENAMED = {
    "slim": "tf_slim",
    "slim.python.slim": "tf_slim",
    "framework.python.ops.arg_scope": "tf_slim.arg_scope",
    "framework.python.ops.add_arg_scope": "tf_slim.add_arg_scope",
    **{f"layers.{name}": f"tf_slim.{name}" for name in _SLIM_LAYERS.split()},
    **{f"framework.{name}": f"tf_slim.{name}" for name in _SLIM_FRAMEWORK.split()},
    **{f"rnn.{name}": f"{_V1}.nn.rnn_cell.{name}" for name in _CELLS.split()},
    "rnn.static_rnn": f"{_V1}.nn.static_rnn",
    "rnn.static_bidirectional_rnn": f"{_V1}.nn.static_bidirectional_rnn",
    "framework.nest": f"{_V1}.nest",
    **{
        f"framework.{name}": f"{_V1}.train.{name}"
        for name in ("get_global_step", "get_or_create_global_step", "list_variables")
    },
    **{
        f"data.{name}": f"{_V1}.data.experimental.{name}"
        for name in ("AUTOTUNE", "map_and_batch", "parallel_interleave", "shuffle_and_repeat")
    },
}
_BATCH_NORM = "`tf_slim.batch_norm`, after the set-up that `tfdoctor rule removed-api` shows"
CONTRIB_CHANGED = {"layers.batch_norm": _BATCH_NORM, "slim.batch_norm": _BATCH_NORM}
_MOSTLY_IN_SLIM = "`tf_slim`, which has most of its functions"
CONTRIB_MODULES = {
    "layers": _MOSTLY_IN_SLIM,
    "framework": _MOSTLY_IN_SLIM,
    "layers.python.layers.layers": _MOSTLY_IN_SLIM,
    "rnn": "`{v1}.nn.rnn_cell`, which has the basic cells",
}

GONE = {
    "examples.tutorials": "`{v1}.keras.datasets.mnist.load_data()`, which returns NumPy arrays",
    "config.experimental_list_devices": "`{v1}.config.list_logical_devices`",
}
