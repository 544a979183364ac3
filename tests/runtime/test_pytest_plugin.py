"""`pytest --tfdoctor`, on one suite of real TensorFlow tests."""

import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

SUITE = """
import unittest
from concurrent.futures import ThreadPoolExecutor
import pytest

@pytest.fixture(autouse=True)
def graph():
    with tf.Graph().as_default():
        yield

def epochs():
    return tf.train.range_input_producer(3, num_epochs=1).dequeue()

def start(sess):
    coord = tf.train.Coordinator()
    return coord, tf.train.start_queue_runners(sess, coord)

def drain(sess, item):
    try:
        while True:
            sess.run(item)
    except tf.errors.OutOfRangeError:
        pass

def test_passes_by_itself():
    item, sess = epochs(), tf.Session()
    start(sess)
    drain(sess, item)

@pytest.mark.parametrize("n", [1, 2])
def test_fails(n):
    tf.Session().run(tf.Variable(1.0))

@pytest.fixture(scope="module")
def busy():
    with tf.Graph().as_default():
        item, sess = tf.train.range_input_producer(3).dequeue(), tf.Session()
        start(sess)
    yield sess, item
    sess.close()

def test_hangs(busy):
    tf.Session().run(tf.train.range_input_producer(3).dequeue())

def test_joins_for_good():
    tf.train.range_input_producer(3)
    coord, threads = start(tf.Session())
    coord.join(threads)

def test_joins_a_blocked_consumer():
    sess, item = tf.Session(), tf.train.range_input_producer(3).dequeue()
    ThreadPoolExecutor(1).submit(sess.run, item).result()

def test_other_sessions_outlive_hangs(busy):
    for _ in range(100):
        busy[0].run(busy[1])

def test_healthy():
    item = epochs()
    with tf.Session() as sess:
        sess.run(tf.local_variables_initializer())
        coord, threads = start(sess)
        drain(sess, item)
        coord.request_stop()
        coord.join(threads)

def test_warns():
    x, sess = tf.constant(1.0), tf.Session()
    for _ in range(12):
        sess.run(x * x)

def test_expects_its_error():
    with pytest.raises(tf.errors.FailedPreconditionError) as caught:
        tf.Session().run(tf.Variable(1.0))
    assert "tfdoctor" not in str(caught.value)

def test_expects_the_error_of_a_thread():
    epochs()
    coord, threads = start(tf.Session())
    with pytest.raises(tf.errors.FailedPreconditionError):
        coord.join(threads)

def test_expects_only_the_symptom():
    item, sess = epochs(), tf.Session()
    start(sess)
    with pytest.raises(tf.errors.OutOfRangeError):
        sess.run(item)

def test_expects_another_error():
    with pytest.raises(KeyError):
        tf.Session().run(tf.Variable(1.0))

@pytest.mark.xfail
def test_known_to_fail():
    tf.Session().run(tf.Variable(1.0))

@pytest.fixture(scope="class")
def shared():
    with tf.Graph().as_default():
        item, sess = epochs(), tf.Session()
    with sess.graph.as_default():
        start(sess)
    yield sess, item
    sess.close()

class TestShared:
    def test_first_user(self, shared):
        drain(*shared)

    def test_bystander(self):
        pass

    def test_second_user(self, shared):
        drain(*shared)

class Plain(unittest.TestCase):
    def test_unittest_fails(self):
        tf.Session().run(tf.placeholder(tf.float32) + 1)

class Flow(tf.test.TestCase):
    def test_tf_fails(self):
        with self.cached_session() as sess:
            sess.run(tf.Variable(1.0))

    def test_tf_expects(self):
        item = tf.data.make_one_shot_iterator(tf.data.Dataset.range(3).batch(5, True)).get_next()
        with self.cached_session() as sess:
            self.assertRaises(tf.errors.OutOfRangeError, sess.run, item)
            with self.assertRaisesOpError("placeholder"):
                sess.run(tf.placeholder(tf.float32) + 1)
"""

FAILING = {
    "test_passes_by_itself": "missing-local-init",
    "test_fails[1]": "missing-global-init",
    "test_fails[2]": "missing-global-init",
    "test_hangs": "queue-runners-not-started",
    "test_joins_for_good": "join-without-stop",
    "test_joins_a_blocked_consumer": "queue-runners-not-started",
    "test_expects_another_error": "missing-global-init",
    "test_first_user": "missing-local-init",
    "test_second_user": "missing-local-init",
    "test_unittest_fails": "unfed-placeholder",
    "test_tf_fails": "missing-global-init",
}


def rules_in(text):
    return re.findall(r"^(?:error|warning)\[([a-z-]+)\]", text, re.MULTILINE)


def run_pytest(lab, *options):
    arguments = ["--tfdoctor", "--junitxml=report.xml", "-p", "no:cacheprovider", *options]
    return lab.python(f"import pytest; raise SystemExit(pytest.main({arguments}))")


@pytest.mark.parametrize("options", [[], ["-n1"]], ids=["alone", "xdist"])
def test_each_finding_goes_to_its_test(lab, options):
    lab.write(SUITE, name="test_suite.py")
    outcome = run_pytest(lab, *options)
    cases = list(ElementTree.parse(str(lab.folder / "report.xml")).iter("testcase"))
    failed = {
        case.get("name"): rules_in(problem.text)
        for case in cases
        for problem in case
        if problem.tag in ("failure", "error")
    }
    assert failed == {name: [rule] for name, rule in FAILING.items()}, outcome
    assert outcome.status == 1 and "internal error" not in outcome.stdout
    summary = outcome.stdout.partition("= tfdoctor =")[2]
    assert re.findall(r"^test_suite.py.*::(\w+)\n\w+\[([a-z-]+)\]", summary, re.MULTILINE) == [
        ("test_warns", "ops-in-loop"),
        ("test_expects_only_the_symptom", "missing-local-init"),
        ("test_known_to_fail", "missing-global-init"),
        ("test_tf_fails", "close-before-stop"),  # the last, so it tears `busy` down
    ]


def test_a_hang_outside_any_test_ends_the_run(lab):
    lab.write("tf.Session().run(tf.train.range_input_producer(3).dequeue())", name="test_it.py")
    outcome = run_pytest(lab)
    assert outcome.status == 1 and rules_in(outcome.stderr) == ["queue-runners-not-started"]


def test_without_the_option_only_the_entry_point_is_imported(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import sys\n"
        "def test_it():\n"
        "    loaded = sorted(name for name in sys.modules if name.startswith('tfdoctor'))\n"
        "    assert loaded == ['tfdoctor', 'tfdoctor.plugins', 'tfdoctor.plugins.pytest_option']\n"
    )
    subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, check=True, timeout=120)
