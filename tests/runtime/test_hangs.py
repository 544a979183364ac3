"""Waits that can never end, waits that can, and the threads behind both."""

import pytest

QUEUE = """
    import os, signal, sys, threading, time
    slot = tf.placeholder(tf.float32, [])
    queue = tf.FIFOQueue(4, [tf.float32], shapes=[[]], name="rows")
    put, close, take = queue.enqueue([slot]), queue.close(), queue.dequeue()
    sess = tf.Session()
    coord = tf.train.Coordinator()
    def load(n):
        return 1 / (3 - n)  # raise
    def feed(count=9):
        for n in range(count):
            sess.run(put, {slot: load(n)})
    def spawn(target, *args):
        thread = threading.Thread(target=target, args=args, daemon=True)
        thread.start()  # start
        return thread
    def consume():
        while True:
            sess.run(take)  # step
"""
RUNNERS = """
    number = tf.train.range_input_producer(4).dequeue()  # queue
    sess = tf.Session()
    coord = tf.train.Coordinator()
"""
PRESS = "threading.Timer({}, os.kill, [os.getpid(), signal.SIGINT]).start()"


@pytest.mark.parametrize(
    "start",
    [
        "spawn(feed)",
        "import concurrent.futures as f; pool = f.ThreadPoolExecutor(); pool.submit(feed)",
        # Neither a thread on an empty Python queue, nor a library's idle ones, are hope.
        "import queue as q, multiprocessing.pool as p; spawn(lambda: q.Queue().get()); spawn(feed)"
        "; pool = p.ThreadPool(1); writer = tf.summary.FileWriter('logs')",
    ],
)
def test_drained_queue_is_tied_to_the_feeders_error(lab, start):
    outcome = lab.run(QUEUE, start, "consume()")
    finding = outcome.only("producer-died")
    assert finding["line"] == outcome.line("raise")
    assert "ZeroDivisionError" in finding["notes"][0]["message"]
    assert "hangs" in outcome.note_at("step")


@pytest.mark.parametrize(
    ("ending", "effect"),
    [
        ("consume()", "hangs"),
        ("coord.wait_for_stop()", "should_stop"),
    ],
)
def test_error_inside_stop_on_exception(lab, ending, effect):
    guarded = """
        def guarded():
            with coord.stop_on_exception():
                feed()
        spawn(guarded)
    """
    outcome = lab.run(QUEUE, guarded, ending)
    finding = outcome.only("producer-died")
    assert finding["line"] == outcome.line("raise")
    assert effect in str(finding["notes"])


def test_end_of_input_that_is_a_feeders_death(lab):
    outcome = lab.run(
        QUEUE,
        """
        def closing():
            try:
                feed()
            finally:
                sess.run(close)
        thread = spawn(closing)
        try:
            consume()
        except tf.errors.OutOfRangeError:
            thread.join()
        """,
    )
    assert outcome.only("producer-died")["line"] == outcome.line("raise")
    assert "not the end of input" in outcome.note_at("step")


def test_error_that_join_raises_into_its_own_clause_is_no_finding(lab):
    outcome = lab.run(
        QUEUE,
        """
        def guarded():
            with coord.stop_on_exception():
                feed()
        try:
            coord.join([spawn(guarded)])
        except ZeroDivisionError:
            pass
        """,
    )
    assert outcome.is_clean, outcome


def test_feeder_behind_a_reader_and_a_runner(lab):
    outcome = lab.run(
        """
        import threading
        open("a.txt", "w").write("1\\n2\\n3\\n")
        names = tf.FIFOQueue(4, [tf.string], shapes=[[]], name="names")
        put = names.enqueue(["a.txt"])
        batch = tf.train.batch([tf.TextLineReader().read(names)[1]], 2)
        with tf.train.MonitoredSession() as sess:
            threading.Thread(target=sess.run, args=[put]).start()  # start
            while True:
                sess.run(batch)
        """
    )
    assert "`names`" in outcome.only("producer-died")["message"]


@pytest.mark.parametrize(("count", "words"), [(2, "too few"), (5, "is full")])
def test_program_that_feeds_itself(lab, count, words):
    outcome = lab.run(QUEUE, f"for _ in range({count}): sess.run(put, {{slot: 1}})", "consume()")
    assert words in outcome.only("producer-died")["message"]


def test_reader_that_cycles_over_empty_files(lab):
    outcome = lab.run(
        """
        open("none.txt", "w").close()
        line = tf.TextLineReader().read(tf.train.string_input_producer(["none.txt"]))
        sess = tf.Session()
        tf.train.start_queue_runners(sess)
        sess.run(line)
        """
    )
    outcome.only("empty-input")


def test_slow_step_after_the_feeder_ended_is_left_alone(lab):
    outcome = lab.run(
        QUEUE,
        """
        spawn(feed, 2).join()
        sess.run(tf.py_func(lambda x: time.sleep(1.6) or x, [take], tf.float32))
        """,
    )
    assert outcome.is_clean, outcome


def test_read_from_a_slow_file_is_left_alone(lab):
    outcome = lab.run(
        QUEUE,
        """
        import subprocess
        os.mkfifo("pipe")
        subprocess.Popen("sleep 1.8; : > pipe", shell=True)
        spawn(feed, 2).join()
        try:
            path = tf.placeholder(tf.string)
            sess.run([take, tf.read_file(path)], {path: "pipe"})
        except tf.errors.OpError:
            pass
        """,
    )
    assert outcome.is_clean, outcome


def test_wait_with_hope_is_told_and_is_no_finding(lab):
    outcome = lab.run(
        QUEUE,
        """
        from tfdoctor.runtime.reporting.monitor import monitor
        monitor.stall_timeout_s = 0.4
        def late():
            while "still waiting" not in open("../stderr").read(): time.sleep(0.05)
            feed(1)
        spawn(late)
        sess.run(take)  # wait
        """,
    )
    assert outcome.is_clean, outcome
    assert f"main.py:{outcome.line('wait')} takes from `rows`" in outcome.stderr


def test_ctrl_c_ends_a_blocked_run(lab):
    # A shell starts a background job with Ctrl-C ignored, and the tests may be one.
    heed = "signal.signal(signal.SIGINT, signal.default_int_handler)"
    outcome = lab.run(QUEUE, heed, "spawn(time.sleep, 99)", PRESS.format(0.7), "consume()")
    assert outcome.status == 130, outcome
    assert f"KeyboardInterrupt in the run at main.py:{outcome.line('step')}" in outcome.stderr
    assert not outcome.findings


def test_ctrl_c_lets_a_slow_run_return_to_its_handler(lab):
    outcome = lab.run(
        QUEUE,
        "signal.signal(signal.SIGINT, lambda *_: print('handled'))",
        PRESS.format(0.6),
        "threading.Timer(1.3, feed, [1]).start(); sess.run(take)",
    )
    assert outcome.is_clean, outcome
    assert outcome.stdout == "handled\n"


def test_wrapper_ends_a_hang_when_asked(lab):
    outcome = lab.python(
        RUNNERS, "import tfdoctor; tfdoctor.watch(sess, end_hangs=True); sess.run(number)"
    )
    assert outcome.status == 1, outcome
    assert "queue-runners-not-started" in outcome.stderr


def test_start_that_found_no_runner_yet(lab):
    outcome = lab.run(
        """
        sess = tf.Session()
        tf.train.start_queue_runners(sess)  # start
        sess.run(tf.train.range_input_producer(4).dequeue())
        """
    )
    outcome.only("queue-created-after-start")
    assert outcome.note_at("start")


def test_threads_that_are_made_and_not_started(lab):
    start = "tf.train.start_queue_runners(sess, start=False)"
    outcome = lab.run(RUNNERS, start, "sess.run(number)")
    assert "start=True" in outcome.only("queue-runners-not-started")["help"]


def test_join_after_finite_input(lab):
    outcome = lab.run(
        """
        number = tf.train.range_input_producer(2, num_epochs=1).dequeue()
        sess = tf.Session()
        sess.run(tf.local_variables_initializer())
        boss = tf.train.Coordinator()
        boss.join(tf.train.start_queue_runners(sess, boss))
        """
    )
    assert "boss.request_stop()" in outcome.only("join-without-stop")["help"]


def test_exit_that_waits_for_runners(lab):
    outcome = lab.run(RUNNERS, "tf.train.start_queue_runners(sess, coord, daemon=False)  # start")
    assert outcome.only("join-without-stop")["line"] == outcome.line("start")


def test_join_of_a_feeder_on_a_full_queue(lab):
    outcome = lab.run(QUEUE, "spawn(lambda: [feed(3), feed(3)]).join()")
    assert "cancel_pending_enqueues" in str(outcome.only("join-without-stop")["notes"])


def test_close_that_an_error_brings_about_is_no_finding(lab):
    outcome = lab.run(
        RUNNERS,
        """
        with sess:
            tf.train.start_queue_runners(sess, coord)
            sess.run(number)
            raise KeyError
        """,
    )
    assert not outcome.findings, outcome
