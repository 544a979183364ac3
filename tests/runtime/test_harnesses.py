"""The ways in which programs drive sessions work unchanged, and their faults are still found."""

import subprocess
import sys

import pytest

HEADLINE = "error[missing-local-init]"

MODEL = """
    import tfdoctor
    tf.set_random_seed(7)
    def model():
        value, = tf.train.slice_input_producer([tf.range(8.0)], num_epochs=3)
        batch = tf.train.batch([value], 4) + tf.random_normal([4])
        mean = tf.get_variable("mean", initializer=tf.random_normal([]))
        loss = tf.reduce_mean(tf.square(batch - mean))
        step = tf.train.get_or_create_global_step()
        return loss, tf.train.GradientDescentOptimizer(0.1).minimize(loss, step)
"""
LINES_OF_OURS = """
    import sys, tfdoctor
    def lines_of_ours_in_a_repeat(sess, fetch):
        lines = []
        sess.run(fetch)
        def trace(frame, event, argument):
            if frame.f_code.co_filename.startswith(tfdoctor.__path__[0]):
                lines.append(frame.f_lineno)
                return trace
        sys.settrace(trace)
        sess.run(fetch)
        sys.settrace(None)
        return len(lines)
"""
TALLY = """
    import collections
    calls = collections.Counter()
    class Tally(tf.train.SessionRunHook):
        def begin(self):
            calls["begin"] += 1
        def after_create_session(self, session, coord):
            calls["created"] += 1
        def before_run(self, context):
            calls["before"] += 1
            return tf.train.SessionRunArgs(tf.train.get_global_step())
        def after_run(self, context, values):
            calls["after"] += 1
        def end(self, session):
            calls["end"] += 1
    plain_run = tf.Session.run
    def counted_run(*args, **kwargs):
        calls["run"] += 1
        return plain_run(*args, **kwargs)
    class Counted(tf.Session):
        run = counted_run
"""


def same_output(lab, *parts, plain="", watched=""):
    """Plainly, with the wrapper, and under `run`. `SETUP` stands for `plain` or `watched`."""

    def source(setup):
        return [part.replace("SETUP", setup) for part in parts]

    expected = lab.python(*source(plain))
    assert expected.status == 0, expected
    for outcome in lab.python(*source(watched)), lab.run(*source(plain)):
        assert outcome.is_clean
        assert outcome.stdout == expected.stdout
    return expected.stdout


def test_importing_the_hook_does_not_import_tensorflow():
    source = "import sys; from tfdoctor import Hook; print('tensorflow' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", source], text=True) == "False\n"


def test_hook_is_an_ordinary_hook(lab):
    outcome = lab.python("""
        import copy, tfdoctor
        class Mine(tfdoctor.Hook):
            pass
        for hook in tfdoctor.Hook(), Mine(), copy.deepcopy(tfdoctor.Hook(stall_timeout=5)):
            print(isinstance(hook, tf.train.SessionRunHook), isinstance(hook, tfdoctor.Hook))
        tfdoctor.Hook(stall_timeout=0)
    """)
    assert outcome.stdout == "True True\n" * 3, outcome
    assert "ValueError: stall_timeout must be above 0" in outcome.stderr


def test_hook_beside_hooks_that_count(lab):
    printed = same_output(
        lab,
        MODEL,
        TALLY,
        """
        loss, train = model()
        with tf.train.MonitoredTrainingSession(hooks=[Tally(), SETUP Tally()]) as sess:
            while not sess.should_stop():
                print(sess.run([loss, train]))
        print(sorted(calls.items()), tf.get_default_graph().version)
        """,
        watched="tfdoctor.Hook(),",
    )
    assert "('after', 12), ('before', 14), ('begin', 2), ('created', 2), ('end', 2)" in printed


def test_hook_sees_what_fails_before_it_is_shown_the_session(lab):
    outcome = lab.python(
        MODEL,
        """
        loss, train = model()
        ready = tf.constant([], tf.string)
        scaffold = tf.train.Scaffold(local_init_op=tf.no_op(), ready_op=ready)
        with tf.train.MonitoredTrainingSession(scaffold=scaffold, hooks=[tfdoctor.Hook()]) as sess:
            while not sess.should_stop():
                sess.run(train)
        """,
    )
    assert outcome.stderr.count(HEADLINE) == 1, outcome


def test_hook_leaves_other_sessions_alone(lab):
    outcome = lab.python("""
        import tfdoctor
        count = tf.Variable(0, collections=[tf.GraphKeys.LOCAL_VARIABLES])
        with tf.train.MonitoredSession(hooks=[tfdoctor.Hook()]):
            tf.Session().run(count)
    """)
    assert outcome.status == 1
    assert "error[" not in outcome.stderr


class TestEstimator:
    SOURCE = """
        def model_fn(features, mode):
            loss, train = model()
            ready = tf.constant([], tf.string)
            scaffold = tf.train.Scaffold(local_init_op=tf.no_op(), ready_op=ready)
            scaffold = scaffold if FAULTY else None
            return tf.estimator.EstimatorSpec(mode, loss, loss, train, scaffold=scaffold)
        estimator = tf.estimator.Estimator(model_fn, config=tf.estimator.RunConfig(None, 7))
        hooks = [Tally(), SETUP]
        estimator.train(lambda: tf.zeros([1]), hooks=hooks)
        print(estimator.evaluate(lambda: tf.zeros([1]), hooks=hooks), sorted(calls.items()))
    """

    @pytest.fixture(autouse=True)
    def _needs_estimator(self, tf_version):
        if tf_version != "1.15":
            pytest.skip("TensorFlow 2 has dropped Estimator")

    def test_trains_and_evaluates_as_before(self, lab):
        parts = MODEL, TALLY, "FAULTY = False", self.SOURCE
        assert "'global_step': 6" in same_output(lab, *parts, watched="tfdoctor.Hook()")

    def test_fault_is_found(self, lab):
        source = self.SOURCE.replace("SETUP", "tfdoctor.Hook()")
        outcome = lab.python(MODEL, TALLY, "FAULTY = True", source)
        assert outcome.stderr.count(HEADLINE) == 1, outcome


def test_supervisor(lab):
    printed = same_output(
        lab,
        MODEL,
        """
        import contextlib
        loss, train = model()
        supervisor = tf.train.Supervisor()
        with SETUP, supervisor.managed_session() as sess:
            while not supervisor.should_stop():
                print(sess.run([loss, train]))
        print(sess.graph.version)
        """,
        plain="contextlib.ExitStack()",
        watched="tfdoctor.watching()",
    )
    assert printed.count("None") == 6


@pytest.mark.usefixtures("each_variable_kind")
def test_seeded_program_has_the_same_values_ops_and_runs(lab):
    printed = same_output(
        lab,
        MODEL,
        TALLY,
        """
        loss, train = model()
        x = tf.placeholder(tf.float32, [])
        noise, double = tf.random_uniform([]), x * 2
        with SETUP(Counted()) as sess:
            sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
            coord = tf.train.Coordinator()
            tf.train.start_queue_runners(sess, coord)
            train.run()
            print(loss.eval(), double.eval({x: 1}), sess.run(noise.name), sess.run([]))
            print(sess.make_callable(noise)(), sess.make_callable(train)())
            print(sess.make_callable({"a": [noise]})(), sess.make_callable(double, [x])(4))
            print(sess.make_callable(noise, accept_options=True)(tf.RunOptions()))
            handle = sess.partial_run_setup([noise, double], [x])
            print(sess.partial_run(handle, noise), sess.partial_run(handle, double, {x: 3}))
            saver = tf.train.Saver()
            saver.restore(sess, saver.save(sess, "./model"))
            try:
                while True:
                    print(loss.eval())
            except tf.errors.OutOfRangeError:
                coord.request_stop()
            coord.join()
            # On TensorFlow 1, a random op's seed is the number of ops before it.
            print(tf.random_uniform([]).eval(), len(sess.graph.get_operations()), calls["run"])
        """,
        watched="tfdoctor.watch",
    )
    assert len(printed.splitlines()) == 9


@pytest.mark.parametrize(
    "call",
    [
        "total.eval(session=sess)",
        "update.op.run(session=sess)",
        "sess.make_callable(total)()",
        "sess.make_callable(total, [])()",
        "sess.make_callable([total], accept_options=True)()",
        "sess.partial_run(sess.partial_run_setup([total]), total)",
    ],
)
def test_fault_is_found_however_the_session_is_run(lab, call):
    outcome = lab.run(f"""
        total, update = tf.metrics.mean(tf.ones([2]))
        sess = tf.Session()
        {call}  # call
    """)
    assert outcome.only("missing-local-init")["line"] == outcome.line("call")


MANAGER = """
    class Monitor:
        def __init__(self, name):
            self.fetch = tf.Variable(1.0, name=name, collections=[COLLECTION]) * 2
            self.seen = []
    class Manager:
        def __init__(self, sessions, monitors):
            self.sessions, self.monitors = sessions, monitors
        def step(self):
            for sess in self.sessions:
                for monitor, value in sess.run({m: m.fetch for m in self.monitors}).items():
                    monitor.seen.append(value)
    monitors = [Monitor("north"), Monitor("south")]
    variables = tf.get_collection(COLLECTION)
    first = tf.Session()  # first
    second = tf.Session()  # second
    first.run(tf.variables_initializer(variables))
    second.run(variables[0].initializer)
    Manager([first, second], monitors).step()
"""


@pytest.mark.parametrize("kind", ["global", "local"])
def test_finding_says_which_of_a_managers_sessions_lacks_what(lab, kind):
    outcome = lab.run(f"COLLECTION = tf.GraphKeys.{kind.upper()}_VARIABLES", MANAGER)
    finding = outcome.only(f"missing-{kind}-init")
    assert "south" in finding["message"]
    assert "north" not in finding["message"]
    assert "session" in outcome.note_at("second"), outcome


@pytest.mark.parametrize(
    "opening",
    ["tf.train.MonitoredSession(hooks=[tfdoctor.Hook()])", "tfdoctor.watch(tf.Session())"],
)
def test_closed_session_is_freed_without_the_collector(lab, opening):
    same_output(
        lab,
        """
        import gc, tfdoctor, weakref
        weight = tf.Variable(1.0)
        saver = tf.train.Saver()
        gc.collect(), gc.disable()
        with SETUP as sess:
            raw = sess._tf_sess() if hasattr(sess, "should_stop") else sess
            raw.run(weight.initializer)
            saver.restore(raw, saver.save(raw, "./model"))
            raw.make_callable(weight)()
        reference = weakref.ref(raw)
        del sess, raw
        assert reference() is None
        """,
        plain=opening.replace("tfdoctor.Hook()", "").replace("tfdoctor.watch", ""),
        watched=opening,
    )


def test_work_for_a_step_does_not_grow_with_the_graph(lab):
    outcome = lab.run(
        LINES_OF_OURS,
        """
        def lines_of_ours_in_a_step(size):
            total = tf.add_n([tf.constant(number) for number in range(size)])
            return lines_of_ours_in_a_repeat(tf.Session(), total)
        print(lines_of_ours_in_a_step(2), lines_of_ours_in_a_step(500))
    """,
    )
    small, large = map(int, outcome.stdout.split())
    assert 0 < small == large < 30


def test_session_freed_while_diagnoses_load_is_still_examined(lab):
    outcome = lab.run("""
        import re, sys, traceback
        total, _ = tf.metrics.mean(tf.ones([2]))
        held = [tf.Session()]
        try:
            held[0].run(total)
        except Exception:
            pass
        class Collector:
            def find_spec(self, name, path, target=None):
                callers = [frame.filename for frame in traceback.extract_stack()]
                if held and any(re.search(r"diagnoses/[a-z]", each) for each in callers):
                    print("freed", held.pop() is not None)
        sys.meta_path.insert(0, Collector())
        tf.Session().close()
    """)
    outcome.only("missing-local-init")
    assert outcome.stdout == "freed True\n"


def test_session_collected_with_its_graph_while_diagnoses_load_is_still_examined(lab):
    outcome = lab.run("""
        import gc, re, sys, traceback, weakref
        def abandon_a_session():
            with tf.Graph().as_default() as graph:
                total, _ = tf.metrics.mean(tf.ones([2]))
            graph.session = tf.Session(graph=graph)
            try:
                graph.session.run(total)
            except Exception:
                pass
            return weakref.ref(graph.session), weakref.ref(getattr(graph, "_scoped_c_graph", gc))
        class Collector:
            def find_spec(self, name, path, target=None):
                callers = [frame.filename for frame in traceback.extract_stack()]
                if session() and any(re.search(r"diagnoses/[a-z]", each) for each in callers):
                    gc.collect()
                    print("freed", session() is None, "with its C graph", c_graph() is None)
        gc.disable()
        session, c_graph = abandon_a_session()
        sys.meta_path.insert(0, Collector())
        tf.Session().close()
    """)
    outcome.only("missing-local-init")
    assert outcome.stdout.endswith("freed True with its C graph False\n")


def test_failure_in_every_part_of_tfdoctor_does_not_reach_the_program(lab):
    """Breaks each function in turn that a healthy program, with one caught error, enters."""
    outcome = lab.python("""
        import sys, tfdoctor
        from tfdoctor.runtime import guard
        weight = tf.Variable(2.0)
        unfed, saver = tf.placeholder(tf.int32), tf.train.Saver()
        def program():
            with tfdoctor.watching(), tf.Session() as sess:
                sess.run(weight.initializer)
                try:
                    sess.run(unfed)
                except tf.errors.InvalidArgumentError:
                    return sess.make_callable(weight)()
        entered, victim = set(), None
        def sabotage(frame, event, argument):
            code, caller = frame.f_code, frame.f_back
            if code.co_filename.startswith(tfdoctor.__path__[0]) and code.co_name[0] != "<":
                # What TensorFlow or the program calls directly only passes the call on.
                while caller and caller.f_code.co_filename != guard.__file__:
                    caller = caller.f_back
                if caller and code.co_filename != guard.__file__:
                    entered.add(code)
                    if code is victim:
                        raise ZeroDivisionError
        program()
        sys.settrace(sabotage)
        results = {program()}
        for victim in list(entered):
            sys.settrace(sabotage)
            results.add(program())
        sys.settrace(None)
        print(len(entered) > 20, [float(each) for each in results])
    """)
    assert (outcome.status, outcome.stdout) == (0, "True [2.0]\n"), outcome
    assert "tfdoctor: internal error" in outcome.stderr


def test_threads_and_runners_add_no_work_to_a_repeated_step(lab):
    outcome = lab.run(
        LINES_OF_OURS,
        """
        import sys, threading
        one, sess = tf.constant(1), tf.Session()
        def print_lines_of_ours_in_a_step():
            print(lines_of_ours_in_a_repeat(sess, one))
        print_lines_of_ours_in_a_step()
        tf.train.range_input_producer(8)
        coord = tf.train.Coordinator()
        tf.train.start_queue_runners(sess, coord)
        thread = threading.Thread(target=print_lines_of_ours_in_a_step)
        thread.start()
        thread.join()
        print_lines_of_ours_in_a_step()
        coord.request_stop()
        coord.join()
        sess.close()
        print(any("incidents" in name or "runtime.causes" in name for name in sys.modules))
    """,
    )
    alone, in_a_thread, beside_runners, loaded_incidents = outcome.stdout.split()
    assert alone == in_a_thread == beside_runners != "0"
    assert loaded_incidents == "False"
