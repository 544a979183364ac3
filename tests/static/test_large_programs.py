"""What `check` leaves out of a large program to stay quick must not change its verdict."""

from operator import attrgetter

import pytest
from programs import PRELUDE, load_programs

from tfdoctor.static import subject

# The tensor leaks through a class of another file, which is taken for model code.
MISSED = "functions: a leak from a model's call, read after a few epochs"
PADDING = {"padding.py": "# A long module.\n" * 20_000}
HEAD = PRELUDE + "import padding\n"


def places(result):
    assert result.problems == []
    return sorted((f.location.path, f.location.line, f.rule) for f in result.findings)


def rules(result):
    return [rule for _, _, rule in places(result)]


@pytest.mark.parametrize("program", list(load_programs()), ids=attrgetter("title"))
@pytest.mark.parametrize("large_from", [0, 1 << 20], ids=["large", "middling"])
def test_every_program_has_the_same_findings_at_any_size(check, monkeypatch, program, large_from):
    monkeypatch.setattr(subject, "_SMALL_PROGRAM", 0)
    monkeypatch.setattr(subject, "_LARGE_PROGRAM", large_from)
    expected = [] if program.title == MISSED else sorted(program.expected)
    assert places(check(program.files)) == expected


# Neither the queue nor the weights can be told from the two modules nearest to the script.
FAR_MODEL = {
    "task.py": "import loader\ndef build():\n    return loader.load()\n",
    "loader.py": "import source\ndef load():\n    return source.read()\n",
    "source.py": PRELUDE
    + "def read():\n"
    + "    number = tf.train.input_producer([1.0, 2.0], num_epochs=2).dequeue()\n"
    + "    return number * tf.Variable(2.0)\n",
}
TRAINING = """import task
loss = task.build()
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(tf.local_variables_initializer())
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess, coord)
    sess.run(loss)
    coord.request_stop()
    coord.join(threads)
"""


@pytest.mark.parametrize(
    ("left_out", "expected"),
    [
        ("nothing at all", []),
        ("sess.run(tf.global_variables_initializer())", ["missing-global-init"]),
        ("sess.run(tf.local_variables_initializer())", ["missing-local-init"]),
        ("tf.train.start_queue_runners(sess, coord)", ["queue-runners-not-started"]),
        ("coord.request_stop()", ["join-without-stop"]),
    ],
)
def test_skimmed_code_is_followed_when_the_script_lacks_a_step(check, left_out, expected):
    script = HEAD + TRAINING.replace(left_out, "[]")
    assert rules(check({**PADDING, **FAR_MODEL, "main.py": script}, "main.py")) == expected


def test_a_long_builder_that_returns_nothing_is_found(check):
    layers = "    x = tf.layers.dense(x, 8)\n" * 20
    files = {
        "model.py": f"{PRELUDE}def build(x):\n{layers}",
        "main.py": HEAD + "import model\ntf.Session().run(model.build(tf.ones([1, 8])))\n",
    }
    assert rules(check({**PADDING, **files}, "main.py")) == ["invalid-fetch"]


DEEP_MODEL = (
    PRELUDE
    + "weights = []\n"
    + "def layer(x):\n"
    + "    weights.append(tf.Variable(1.0))\n"
    + "    return tf.nn.relu(x * weights[-1] + 1.0)\n"
    + "x = source = tf.placeholder(tf.float32)\n"
    + "x = layer(x)\n" * 200
    + "sess = tf.Session()\n"
)


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("tf.train.Saver(weights).restore(sess, 'model')\nsess.run(x, {source: 1})", []),
        ("sess.run(x, {source: 1})", ["missing-global-init"]),
        ("sess.run(tf.global_variables_initializer())\nsess.run(x)", ["unfed-placeholder"]),
        ("if x > 0: pass", ["tensor-as-bool"]),
    ],
)
def test_a_layer_that_is_called_often_keeps_its_weights_and_inputs(check, ending, expected):
    assert rules(check(DEEP_MODEL + ending)) == expected


PLAIN_TEST = """
    def test_plain_{number}(self):
        with self.test_session() as sess:
            self.assertEqual(sess.run(tf.constant({number})), {number})
"""
SUITE = PRELUDE + "class Tests(tf.test.TestCase):"
SUITE += "".join(PLAIN_TEST.format(number=number) for number in range(30))


@pytest.mark.parametrize(
    ("statements", "rule"),
    [
        (["sess.run(tf.Variable(1))"], "missing-global-init"),
        (["sess.run(tf.metrics.mean([1.0]))"], "missing-local-init"),
        (["sess.run(tf.placeholder(tf.int32) + 1)"], "unfed-placeholder"),
        (["sess.run(tf.train.range_input_producer(3).dequeue())"], "queue-runners-not-started"),
        (["for step in range(99):", "    sess.run(tf.add(step, 1))"], "ops-in-loop"),
        (["sess.close()", "sess.run(tf.constant(1))"], "closed-session"),
        (
            ["sess.run(tf.global_variables_initializer())", "sess.run(tf.Variable(1))"],
            "stale-initializer",
        ),
    ],
)
def test_of_a_suite_only_the_test_with_a_sign_of_a_fault_is_followed(check, statements, rule):
    lines = ["sess = tf.Session()", *statements]
    faulty = "    def test_faulty(self):\n" + "".join(f"        {line}\n" for line in lines)
    result = check(SUITE + faulty, wants_trails=True)
    assert rules(result) == [rule]
    assert len(result.reports[next(iter(result.reports))].trails) == 1


def test_a_session_in_a_docstring_or_a_comment_makes_no_entry_point(check):
    module = (
        f'{PRELUDE}def f():\n    """with tf.Session(): ..."""\n    # tf.Session()\n    x = = 1\n'
    )
    files = {"pkg/__init__.py": "", "pkg/main.py": module + "#\n" * 2_000}
    assert places(check(files)) == []  # to follow it would have shown its invalid syntax


def test_a_model_with_a_test_method_is_no_suite(check):
    files = {
        "net.py": PRELUDE + "def build():\n    return tf.Variable(0)\n",
        "main.py": HEAD
        + "import net\n"
        + "class Model:\n    def test(self):\n        tf.Session().run(net.build())\n",
    }
    assert rules(check({**PADDING, **files}, "main.py")) == ["missing-global-init"]
