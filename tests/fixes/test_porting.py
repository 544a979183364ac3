import json
from pathlib import Path

import pytest
from changes import cases

TARGET_2 = ("--target-tf", "2")

# Each of these also runs on TensorFlow, and prints 42.
PROGRAMS = cases("""
#### the import is switched, and the call follows the imports
-import tensorflow as tf  # the library
+import tensorflow.compat.v1 as tf  # the library
import sys
+
+tf.disable_v2_behavior()

x = tf.placeholder(tf.int32)
with tf.Session() as sess:
-    print(sess.run(tf.mul(x, 2), {x: 21}), file=sys.stdout)
+    print(sess.run(tf.multiply(x, 2), {x: 21}), file=sys.stdout)
#### a project gets one call, and every module keeps its 1.x meaning
-import tensorflow as T
+import tensorflow.compat.v1 as T

import model
+
+T.disable_v2_behavior()

x, y = model.build()
print(int(T.Session().run(y, {x: [42.0]})))
== model.py
-import tensorflow as tf
+import tensorflow.compat.v1 as tf
from ops import total
def build():
    x = tf.placeholder(tf.float32, [1])
    return x, total(x)
== ops.py
-import tensorflow as tf
+import tensorflow.compat.v1 as tf
def total(x):
    return tf.reduce_sum(tf.nn.dropout(x, 1.0), reduction_indices=0)
#### a module that builds as it loads has the call
import model
-import tensorflow as tf
+import tensorflow.compat.v1 as tf
print(tf.Session().run(model.x, {model.x: 42}))
== model.py
-import tensorflow as tf
+import tensorflow.compat.v1 as tf
+
+tf.disable_v2_behavior()
x = tf.placeholder(tf.int32)
#### so does one that lacks no name
import model
-import tensorflow as tf
+import tensorflow.compat.v1 as tf
print(tf.Session().run(model.x))
== model.py
import tensorflow as tf
+
+tf.compat.v1.disable_v2_behavior()
x = tf.constant(42)
#### the call comes before an import that builds
-import tensorflow as tf
+import tensorflow.compat.v1 as tf
+
+tf.disable_v2_behavior()
import model
print(tf.Session().run(model.x))
== model.py
import tensorflow as tf
x = tf.constant(42)
#### a script that leaves TensorFlow to a module
from trainer import train
train()
== trainer.py
-import tensorflow as tf
+import tensorflow.compat.v1 as tf
+
+tf.disable_v2_behavior()
def train():
    x = tf.constant(42)
    print(tf.Session().run(x))
#### slim, where the project requires it
-import tensorflow as tf
-import tensorflow.contrib.slim as slim
+import tensorflow.compat.v1 as tf
+import tf_slim as slim
+
+tf.disable_v2_behavior()
x = slim.flatten(tf.zeros([1, 6, 7]))
print(tf.Session().run(x).size)
== requirements.txt
tf-slim
#### a script that gets TensorFlow through a star
from model import *
x = build()
print(tf.Session().run(x, {x: 42}))
== model.py
-import tensorflow as tf
+import tensorflow.compat.v1 as tf
+
+tf.disable_v2_behavior()
def build():
    return tf.placeholder(tf.int32)
#### imported names
import tensorflow
-from tensorflow import Session, constant
-from tensorflow.train import Saver
+from tensorflow.compat.v1 import Session, constant
+from tensorflow.compat.v1.train import Saver
+
+tensorflow.compat.v1.disable_v2_behavior()
-x = tensorflow.placeholder("int32")
+x = tensorflow.compat.v1.placeholder("int32")
print(Session().run(x + constant(2), {x: 40}))
#### only imported names
-from tensorflow import Session, placeholder
+from tensorflow.compat.v1 import Session, placeholder
+import tensorflow.compat.v1 as tf
+
+tf.disable_v2_behavior()
x = placeholder("int32")
print(Session().run(x, {x: 42}))
#### a file with a name of 2 keeps its import, and its summaries are collected
import tensorflow as tf
+
+tf.compat.v1.disable_v2_behavior()
tf.random.set_seed(1)
x = tf.constant(42)
-tf.summary.scalar("x", x)
-print(tf.Session().run([x, tf.summary.merge_all()])[0])
+tf.compat.v1.summary.scalar("x", x)
+print(tf.compat.v1.Session().run([x, tf.compat.v1.summary.merge_all()])[0])
#### eager code keeps its import and its mode
import tensorflow as tf
-print(int(tf.random_uniform([], 42, 43).numpy()))
+print(int(tf.compat.v1.random_uniform([], 42, 43).numpy()))
#### names of 0.x and of contrib
import tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
-w = tf.get_variable("w", [1, 1], initializer=tf.contrib.layers.xavier_initializer(seed=1))
-y = tf.batch_matmul(tf.pack([[6]], axis=0), [[7]])[0, 0]
-tf.scalar_summary("y", y)
-print(tf.Session().run([y, tf.merge_all_summaries()])[0])
+w = tf.get_variable("w", [1, 1], initializer=tf.glorot_uniform_initializer(seed=1))
+y = tf.matmul(tf.stack([[6]], axis=0), [[7]])[0, 0]
+tf.summary.scalar("y", y)
+print(tf.Session().run([y, tf.summary.merge_all()])[0])
#### eager mode goes off in the script
import tensorflow as tf
from model import build
+
+tf.compat.v1.disable_v2_behavior()
x = build()
print(tf.compat.v1.Session().run(x, {x: 42}))
== model.py
import tensorflow.compat.v1 as tf
def build():
    return tf.placeholder(tf.int32)
#### a late call is moved
import tensorflow.compat.v1 as tf
+tf.disable_eager_execution()
x = tf.placeholder(tf.int32)
-tf.disable_eager_execution()
print(tf.Session().run(x, {x: 42}))
#### an import inside a function
def main():
-    import tensorflow as tf
+    import tensorflow.compat.v1 as tf
+    tf.disable_v2_behavior()
    x = tf.placeholder(tf.int32)
    print(tf.Session().run(x, {x: 42}))
main()
""")

UNSAFE = cases("""
#### slim isn't among the requirements
import tensorflow.compat.v1 as tf
+import tf_slim
-y = tf.contrib.layers.flatten([[1]])
+y = tf_slim.flatten([[1]])
#### slim by assignment
-import tensorflow as tf
-slim = tf.contrib.slim
+import tensorflow.compat.v1 as tf
+import tf_slim as slim
+
+tf.disable_v2_behavior()
y = slim.flatten(tf.placeholder(tf.float32, [1, 1]))
#### eager mode that nothing uses
import tensorflow.compat.v1 as tf
-tf.enable_eager_execution()
+tf.disable_v2_behavior()
x = tf.placeholder(tf.int32)
print(tf.Session().run(x, {x: 42}))
#### summaries that merge_all leaves out
import tensorflow as tf
def summarize(a):
    tf.compat.v1.summary.scalar("c", a)
-    tf.summary.scalar("a", a)
-    tf.summary.histogram("b", a)
+    tf.compat.v1.summary.scalar("a", a)
+    tf.compat.v1.summary.histogram("b", a)
    return tf.compat.v1.summary.merge_all()
""")

REFUSALS = cases("""
#### a switch would lose contrib on 1.15
import tensorflow as tf
x = tf.contrib.seq2seq.hardmax(tf.placeholder(tf.float32))
#### slim's batch_norm needs more than its name
import tensorflow as tf
slim = tf.contrib.slim
y = slim.batch_norm(tf.log([[1.0]]))
#### a keyword changed too
import tensorflow as tf
y = tf.select([True], t=[1], e=[2])
#### adjoints changed their names
import tensorflow as tf
y = tf.batch_matmul([[1]], [[1]], adj_y=True)
#### a list of tags
import tensorflow as tf
tf.scalar_summary(["a", "b"], [1, 2])
#### the rest is in the order of 0.x
import tensorflow as tf
y = tf.concat(1, [tf.mul(1, 2), tf.placeholder(tf.int32)])
#### the program relies on eager execution
import tensorflow.compat.v1 as tf
print(tf.constant(1).numpy())
x = tf.placeholder(tf.int32)
tf.Session().run(x, {x: 1})
#### a module of the program does
import tensorflow.compat.v1 as tf
import data
x = tf.placeholder(tf.int32)
tf.Session().run(x, {x: data.total()})
== data.py
import tensorflow as tf
def total():
    rows = tf.data.Dataset.range(3)
    return sum(int(row) for row in rows)
#### Keras trains eagerly
import tensorflow.compat.v1 as tf
tf.keras.Sequential().fit([1], [1])
x = tf.placeholder(tf.int32)
tf.Session().run(x, {x: 1})
#### the late call is conditional
import sys
import tensorflow.compat.v1 as tf
x = tf.placeholder(tf.int32)
if sys.argv[1:]:
    tf.disable_eager_execution()
tf.Session().run(x, {x: 1})
""")


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_runs_after_one_fix(fix, lab, name):
    before, after = PROGRAMS[name]
    fixed = fix(before, *TARGET_2)
    assert (fixed.files, fixed.status) == (after, 0)
    outcome = lab.python()
    assert outcome.stdout == "42\n", outcome


@pytest.mark.parametrize("name", UNSAFE)
def test_an_unsafe_repair_needs_its_flag(fix, name):
    before, after = UNSAFE[name]
    assert fix(before, *TARGET_2).files == before
    assert fix(before, *TARGET_2, "--unsafe-fixes").files == after


@pytest.mark.parametrize("name", REFUSALS)
def test_refusal(fix, name):
    program, _ = REFUSALS[name]
    fixed = fix(program, *TARGET_2, "--unsafe-fixes")
    assert fixed.files == program
    assert "removed-api" in fixed.stdout or "eager-mode-conflict" in fixed.stdout


def test_with_no_target_a_rename_works_on_both_versions(fix):
    fixed = fix("import tensorflow as tf\ny = tf.select(tf.neg(1) < 0, 1, 2)\n")
    assert fixed.text.endswith("y = tf.compat.v1.where(tf.negative(1) < 0, 1, 2)\n")


def test_in_a_notebook_the_call_goes_before_a_magic(fix):
    code = ["import tensorflow as tf\n", "%pylab inline\n", "tf.Session()"]
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "source": code}
    notebook = json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4})
    fixed = json.loads(fix({"a.ipynb": notebook}, *TARGET_2).files["a.ipynb"])
    ported = ["import tensorflow.compat.v1 as tf\n", "\n", "tf.disable_v2_behavior()\n"]
    assert fixed["cells"][0]["source"] == ported + code[1:]


FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.mark.parametrize(
    "case",
    [*FIXTURES.glob("removed-api/*"), *FIXTURES.glob("eager-mode-conflict/*")],
    ids=lambda case: case.name,
)
def test_a_repaired_fixture_prints_what_its_correct_twin_does(fix_and_run, lab, case):
    repaired = fix_and_run((case / "bad/main.py").read_text(), *TARGET_2)
    Path("main.py").write_text((case / "good/main.py").read_text())
    assert repaired.stdout == lab.python().stdout != ""
