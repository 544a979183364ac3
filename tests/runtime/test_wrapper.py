"""`tfdoctor.watch` and `tfdoctor.watching`, inside a program that plain Python runs."""

import pytest

PIPELINE = """
    import tfdoctor
    batch = tf.train.batch([tf.train.range_input_producer(8, num_epochs=1).dequeue()], 2)
    coord = tf.train.Coordinator()
"""
HEADLINE = "error[missing-local-init]: the epoch counter"


@pytest.mark.usefixtures("each_variable_kind")
def test_exceptions_keep_class_and_traceback_and_gain_advice(lab):
    outcome = lab.python(
        PIPELINE,
        """
        import traceback
        plain = tf.Session()
        sess = tfdoctor.watch(plain)
        assert sess is plain and type(sess) is tf.Session
        tf.train.start_queue_runners(sess, coord)
        try:
            sess.run(batch)
        except tf.errors.OutOfRangeError as error:
            assert type(error) is tf.errors.OutOfRangeError
            assert "tfdoctor" not in error.message.partition("Original stack")[0]
            assert "_do_call" in [f.name for f in traceback.extract_tb(error.__traceback__)]
            print(error)
        try:
            coord.join()
        except (tf.errors.FailedPreconditionError, tf.errors.NotFoundError) as error:
            print(error)
        """,
    )
    assert outcome.status == 0, outcome
    assert outcome.stdout.count(HEADLINE) == 2


@pytest.mark.parametrize("ending", ["sess.run(batch)", "coord.wait_for_stop()"])
@pytest.mark.parametrize("opening", ["with tfdoctor.watch(tf.Session()) as sess:", "if True:"])
def test_finding_is_shown_once(lab, opening, ending):
    outcome = lab.python(
        PIPELINE,
        f"""
        sess = tfdoctor.watch(tf.Session())
        {opening}
            tf.train.start_queue_runners(sess, coord)
            {ending}
        """,
    )
    assert outcome.stderr.count(HEADLINE) == 1, outcome


def test_hang_is_reported_and_not_ended(lab):
    outcome = lab.python(
        PIPELINE,
        """
        import sys
        class Tap:
            write = sys.stdout.write
            def flush(self):
                sys.stdout.flush()
                if "hangs" in open("../stdout").read():
                    sess.close()
        sess = tfdoctor.watch(tf.Session())
        sys.stderr = Tap()
        tf.train.start_queue_runners(sess)
        try:
            sess.run(batch)
        except tf.errors.CancelledError:
            print("ended by the program")
        """,
    )
    assert outcome.status == 0, outcome
    assert outcome.stdout.count(HEADLINE) == 1
    assert "ended by the program" in outcome.stdout


def test_watching_covers_its_block_only(lab):
    outcome = lab.python(
        PIPELINE,
        """
        def fail(sess):
            coord = tf.train.Coordinator()
            tf.train.start_queue_runners(sess, coord)
            coord.wait_for_stop()
        older = tf.Session()
        with tfdoctor.watching() as first:
            fail(tf.Session())
        with tfdoctor.watching() as quiet:
            tf.Session().run(tf.constant(1))
        fail(tf.Session())
        with tfdoctor.watching() as last:
            fail(older)
        for report in first, quiet, last:
            print([finding.rule for finding in report.findings])
        """,
    )
    assert outcome.stdout == "['missing-local-init']\n[]\n['missing-local-init']\n", outcome


def test_error_that_leaves_the_block_is_a_finding(lab):
    outcome = lab.python("""
        import tfdoctor, zipfile
        try:
            with tfdoctor.watching() as report:
                zipfile.ZipFile(tf.io.gfile.GFile("new.zip", "wb"), "w")
        except tf.errors.PermissionDeniedError as error:
            print([finding.rule for finding in report.findings], "error[gfile-zip]" in str(error))
    """)
    assert outcome.stdout == "['gfile-zip'] True\n", outcome


def test_unwatched_session_is_left_alone(lab):
    outcome = lab.python(
        PIPELINE,
        """
        watched, other = tfdoctor.watch(tf.Session()), tf.Session()
        tf.train.start_queue_runners(other, coord)
        other.run(batch)
        """,
    )
    assert "OutOfRangeError" in outcome.stderr
    assert "error[" not in outcome.stderr


@pytest.mark.usefixtures("each_variable_kind")
@pytest.mark.parametrize("initialized_before_watch", [False, True])
def test_session_that_ran_before_it_was_watched(lab, initialized_before_watch):
    outcome = lab.python(f"""
        import tfdoctor
        scale = tf.Variable(1.0)
        batch = tf.train.batch([scale * 2], 1)
        sess, coord = tf.Session(), tf.train.Coordinator()
        tf.get_default_graph().finalize()
        if {initialized_before_watch}:
            sess.run(scale.initializer)
        tfdoctor.watch(sess)
        tf.train.start_queue_runners(sess, coord)
        sess.run(scale.initializer)
        coord.request_stop()
    """)
    assert outcome.status == 0, outcome
    assert ("error[init-after-queue-runners]" in outcome.stderr) != initialized_before_watch


def test_monitored_session_can_be_watched(lab):
    outcome = lab.python(
        PIPELINE,
        """
        with tfdoctor.watch(tf.train.MonitoredSession()) as sess:
            while not sess.should_stop():
                print(len(sess.run(batch)))
        """,
    )
    assert outcome.is_clean
    assert outcome.stdout == "2\n" * 4


def test_sessions_and_graphs_are_freed(lab):
    outcome = lab.python("""
        import gc, tfdoctor, weakref
        gc.disable()
        with tfdoctor.watching(), tf.Graph().as_default() as graph:
            number = tf.train.range_input_producer(8, num_epochs=1).dequeue()
            sess = tf.Session()
            sess.run(tf.local_variables_initializer())
            threads = tf.train.start_queue_runners(sess, start=False)
            session_ref, graph_ref = weakref.ref(sess), weakref.ref(graph)
            del sess, threads
            print(session_ref())
        del graph, number
        gc.collect(), gc.collect()  # the first pass can leave a graph for the next
        print(graph_ref())
    """)
    assert outcome.stdout == "None\nNone\n", outcome


def test_memory_is_flat_over_steps_and_errors(lab):
    outcome = lab.python("""
        import gc, tfdoctor, tracemalloc
        sess = tfdoctor.watch(tf.Session())
        one, unfed = tf.constant(1), tf.placeholder(tf.int32)
        def held_after_steps():
            for step in range(1000):
                try:
                    sess.run(one if step % 5 else unfed)
                except tf.errors.InvalidArgumentError:
                    pass
            gc.collect()
            ours = tracemalloc.Filter(True, tfdoctor.__path__[0] + "/*")
            return len(tracemalloc.take_snapshot().filter_traces([ours]).traces)
        tracemalloc.start()
        held_after_steps()  # fills the caches
        print(held_after_steps(), held_after_steps())
    """)
    first, second = map(int, outcome.stdout.split())
    assert second - first < 100  # blocks, after 800 more steps and 200 more errors


@pytest.mark.parametrize(
    "victim", ["stack.current", "resources.reads", "records.errors.read", "locations.locate"]
)
def test_failure_inside_tfdoctor_does_not_reach_the_program(lab, victim):
    outcome = lab.python(
        PIPELINE,
        f"""
        from tfdoctor.runtime.recording import records
        from tfdoctor.runtime.graphs import resources
        from tfdoctor.runtime.user_code import stack, locations
        def sabotage(*args, **kwargs):
            raise ZeroDivisionError
        sess = tfdoctor.watch(tf.Session())
        {victim} = sabotage
        tf.train.start_queue_runners(sess, coord)
        try:
            sess.run(batch)
        except tf.errors.OutOfRangeError:
            print(sess.run(tf.constant(5)))
        sess.close()
        """,
    )
    assert (outcome.status, outcome.stdout) == (0, "5\n"), outcome
    assert "tfdoctor: internal error" in outcome.stderr
