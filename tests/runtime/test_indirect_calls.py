"""Runs and their errors that pass through a context manager, a pool or a closure."""

import pytest

STEP = "w = tf.Variable(1.0); step = w.assign_add(1.0)"


@pytest.mark.parametrize(
    ("suppressed", "rules"),
    [("Exception", ["missing-global-init"]), ("tf.errors.FailedPreconditionError", [])],
)
def test_suppress_is_judged_as_an_except_clause(lab, suppressed, rules):
    outcome = lab.run(
        STEP, "import contextlib", f"with contextlib.suppress({suppressed}): tf.Session().run(step)"
    )
    assert outcome.rules == rules


@pytest.mark.parametrize(
    ("expected", "rules"), [("tf.errors.OutOfRangeError", []), ("KeyError", ["empty-input"])]
)
def test_an_error_that_a_test_asserts_is_no_finding(lab, expected, rules):
    outcome = lab.run(f"""
        import unittest
        item = tf.data.make_one_shot_iterator(tf.data.Dataset.range(3).batch(5, True)).get_next()
        with unittest.TestCase().assertRaises({expected}):
            tf.Session().run(item)
        """)
    assert outcome.rules == rules


def test_a_hang_in_a_pool_is_placed_where_the_run_is_submitted(lab):
    outcome = lab.run("""
        from concurrent.futures import ThreadPoolExecutor
        item, s = tf.train.range_input_producer(3).dequeue(), tf.Session()
        ThreadPoolExecutor(1).submit(s.run, item).result()  # submit
        """)
    assert outcome.only("queue-runners-not-started")["line"] == outcome.line("submit")


def test_a_generator_that_outlives_its_block_is_not_told_to_move_inside(lab):
    outcome = lab.run("""
        with tf.Session() as s:
            one = tf.constant(1)
            values = (s.run(one) for _ in range(3))
        list(values)
        """)
    assert "without `with`" in outcome.only("closed-session")["help"]


def test_advice_names_a_session_that_a_function_returns(lab):
    outcome = lab.run(STEP, "s = tf.Session(); get_session = lambda: s", "get_session().run(step)")
    assert "`get_session().run(" in outcome.only("missing-global-init")["help"]


def test_advice_names_the_coordinator_of_threads_that_are_joined_one_by_one(lab):
    outcome = lab.run("""
        tf.train.range_input_producer(3)
        s, boss = tf.Session(), tf.train.Coordinator()
        for thread in tf.train.start_queue_runners(s, boss):
            thread.join()
        """)
    assert "`boss.request_stop()`" in outcome.only("join-without-stop")["help"]


def test_a_session_that_is_collected_during_a_parse_does_not_break_it(lab):
    outcome = lab.run("""
        import ast, gc
        gc.disable()
        s = tf.Session(); s.itself = s
        try:
            s.run(tf.Variable(1.0) + 1)
        except tf.errors.FailedPreconditionError:
            del s
        gc.set_threshold(gc.get_count()[0] + 5000); gc.enable()
        ast.parse("[" + "(1, 2)," * 20000 + "]")
        """)
    assert outcome.is_clean, outcome
