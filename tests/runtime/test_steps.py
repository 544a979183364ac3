import pytest

MODEL = """
    import atexit, os, shutil, sys, threading, time
    w = tf.get_variable("w", initializer=5.0)
    step = tf.train.get_or_create_global_step()
    loss = tf.square(w)
    train = tf.train.GradientDescentOptimizer(0.1).minimize(loss, step)
    saver = tf.train.Saver(max_to_keep=1)
"""
SESSION = """
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
"""
# Each trains without end, and saves in a way of its own.
SAVERS = {
    "on the way out": SESSION
    + """
    atexit.register(saver.save, sess, "out/model.ckpt")
    try:
        while True:
            sess.run(train)
    except BaseException:
        saver.save(sess, "out/model.ckpt", 7)
    finally:
        shutil.rmtree("out")
    """,
    "in the loop": SESSION
    + """
    saver.recover_last_checkpoints(["out/model.ckpt-0"])
    while True:
        sess.run(train)
        saver.save(sess, save_path="out/model.ckpt", global_step=step)
    """,
    "supervisor": """
    supervisor = tf.train.Supervisor(logdir="out", save_model_secs=0.01, saver=saver)
    with supervisor.managed_session() as sess:
        while not supervisor.should_stop():
            sess.run(train)
            while len(saver.last_checkpoints) < 1 or saver.last_checkpoints[0].startswith("out"):
                time.sleep(0.01)
    """,
    "hook": """
    with tf.train.MonitoredTrainingSession(checkpoint_dir="out", save_checkpoint_steps=1) as sess:
        while not sess.should_stop():
            sess.run(train)
    """,
    "manager": SESSION
    + """
    manager = tf.train.CheckpointManager(tf.train.Checkpoint(w=w), "out", 1, checkpoint_name="m")
    with sess.as_default():
        while True:
            sess.run(train)
            manager.save()
    """,
}


def trial(lab, steps, *parts):
    return lab.tfdoctor("run", ["--steps", str(steps), "main.py"], *parts)


def checkpoints(lab):
    logs = ("events.", "graph.pbtxt")
    paths = (path for path in (lab.folder / "out").iterdir() if not path.name.startswith(logs))
    return {path.name: path.read_bytes() for path in paths}


@pytest.mark.parametrize("way", SAVERS)
def test_checkpoints_stay_as_they_are(lab, way):
    assert lab.python(MODEL, SESSION, 'saver.save(sess, "out/model.ckpt", 0)').status == 0
    before = checkpoints(lab)
    outcome = trial(lab, 3, MODEL, SAVERS[way])
    assert outcome.is_clean
    assert "stopped after 3 training steps" in outcome.stderr
    assert ("discards what this run saves" in outcome.stderr) == (way != "on the way out")
    assert checkpoints(lab) == before


@pytest.mark.usefixtures("each_variable_kind")
@pytest.mark.parametrize(
    "one_step",
    [
        "sess.run(train); sess.run(loss); sess.run(reset)",
        "sess.run(train); sess.run(other)",
        "call()",
        "sess.run(by_hand)",
    ],
)
def test_only_training_counts(lab, one_step):
    outcome = trial(
        lab,
        3,
        MODEL,
        "other = tf.train.AdamOptimizer().minimize(loss); reset = w.assign(1.0)",
        "by_hand = w.assign(w - 0.1 * tf.gradients(loss, w)[0])",
        SESSION,
        f"""
        call = sess.make_callable(train)
        log = open("log.txt", "w")
        for _ in range(5):
            sess.run([loss, reset])
        for number in range(100):
            {one_step}
            print(number)
            print(number, file=log)
        """,
    )
    assert outcome.is_clean
    assert outcome.stdout == (lab.folder / "log.txt").read_text() == "0\n1\n2\n"


def test_live_input_threads_are_no_finding(lab):
    outcome = trial(
        lab,
        2,
        """
        w = tf.Variable(1.0)
        batch = tf.train.batch([tf.random_uniform([])], 4)
        train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(batch * w))
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            tf.train.start_queue_runners(sess, daemon=False)
            while True:
                sess.run(train)
        """,
    )
    assert outcome.is_clean
    assert "Traceback" not in outcome.stderr


def test_the_program_reads_back_what_it_saved(lab):
    outcome = trial(
        lab,
        9,
        MODEL,
        SESSION,
        """
        sess.run(train)
        print(saver.save(sess, "out/model"))
        state = tf.train.get_checkpoint_state("out")
        for path in "out/model", tf.train.latest_checkpoint("out"), state.model_checkpoint_path:
            sess.run(train)
            saver.restore(sess, path)
            print(sess.run(step))
        """,
    )
    assert outcome.is_clean
    saved, *steps = outcome.stdout.split()
    assert steps == ["1", "1", "1"]
    assert "the program ended after 4 training steps" in outcome.stderr
    assert not (lab.folder / "out").exists()
    assert not (lab.folder / saved).parent.exists()


def test_keras_and_its_checkpoint_callback(lab, tf_version):
    if tf_version != "1.15":
        pytest.skip("Keras 3 doesn't train in sessions")
    lab.write("", name="weights.h5")
    before = (lab.folder / "weights.h5").read_bytes()
    outcome = trial(
        lab,
        3,
        """
        import numpy as np
        model = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=[1])])
        model.compile("sgd", "mse")
        saving = tf.keras.callbacks.ModelCheckpoint("weights.h5")
        model.fit(np.ones([2, 1]), np.ones([2, 1]), epochs=99, callbacks=[saving])
        """,
    )
    assert "stopped after 3 training steps" in outcome.stderr
    assert (lab.folder / "weights.h5").read_bytes() == before


def test_a_program_that_never_trains(lab):
    outcome = trial(lab, 1, MODEL, SESSION, "print(sess.run(loss), sess.run(loss))")
    assert outcome.stdout == "25.0 25.0\n"
    assert "saw no training step" in outcome.stderr


def test_training_in_a_thread_keeps_its_summaries(lab):
    outcome = trial(
        lab,
        2,
        MODEL,
        SESSION,
        """
        writer = tf.summary.FileWriter("logs")

        def work():
            while True:
                sess.run(train)
                writer.add_summary(tf.Summary(value=[{"tag": "one more step", "simple_value": 1}]))

        threading.Thread(target=work).start()
        """,
    )
    assert outcome.is_clean
    (events,) = (lab.folder / "logs").iterdir()
    assert events.read_bytes().count(b"one more step") == 2
