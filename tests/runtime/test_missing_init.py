import json

import pytest

GLOBAL, STALE = "missing-global-init", "stale-initializer"
MODEL = """
    w = tf.Variable(1.0, name="w")
    step = tf.train.GradientDescentOptimizer(0.1).minimize(w * w)
    sess = tf.Session()  # first
"""
INIT = "sess.run(tf.global_variables_initializer())  # init"
SAVED = """
    saver = tf.train.Saver()
    with tf.Session() as early:
        early.run(w.initializer)
        path = saver.save(early, "./model")
    head = tf.Variable(2.0, name="head")
"""


@pytest.mark.usefixtures("each_variable_kind")
def test_variable_names_its_device(lab):
    outcome = lab.run("""
        with tf.device("/cpu:1"):
            count = tf.Variable(0, name="count")  # made
        sess = tf.Session(config=tf.ConfigProto(device_count={"CPU": 2}))
        sess.run(tf.assign(count, count + 1))
    """)
    assert "global_variables_initializer" in outcome.only(GLOBAL)["help"]
    assert "CPU:1" in outcome.note_at("made")


@pytest.mark.usefixtures("each_variable_kind")
def test_weights_trained_in_a_closed_session(lab):
    second = "other = tf.Session()  # second\nother.run(w)"
    outcome = lab.run(MODEL, INIT, "sess.run(step); sess.close(); del sess", second)
    assert "would discard the training" in outcome.only(GLOBAL)["help"]
    assert "trained" in outcome.note_at("first")
    assert "number 2 of 2, lacks the variable `w`" in outcome.note_at("second")


def test_partial_restore(lab):
    outcome = lab.run(MODEL, SAVED, "saver.restore(sess, path)", "sess.run(w + head)")
    assert "before weights are loaded" in outcome.only(GLOBAL)["help"]


def test_partial_restore_in_a_managed_session(lab):
    fresh = "manager = tf.train.SessionManager(ready_op=tf.report_uninitialized_variables())"
    start = "manager.prepare_session('', saver=saver, checkpoint_dir='.')"
    assert "just the variables" in lab.run(MODEL, SAVED, fresh, start).only(GLOBAL)["help"]


def test_saver_that_never_restores(lab):
    assert lab.run(MODEL, SAVED, "sess.run(w)").only(GLOBAL)["help"].startswith("restore")


def test_session_has_trained_other_weights(lab):
    then = "sess.run(w.initializer); sess.run(step); sess.run(tf.Variable(0.0))"
    assert "variables_initializer` of just" in lab.run(MODEL, then).only(GLOBAL)["help"]


def test_variable_in_no_collection(lab):
    outcome = lab.run(MODEL, INIT, "sess.run(tf.Variable(0.0, collections=[]))")
    assert "its own `initializer`" in outcome.only(GLOBAL)["help"]


@pytest.mark.parametrize(("between", "discards"), [("", False), ("sess.run(step)", True)])
def test_variable_made_after_the_initializer_ran(lab, between, discards):
    outcome = lab.run(MODEL, INIT, between, "sess.run(tf.train.AdamOptimizer().minimize(w * w))")
    finding = outcome.only(STALE)
    assert finding["line"] == outcome.line("init")
    assert ("would discard" in finding["help"]) == discards
    assert all(name in json.dumps(finding) for name in ("beta1_power", "w/Adam"))


@pytest.mark.parametrize(
    ("first", "rule"), [("", "missing-table-init"), ("sess.run(tf.tables_initializer())", STALE)]
)
def test_table_inside_a_dataset(lab, first, rule):
    outcome = lab.run(
        MODEL,
        first,
        """
        pairs = tf.lookup.KeyValueTensorInitializer(["a"], [1])
        table = tf.lookup.StaticHashTable(pairs, 0)  # made
        words = tf.data.Dataset.from_tensor_slices(["a"]).map(table.lookup)
        iterator = tf.data.make_initializable_iterator(words)
        sess.run(iterator.initializer)
        sess.run(iterator.get_next())
        """,
    )
    assert "tables_initializer" in outcome.only(rule)["help"]
    assert outcome.note_at("made")


def test_iterator_from_structure(lab):
    use = "sess.run(tf.data.Iterator.from_structure(tf.int64).get_next())"
    assert "make_initializer" in lab.run(MODEL, use).only("missing-iterator-init")["help"]


def test_input_threads_read_a_global_variable(lab):
    then = "batch = tf.train.batch([w + 1], 2); tf.train.start_queue_runners(sess); sess.run(batch)"
    assert "input threads" in lab.run(MODEL, then).only(GLOBAL)["label"]


def test_restore_after_the_runners_start(lab):
    then = (
        "tf.train.batch([w + 1], 2); tf.train.start_queue_runners(sess); saver.restore(sess, path)"
    )
    assert "the restore" in lab.run(MODEL, SAVED, then).only("init-after-queue-runners")["help"]


def test_initializing_whatever_fails(lab):
    probe = """
        for variable in tf.global_variables():
            try:
                sess.run(variable)
            except Exception:
                sess.run(variable.initializer)
        sess.run(step)
    """
    assert lab.run(MODEL, probe).is_clean


READY = """
    def works(session, fetch):
        try:
            session.run(fetch)
            return True
        except Exception:
            return False
"""


def test_asking_whether_a_session_is_ready(lab):
    then = "assert not works(tf.Session(), w * 2); sess.run(w.initializer); sess.run(w * 2)"
    assert lab.run(MODEL, READY, then).is_clean


def test_a_step_that_fails_is_no_question(lab):
    lab.run(MODEL, READY, "works(sess, step)").only(GLOBAL)
