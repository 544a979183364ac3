"""Sessions and graph building: the causes that the examples don't show, and the near misses."""

import json

import pytest

MODEL = """
import numpy as np
x = tf.placeholder(tf.float32, [None, 4], name="x")  # x
w = tf.get_variable("w", [4, 3])  # w
logits = tf.matmul(x, w)
loss = tf.reduce_sum(logits)  # loss
sgd = tf.train.GradientDescentOptimizer(0.1)
feed = {x: np.ones((2, 4))}
sess = tf.Session()  # session
sess.run(w.initializer)
"""

# The rule, words of the finding, and a program. The finding or a note points at `# cause`.
FAULTS = {
    "unnamed placeholder": ("unfed-placeholder", "`keep`", """
        keep = tf.placeholder(tf.float32)  # cause
        (loss * keep).eval(feed, session=sess)
    """),
    "summary of another part": ("unfed-placeholder", "summary.merge", """
        tf.summary.scalar("score", tf.placeholder(tf.float32, []))
        merged = tf.summary.merge_all()  # cause
        with tf.train.MonitoredSession() as managed:
            managed.run([loss, merged], feed)
    """),
    "loop ended by a catch-all": ("unfed-placeholder", "`x`", """
        try:
            for _ in range(3):
                sess.run(loss)  # cause
        except Exception as error:
            print(error)
    """),
    "exit from a handler": ("unfed-placeholder", "`x`", """
        try:
            sess.run(loss)  # cause
        except tf.errors.InvalidArgumentError:
            raise SystemExit(1)
    """),
    "tensors in a list": ("tensor-as-feed", "is fed to `x`", """
        row = tf.ones([4])  # cause
        sess.run(loss, {x: [row, row]})
    """),
    "single example": ("feed-shape", "batch axis", "sess.run(loss, {x: np.ones(4)})  # cause"),
    "images": ("feed-shape", "(-1, 4)", "sess.run(loss, {'x:0': np.ones((5, 2, 2))})  # cause"),
    "class numbers": ("feed-shape", "np.eye(4)", "sess.run(loss, {x: [0, 3, 1]})  # cause"),
    "exchanged": ("feed-shape", "exchange", """
        y = tf.placeholder(tf.float32, [None, 3])
        sess.run(loss, {x: np.ones((2, 3)), y: np.ones((2, 4))})  # cause
    """),
    "no summaries": ("invalid-fetch", "fetches['log'][1]", """
        merged = tf.summary.merge_all()  # cause
        wanted = {"log": [loss, merged]}
        with tf.train.MonitoredSession() as managed:
            managed.run(wanted, feed)
    """),
    "through a helper": ("invalid-fetch", "`return` the op from `build`", """
        def build():  # cause
            sgd.minimize(loss)
        def step(op):
            sess.run([loss, op], feed)
        train = build()
        step(train)
    """),
    "no return, and overwritten": ("invalid-fetch", "`return`", """
        def build():  # cause
            sgd.minimize(loss)
        train = build()
        for _ in range(2):
            train = sess.run(train, feed)
    """),
    "unused gradient": ("invalid-fetch", "gradient is `None`", """
        grads = tf.gradients(loss, [w, tf.Variable(1.0)])  # cause
        sess.run(grads, feed)
    """),
    "unset attribute": ("invalid-fetch", "is set to `None`", """
        class Head:
            def __init__(self):
                self.update = None  # cause
            def fetches(self):
                return {"update": self.update}
        sess.run([head.fetches() for head in [Head()]])
    """),
    "result of a run": ("invalid-fetch", "already gives a result", """
        value = sess.run(w)  # cause
        sess.run(value)
    """),
    "summary overwritten": ("fetch-overwritten", "summary_value", """
        summary = tf.summary.scalar("loss", loss)
        for _ in range(2):
            _, summary = sess.run(  # cause
                [loss, summary], feed)
    """),
    "overwritten by a list": ("fetch-overwritten", "loss_value", """
        for _ in range(2):
            loss = sess.run([loss], feed)  # cause
    """),
    "waits for an op of another graph": ("wrong-graph", "two graphs", """
        with tf.Graph().as_default():
            stranger = tf.no_op()  # cause
        with tf.control_dependencies([stranger]):
            pass
    """),
    "overwritten by eval": ("fetch-overwritten", "loss_value", """
        loss = loss.eval(feed, sess)  # cause
        sess.run(loss, feed)
    """),
    "evaluated twice": ("fetch-overwritten", "AttributeError", """
        for _ in range(2):
            loss = loss.eval(feed, sess)  # cause
    """),
    "closed by a call": ("closed-session", "move the `close`", """
        sess.close()  # cause
        w.eval(sess)
    """),
    "returned from its block": ("closed-session", "without `with`", """
        def load():
            with tf.Session() as inner:  # cause
                with tf.name_scope("load"):
                    return inner
        load().run(w)
    """),
    "managed and closed": ("closed-session", "inside the `with`", """
        with tf.train.MonitoredSession() as managed:  # cause
            pass
        managed.run(w)
    """),
    "eval in a thread": ("no-default-session", "a new thread", """
        import threading
        def show():
            w.eval()  # cause
        with sess.as_default():
            thread = threading.Thread(target=show)
            thread.start()
            thread.join()
    """),
    "runners": ("no-default-session", "pass `sess`", "tf.train.start_queue_runners()  # cause"),
    "two graphs": ("wrong-graph", "two graphs", """
        tf.reset_default_graph()
        other = tf.constant(1.0)  # cause
        tf.add(loss, other)
    """),
    "eval of a stranger": ("wrong-graph", "graph=", """
        with tf.Graph().as_default():
            other = tf.constant(1.0)  # cause
        with sess.as_default():
            other.eval()
    """),
    "key of a stranger": ("wrong-graph", "graph=", """
        with tf.Graph().as_default():
            other = tf.placeholder(tf.float32)  # cause
        sess.run(loss, {x: np.ones((1, 4)), other: 1})
    """),
    "reset too late": ("wrong-graph", "move the reset", """
        tf.reset_default_graph()  # cause
        tf.Session().run(loss, feed)
    """),
    "placeholder made again": ("unfed-placeholder", "don't make it again", """
        x = tf.placeholder(tf.float32, [None, 4], name="x")  # cause
        sess.run(loss, {x: np.ones((2, 4))})
    """),
    "builtin max": ("tensor-as-bool", "tf.maximum", """
        def hinge(margin):
            return max(margin, 0.0)  # cause
        hinge(loss)
    """),
    "supervisor": ("graph-finalized", "`Supervisor`", """
        tf.train.Supervisor()  # cause
        tf.train.Saver()
    """),
    "inside a branch": ("tensor-as-bool", "tf.cond", """
        flag = tf.placeholder(tf.bool, [])  # cause
        tf.cond(loss > 0, lambda: loss if flag else -loss, lambda: loss)
    """),
    "reused too soon": ("variable-reuse", "AUTO_REUSE", """
        def layer(reuse):
            with tf.variable_scope("layer", reuse=reuse):  # cause
                return tf.get_variable("b", [])
        layer(True)
    """),
    "another shape": ("variable-reuse", "another shape", """
        with tf.variable_scope("layer", reuse=tf.AUTO_REUSE):
            tf.get_variable("b", [1])  # cause
            tf.get_variable("b", [2])
    """),
    "accuracy as loss": ("no-gradients", "`ArgMax`", """
        guess = tf.argmax(logits, 1)  # cause
        sgd.minimize(tf.reduce_mean(tf.cast(tf.equal(guess, 1), tf.float32)))
    """),
    "rounded": ("no-gradients", "`Round`", """
        guess = tf.round(logits)  # cause
        sgd.apply_gradients(sgd.compute_gradients(tf.reduce_mean(guess)))
    """),
    "labels for logits": ("no-gradients", "as `labels`", """
        y = tf.placeholder(tf.float32, [None, 3])
        cost = tf.nn.softmax_cross_entropy_with_logits(labels=logits, logits=y)  # cause
        sgd.minimize(cost)
    """),
    "another model's variables": ("no-gradients", "doesn't depend on `w`", """
        cost = tf.reduce_sum(x)  # cause
        sgd.minimize(cost)
    """),
    "never fetched": ("ops-in-loop", "before the loop", """
        for _ in range(12):
            sess.run(loss, feed)
            tf.summary.scalar("loss", loss)  # cause
    """),
    "in a helper": ("ops-in-loop", "`ArgMax`", """
        def predict():
            return sess.run(tf.argmax(logits, 1), feed)  # cause
        for _ in range(10):
            predict()
    """),
}  # fmt: skip

TAPE = """
    import numpy as np, tensorflow as tf
    w = tf.Variable([1.0, 2.0])
    {before}
    with tf.GradientTape() as tape:
        {inside}
        loss = tf.reduce_sum(guess)
    tf.keras.optimizers.SGD().apply_gradients(zip(tape.gradient(loss, [w]), [w]))
"""


@pytest.mark.parametrize("fault", FAULTS)
def test_cause_is_named(lab, fault):
    rule, words, program = FAULTS[fault]
    outcome = lab.run(MODEL, program)
    finding = outcome.only(rule)
    assert words in json.dumps(finding), outcome
    assert outcome.line("cause") in [each["line"] for each in (finding, *finding["notes"])], outcome


def test_iterator_over_a_dataset_of_another_graph(lab, tf_version):
    outcome = lab.run("""
        with tf.Graph().as_default():
            data = tf.data.Dataset.range(1, 3)
        iterator = tf.data.make_one_shot_iterator(data)  # use
        print(tf.Session().run(iterator.get_next()))
    """)
    if tf_version == "2":
        finding = outcome.only("wrong-graph")
        assert finding["line"] == outcome.line("use")
        assert "two graphs" in json.dumps(finding), outcome
    else:  # 1.15 only warns, and the iterator works
        assert "is different from the graph" in outcome.stderr
        assert outcome.is_clean and outcome.stdout == "1\n", outcome


@pytest.mark.parametrize(
    ("before", "inside", "words"),
    [
        ("guess = w * 2  # cause", "pass", "outside the `GradientTape`"),
        ("", "out = w * 2; guess = out.numpy()  # cause", "`numpy` has no gradient"),
    ],
)
def test_cause_under_a_tape(lab, tf_version, before, inside, words):
    if tf_version != "2":
        pytest.skip("needs eager execution")
    lab.prelude = ""
    outcome = lab.run(TAPE.format(before=before, inside=inside))
    outcome.only("no-gradients")
    assert words in outcome.note_at("cause"), outcome


def test_errors_that_the_program_recovers_from(lab):
    outcome = lab.run(
        MODEL,
        """
        import contextlib
        for batch in (np.ones((2, 4)), np.ones(3)):
            try:
                sess.run(loss, {x: batch})
            except Exception as error:
                print(error)
        try:
            for _ in range(2):
                sess.run(loss)
        except Exception:
            sess.run(loss, feed)
        with contextlib.suppress(TypeError):
            sess.run(None)
        try:
            tf.get_variable("w", [4, 3])
        except ValueError:
            tf.get_variable_scope().reuse_variables()
            tf.get_variable("w", [4, 3])
        """,
    )
    assert outcome.is_clean


def test_a_handled_error_is_not_blamed_for_the_next(lab):
    outcome = lab.run(MODEL, "try:\n    w.eval()\nexcept ValueError:\n    {}['key']")
    assert "KeyError" in outcome.stderr
    assert outcome.findings == []


def test_loops_that_may_build(lab):
    outcome = lab.run(
        MODEL,
        """
        for _ in range(9):
            sess.run(-loss, feed)
        layers = []
        for _ in range(12):
            layers.append(tf.Variable(sess.run(tf.random_normal([]))))
        for layer in layers:
            value = tf.placeholder(tf.float32)
            sess.run(layer.assign(value), {value: 1.0})
        state = loss
        for _ in range(12):
            state = tf.tanh(state)
            sess.run(state, feed)
        for _ in range(12):
            with tf.Graph().as_default(), tf.Session() as fresh:
                fresh.run(tf.constant(1))
                fresh.run(tf.constant(2))
        for _ in range(12):
            with tf.Session(graph=sess.graph) as trial:
                trial.run(tf.global_variables_initializer())
        from tfdoctor.runtime.recording import events
        sess.run(loss, feed)
        assert not events.before_every_run, "a steady run is back on the short path"
        """,
    )
    assert outcome.is_clean


@pytest.mark.parametrize(
    "opening",
    [
        "with tfdoctor.watch(tf.Session()) as watched:",
        "with tfdoctor.watching(), tf.Session() as watched:",
        "with tf.train.MonitoredSession(hooks=[tfdoctor.Hook()]) as watched:",
    ],
)
@pytest.mark.parametrize(("rule", "use"), [("unfed-placeholder", "x"), ("invalid-fetch", "[None]")])
def test_wrapper_says_it_once(lab, opening, rule, use):
    outcome = lab.python(MODEL, f"import tfdoctor\n{opening}\n    watched.run({use})")
    assert outcome.stderr.count(f"error[{rule}]") == 1, outcome
