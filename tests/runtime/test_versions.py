"""Code for another TensorFlow is diagnosed, and each route that the advice gives works."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tfdoctor.versions import replacements

on_2 = pytest.mark.skipif(sys.version_info < (3, 8), reason="needs TensorFlow 2")
with_keras_3 = pytest.mark.skipif(sys.version_info < (3, 10), reason="needs Keras 3 and tf-keras")
COMPAT = "import tensorflow.compat.v1 as tf"


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("tf.train.SummaryWriter('logs')", "`tf.summary.FileWriter`"),
        ("tf.contrib.layers.flatten", "`tf_slim.flatten`"),
        pytest.param("tf.nn.rnn_cell.GRUCell(2)", "TF_USE_LEGACY_KERAS", marks=with_keras_3),
        pytest.param("tf.estimator.Estimator", "<2.16", marks=with_keras_3),
        pytest.param("import tensorflow.contrib.slim as slim", "`tf_slim`", marks=on_2),
        pytest.param("from tensorflow.examples.tutorials import mnist", "load_data", marks=on_2),
        pytest.param("import tensorflow as t; t.train.Saver()", "t.disable_v2", marks=on_2),
    ],
)
def test_missing_name(lab, source, advice):
    lab.prelude = COMPAT
    finding = lab.run(source).only("removed-api")
    assert finding["line"] == 2
    assert advice in finding["help"]


def test_a_typo_or_a_caught_error_is_no_finding(lab):
    outcome = lab.run("hasattr(tf, 'mul')\ntf.plaecholder")
    assert "plaecholder" in outcome.stderr
    assert outcome.findings == []


@pytest.mark.parametrize(
    "source",
    [
        "tf.train.string_input_producer(['a'])",
        "tf.train.AdamOptimizer().minimize(tf.Variable(1.0) * 2)",
        "tf.Session().run(tf.constant(1))",
        "tf.Session().run(tf.global_variables_initializer())",
        "x = tf.constant(1)\nwith tf.Session() as sess: sess.run(x * 2)",
    ],
)
@on_2
def test_eager_mode(lab, source):
    lab.prelude = COMPAT
    assert "`tf.disable_v2_behavior()`" in lab.run(source).only("eager-mode-conflict")["help"]


def test_eager_execution_that_was_turned_on_by_hand(lab):
    lab.prelude = COMPAT
    outcome = lab.run("tf.enable_eager_execution()\ntf.placeholder(tf.float32)")
    assert "replace that call at line 2" in outcome.only("eager-mode-conflict")["help"]


@on_2
def test_an_eager_program_is_not_told_to_turn_eager_execution_off(lab):
    lab.prelude = "import tensorflow as tf"
    assert "disable" not in lab.run("tf.constant(1).name").only("eager-mode-conflict")["help"]


def test_every_rename_for_1_exists(lab):
    names = sorted(replacements.RENAMED_IN_1.values())
    old = sorted([*replacements.RENAMED_IN_1, *replacements.CHANGED_IN_1])
    outcome = lab.python(
        f"""
        import functools
        has = lambda name: functools.reduce(lambda m, a: getattr(m, a, None), name.split("."), tf)
        print([name for name in {names} if not has(name)], [name for name in {old} if has(name)])
        """
    )
    assert outcome.stdout == "[] []\n"


@with_keras_3
def test_the_routes_for_layers_cells_contrib_and_summaries(tmp_path):
    """In a process of its own, as the choice of Keras is made when TensorFlow is imported."""
    page = (Path(__file__).parents[2] / "rules" / "removed-api.md").read_text("utf-8")
    set_up_of_batch_norm = page.split("```python")[1].partition("```")[0]
    program = f"""
{set_up_of_batch_norm}
import tensorflow
import tensorflow.compat.v1 as tf
import tf_slim

tf.disable_v2_behavior()
for name in {sorted(replacements.CONTRIB_RENAMED.values())}:
    eval(name)
x = tf.placeholder(tf.float32, [1, 4, 4, 1])
net = tf_slim.conv2d(x, 2, 3, weights_initializer=tf_slim.xavier_initializer())
net = tf_slim.batch_norm(net)
assert tf.global_variables("BatchNorm/moving_mean")
_, state = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(3), net[0], dtype=tf.float32)
loss = tf.reduce_mean(tf.layers.dense(state, 1) ** 2)
tensorflow.compat.v1.summary.scalar("loss", loss)
step = tf.train.AdamOptimizer().minimize(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    _, summary = sess.run([step, tf.summary.merge_all()], {{x: [[[[1]] * 4] * 4]}})
print(tf.Summary.FromString(summary).value[0].tag)
"""
    done = subprocess.run(
        [sys.executable, "-c", program],
        env={**os.environ, "TF_USE_LEGACY_KERAS": "1", "CUDA_VISIBLE_DEVICES": ""},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.stdout == "loss\n", done.stderr
