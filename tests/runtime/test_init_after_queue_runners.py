import pytest

RULE = "init-after-queue-runners"
both_kinds = pytest.mark.usefixtures("each_variable_kind")

EPOCHS = """
    number = tf.train.range_input_producer(8, num_epochs=1).dequeue()  # create
    sess, coord = tf.Session(), tf.train.Coordinator()
"""
# The lookup comes after an op that waits for the test, so the initializer always wins.
SLOW_LOOKUP = """
    import threading
    ready = threading.Event()
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [7]), 0)  # create
    key = tf.py_func(lambda: ready.wait() and b"a", [], tf.string)
    key.set_shape([])
    batch = tf.train.batch([table.lookup(key)], 1)
    sess, coord = tf.Session(), tf.train.Coordinator()
"""
STOP = "coord.request_stop(); coord.join()"


def assert_blames_order(outcome, initializer):
    finding = outcome.only(RULE)
    assert finding["line"] == outcome.line("start")
    assert outcome.note_at("create")
    assert outcome.note_at("init")
    assert initializer in finding["help"]


@both_kinds
@pytest.mark.parametrize(
    "start",
    [
        "tf.train.start_queue_runners(sess, coord)",
        "tf.get_collection('queue_runners')[0].create_threads(sess, coord, start=True)",
        "for thread in tf.train.start_queue_runners(sess, coord, start=False): thread.start()",
    ],
)
def test_lost_race(lab, start):
    outcome = lab.run(
        EPOCHS,
        f"""
        {start}  # start
        coord.wait_for_stop()
        sess.run(tf.local_variables_initializer())  # init
        sess.run(number)
        """,
    )
    assert_blames_order(outcome, "local_variables_initializer")


def test_lost_race_that_hangs(lab):
    outcome = lab.run(
        EPOCHS,
        """
        threads = tf.train.start_queue_runners(sess)  # start
        threads[0].join()
        sess.run(tf.local_variables_initializer())  # init
        sess.run(number)  # step
        """,
    )
    assert_blames_order(outcome, "local_variables_initializer")
    assert "hangs" in outcome.note_at("step")


def test_won_race(lab):
    outcome = lab.run(
        SLOW_LOOKUP,
        """
        tf.train.start_queue_runners(sess, coord)  # start
        sess.run(tf.tables_initializer())  # init
        ready.set()
        print(sess.run(batch))
        """,
        STOP,
    )
    assert outcome.stdout == "[7]\n"
    assert_blames_order(outcome, "tables_initializer")


@both_kinds
def test_global_variable_restored_late(lab):
    outcome = lab.run("""
        scale = tf.Variable(2.0, name="scale")  # create
        batch = tf.train.batch([scale * 3], 1)
        saver, coord = tf.train.Saver(), tf.train.Coordinator()
        with tf.Session() as sess:
            sess.run(scale.initializer)
            saver.save(sess, "./model")
        with tf.Session() as sess:
            tf.train.start_queue_runners(sess, coord)  # start
            saver.restore(sess, "./model")  # init
            coord.request_stop()
    """)
    assert_blames_order(outcome, "start_queue_runners")
    assert "`scale`" in outcome.findings[0]["message"]


@both_kinds
def test_threads_made_early_and_started_late(lab):
    program = """
        threads = tf.train.start_queue_runners(sess, coord, start=False)
        sess.run(tf.local_variables_initializer())
        for thread in threads:
            thread.start()
        sess.run(number)
    """
    assert lab.run(EPOCHS, program, STOP).is_clean


@both_kinds
def test_initializing_again_after_the_start(lab):
    program = """
        sess.run(tf.local_variables_initializer())
        tf.train.start_queue_runners(sess, coord)
        sess.run(tf.local_variables_initializer())
        sess.run(number)
    """
    assert lab.run(EPOCHS, program, STOP).is_clean


def test_lookup_behind_a_queue_that_is_filled_after_the_initializer(lab):
    program = """
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [7]), 0)
        keys = tf.FIFOQueue(1, tf.string, [[]])
        batch = tf.train.batch([table.lookup(keys.dequeue())], 1)
        sess, coord = tf.Session(), tf.train.Coordinator()
        tf.train.start_queue_runners(sess, coord)
        sess.run(tf.tables_initializer())
        sess.run(keys.enqueue("a"))
        sess.run(batch)
        sess.run(keys.close())
    """
    assert lab.run(program, STOP).is_clean


def test_lookup_in_a_branch_that_is_not_taken(lab):
    program = """
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [7]), 0)
        never = tf.placeholder_with_default(False, [])
        item = tf.cond(never, lambda: table.lookup(tf.constant("a")), lambda: tf.constant(1))
        batch = tf.train.batch([item], 1, shapes=[[]])
        sess, coord = tf.Session(), tf.train.Coordinator()
        tf.train.start_queue_runners(sess, coord)
        sess.run(tf.tables_initializer())
        sess.run(batch)
    """
    assert lab.run(program, STOP).is_clean
