import pytest

RULE = "missing-local-init"
both_kinds = pytest.mark.usefixtures("each_variable_kind")

PIPELINE = """
    numbers = tf.train.range_input_producer(8, num_epochs=1)  # create
    batch = tf.train.batch([numbers.dequeue()], 2)
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
"""
COORDINATED = """
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess, coord)  # start
"""
DRAIN = """
    steps = 0
    try:
        while True:
            sess.run(batch)  # step
            steps += 1
    except tf.errors.OutOfRangeError:
        print(steps, "steps")
    coord.request_stop()
"""
METRIC = """
    mean, update = tf.metrics.mean(tf.constant(2.0))  # create
    sess = tf.Session()
"""


def assert_blames_epoch_counter(outcome):
    finding = outcome.only(RULE)
    assert (finding["path"], finding["line"]) == ("main.py", outcome.line("start"))
    assert "`input_producer/limit_epochs/epochs`" in outcome.note_at("create")
    repair = f"`sess.run(tf.local_variables_initializer())` before line {outcome.line('start')}"
    assert repair in finding["help"]


@both_kinds
def test_misleading_out_of_range(lab):
    outcome = lab.run(PIPELINE, COORDINATED, "sess.run(batch)  # step")
    assert_blames_epoch_counter(outcome)
    assert "OutOfRangeError" in outcome.note_at("step")
    assert "is closed and has insufficient elements" in outcome.stderr


@both_kinds
def test_error_raised_again_by_join(lab):
    outcome = lab.run(PIPELINE, COORDINATED, DRAIN, "coord.join(threads)")
    assert_blames_epoch_counter(outcome)
    assert "coord.join(threads)" in outcome.stderr


@both_kinds
def test_exit_0_after_zero_steps_becomes_1(lab):
    assert lab.python(PIPELINE, COORDINATED, DRAIN).status == 0
    outcome = lab.run()
    assert_blames_epoch_counter(outcome)
    assert outcome.stdout == "0 steps\n"


@both_kinds
def test_hang_without_coordinator_is_ended(lab):
    outcome = lab.run(
        PIPELINE,
        """
        tf.train.start_queue_runners(sess)  # start
        print("waiting")
        sess.run(batch)  # step
        """,
    )
    assert_blames_epoch_counter(outcome)
    assert "hangs" in outcome.note_at("step")
    assert outcome.stdout == "waiting\n"


@pytest.mark.parametrize(
    "wait",
    [
        "threads[-1].join()",
        "tf.train.Coordinator().join(threads)",
        "pass  # Python waits for them at exit",
        "writer = tf.summary.FileWriter('logs'); sess.run(batch)",
        "import threading; threading.Thread(target=sess.run, args=[batch]).start()",
    ],
)
def test_other_hangs_are_ended(lab, wait):
    start = "threads = tf.train.start_queue_runners(sess, daemon=False)  # start"
    assert_blames_epoch_counter(lab.run(PIPELINE, start, wait))


@pytest.mark.parametrize(
    "wait",
    [
        "import threading; threading.Timer(1.5, sess.close).start(); sess.run(batch)",
        "sess.run(batch, options=tf.RunOptions(timeout_in_ms=1500))",
        "threads[-1].join(1.5)",
    ],
)
def test_wait_that_can_end_is_left_to_end(lab, wait):
    outcome = lab.run(
        PIPELINE,
        f"""
        threads = tf.train.start_queue_runners(sess)  # start
        try:
            {wait}
        except tf.errors.OpError:
            pass
        print("went on")
        """,
    )
    assert_blames_epoch_counter(outcome)
    assert outcome.stdout == "went on\n"


@both_kinds
def test_runner_fails_before_any_run(lab):
    assert_blames_epoch_counter(lab.run(PIPELINE, COORDINATED, "coord.wait_for_stop()"))


def test_program_leaves_through_os_exit(lab):
    assert_blames_epoch_counter(lab.run(PIPELINE, COORDINATED, DRAIN, "import os; os._exit(0)"))


@both_kinds
def test_ordinary_end_of_input(lab):
    initialize = "sess.run(tf.local_variables_initializer())"
    outcome = lab.run(PIPELINE, initialize, COORDINATED, DRAIN, "coord.join(threads)")
    assert outcome.is_clean
    assert outcome.stdout == "4 steps\n"


def test_imported_graph(lab):
    outcome = lab.run("""
        with tf.Graph().as_default():
            tf.train.range_input_producer(8, num_epochs=1).dequeue(name="number")
            exported = tf.train.export_meta_graph()
        tf.train.import_meta_graph(exported)
        sess = tf.Session()
        tf.train.start_queue_runners(sess)  # start
        sess.run("number:0")
    """)
    assert outcome.only(RULE)["line"] == outcome.line("start")


@both_kinds
@pytest.mark.parametrize(
    "use", ["sess.run(update)", "update.eval(session=sess)", "sess.make_callable(update)()"]
)
def test_metric(lab, use):
    outcome = lab.run(METRIC, f"{use}  # use")
    finding = outcome.only(RULE)
    assert finding["line"] == outcome.line("use")
    assert "metric" in finding["message"]
    assert "`mean/" in outcome.note_at("create")
    assert "`sess.run(tf.local_variables_initializer())`" in finding["help"]


def test_initializer_that_is_built_and_never_run(lab):
    outcome = lab.run(
        METRIC, "init = tf.local_variables_initializer()  # built", "sess.run(update)"
    )
    assert "never runs it" in outcome.note_at("built")


def test_repair_goes_before_the_step_loop(lab):
    outcome = lab.run(
        METRIC,
        """
        for epoch in range(2):  # loop
            for step in range(2):
                sess.run(update)
        """,
    )
    assert outcome.only(RULE)["help"].endswith(f"before line {outcome.line('loop')}")


def test_repair_stays_out_of_a_step_function(lab):
    outcome = lab.run(
        METRIC,
        """
        def step(s):
            s.run(update)
        sess.run(tf.global_variables_initializer())  # setup
        for _ in range(2):
            step(sess)
        """,
    )
    repair = f"`sess.run(tf.local_variables_initializer())` before line {outcome.line('setup')}"
    assert repair in outcome.only(RULE)["help"]


def test_repair_uses_the_users_names(lab):
    lab.prelude = "from tensorflow.compat import v1 as flow; flow.disable_eager_execution()"
    outcome = lab.run("""
        class Model:
            def score(self):
                self.engine = flow.Session()
                é = self.engine.run(
                    flow.metrics.mean(1.0)[1])
        Model().score()
    """)
    finding = outcome.only(RULE)
    assert "`self.engine.run(flow.local_variables_initializer())`" in finding["help"]
    assert (finding["line"], finding["column"]) == (6, 13)


def test_repair_reaches_the_v1_api(lab, tf_version):
    lab.prelude = "import tensorflow as tf; tf.compat.v1.disable_eager_execution()"
    outcome = lab.run("""
        with tf.compat.v1.Session() as s:
            tf.compat.v1.metrics.mean(1.0)[1].eval()
    """)
    api = "tf" if tf_version == "1.15" else "tf.compat.v1"
    assert f"`s.run({api}.local_variables_initializer())`" in outcome.only(RULE)["help"]


@pytest.mark.parametrize(
    "session",
    [
        "tf.train.Supervisor(local_init_op=tf.tables_initializer()).managed_session()",
        "tf.train.MonitoredTrainingSession(scaffold=tf.train.Scaffold(local_init_op=tf.no_op()))",
    ],
)
def test_managed_session_whose_local_init_op_leaves_it_out(lab, session):
    outcome = lab.run(f"""
        mean, update = tf.metrics.mean(tf.Variable(1.0))
        with {session} as sess:
            sess.run(update)
    """)
    assert "`local_init_op`" in outcome.only(RULE)["help"]


@both_kinds
@pytest.mark.parametrize(
    ("fetch", "caught", "then"),
    [
        ("update", "Exception", "sess.run(tf.local_variables_initializer()); sess.run(update)"),
        ("mean", "tf.errors.FailedPreconditionError", "print('no score yet')"),
        ("tf.local_variables()", "Exception", "print('unset')"),
    ],
)
def test_error_caught_on_purpose(lab, fetch, caught, then):
    assert lab.run(METRIC, f"try: sess.run({fetch})\nexcept {caught}: {then}").is_clean


@pytest.mark.parametrize(
    "clause",
    [
        "except Exception: pass",
        "except tf.errors.FailedPreconditionError: raise SystemExit(1)",
        "except tf.errors.FailedPreconditionError as e: tf.train.Coordinator().request_stop(e)",
    ],
)
def test_error_caught_without_recovery(lab, clause):
    outcome = lab.run(METRIC, f"try: sess.run(update)  # use\n{clause}")
    assert outcome.only(RULE)["line"] == outcome.line("use")


def test_one_finding_for_many_variables_errors_and_sessions(lab):
    outcome = lab.run("""
        batch = tf.train.batch([tf.train.range_input_producer(8, n).dequeue() for n in (1, 2)], 2)
        mean, update = tf.metrics.mean(1.0)
        for attempt in range(3):
            with tf.Session() as sess:
                coord = tf.train.Coordinator()
                tf.train.start_queue_runners(sess, coord)  # start
                coord.wait_for_stop()
                try:
                    sess.run(update)
                except Exception:
                    pass
    """)
    assert outcome.only(RULE)["line"] == outcome.line("start")


@pytest.mark.parametrize(
    "program",
    [
        "tf.Session().run(tf.Variable(1.0) + 1)",
        "i = tf.local_variables_initializer(); m = tf.metrics.mean(1.0); s = tf.Session();"
        " s.run(i); s.run(m)",
        "tf.Session().run(tf.placeholder(tf.float32) + 1)",
    ],
)
def test_faults_of_other_rules_are_not_taken_for_it(lab, program):
    outcome = lab.run(program)
    assert outcome.status == 1
    assert RULE not in outcome.rules


def test_keras_function(lab, tf_version):
    if tf_version != "1.15":
        pytest.skip("Keras 3 has no sessions")
    outcome = lab.run("""
        x = tf.placeholder(tf.float32, [])
        step = tf.keras.backend.function([x], [tf.metrics.mean(x)[1]])
        step([1.0])  # use
    """)
    assert outcome.only(RULE)["line"] == outcome.line("use")


def test_slow_step_beside_a_dead_runner_is_not_ended(lab):
    outcome = lab.run("""
        import time
        tf.train.range_input_producer(8, num_epochs=1)
        number = tf.train.range_input_producer(8).dequeue()
        slow = tf.py_func(lambda n: time.sleep(1.5), [number], [])
        sess = tf.Session()
        tf.train.start_queue_runners(sess)
        sess.run(slow)
        print("went on")
    """)
    outcome.only(RULE)
    assert outcome.stdout == "went on\n"


def test_variable_initialized_under_another_name(lab):
    outcome = lab.run("""
        scale = tf.get_local_variable("scale", initializer=2.0)
        alias = tf.raw_ops.VariableV2(shape=[], dtype=tf.float32, shared_name="scale")
        batch = tf.train.batch([scale * 3], 1)
        with tf.Session() as sess:
            sess.run(tf.assign(alias, 2.0))
            coord = tf.train.Coordinator()
            tf.train.start_queue_runners(sess, coord)
            print(sess.run(batch), sess.run(batch))
            coord.request_stop()
            coord.join()
    """)
    assert outcome.is_clean
    assert outcome.stdout == "[6.] [6.]\n"
