import pytest


@pytest.fixture
def eager(lab):
    lab.prelude = "import numpy as np, tensorflow as tf; tf.compat.v1.enable_v2_behavior()"
    return lab


def test_optimizer_made_in_the_step_is_to_be_moved_out(eager):
    finding = eager.run("""
        w = tf.Variable(1.0)
        @tf.function
        def step(x):
            optimizer = tf.keras.optimizers.Adam()
            optimizer.apply_gradients([(x, w)])
        step(tf.constant(1.0))
    """).only("variable-in-function")
    assert "outside the function" in finding["help"]


def test_new_model_after_a_call_that_created_nothing(eager):
    eager.run("""
        @tf.function
        def apply(layer, x):
            return layer(x)
        x, built, new = tf.ones((1, 2)), tf.keras.layers.Dense(1), tf.keras.layers.Dense(1)
        built(x)
        apply(built, x)
        apply(new, x)
    """).only("variable-in-function")


def test_numpy_without_autograph(eager):
    outcome = eager.run("""
        @tf.function(autograph=False)
        def step(x):
            return x.numpy()  # read
        step(tf.ones(2))  # call
    """)
    assert outcome.only("eager-value-in-function")["line"] == outcome.line("read")
    assert "traces" in outcome.note_at("call")


def test_numpy_in_a_loss_that_keras_traces(eager, tf_version):
    if tf_version != "2":
        pytest.skip("Keras builds this loss in a graph of its own")
    outcome = eager.run("""
        def loss(wanted, got):
            return np.mean(wanted - got)  # read
        model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
        model.compile("sgd", loss)
        model.fit(np.ones((2, 2)), np.ones((2, 1)), verbose=0)
    """)
    assert outcome.only("eager-value-in-function")["line"] == outcome.line("read")


def test_numpy_after_the_trace_is_a_leak(eager):
    outcome = eager.run("""
        class Net:
            @tf.function
            def run(self, x):
                self.hidden = x + 1
        net = Net()
        net.run(tf.ones(2))
        net.hidden.numpy()  # use
    """)
    finding = outcome.only("leaked-graph-tensor")
    assert finding["line"] == outcome.line("use")
    assert "`run`" in finding["message"]


def test_leak_from_a_while_loop_in_a_session(lab):
    finding = lab.run("""
        seen = []
        def body(i):
            seen.append(i * 2)
            return i + 1
        tf.while_loop(lambda i: i < 3, body, [0])
        tf.Session().run(seen[0])
    """).only("leaked-graph-tensor")
    assert "TensorArray" in finding["help"]


def test_numpy_in_graph_mode_has_nothing_to_do_with_tracing(lab):
    outcome = lab.run("tf.constant(1).numpy()")
    assert "AttributeError" in outcome.stderr
    assert outcome.findings == []


def test_error_that_the_program_catches(eager):
    assert eager.run("""
        try:
            tf.function(lambda x: x.numpy())(tf.ones(2))
        except AttributeError:
            pass
    """).is_clean
