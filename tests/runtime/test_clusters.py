"""A real ps and worker. Servers listen on every interface, so they get a network of their own."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

CLUSTER = """
    import multiprocessing, sys, time
    cluster = {"ps": ["127.0.0.1:2222"], "worker": ["127.0.0.1:2223"]}

    def model():
        with tf.device(tf.train.replica_device_setter(cluster=cluster)):
            return tf.get_variable("w", initializer=3.0)  # variable

    def after(notice):
        while notice not in open("../stderr").read():
            time.sleep(0.05)

    def ps(awaits="", chief_awaits=None):
        after(awaits)
        server = tf.train.Server(cluster, "ps", 0)
        if chief_awaits:
            after(chief_awaits)
            tf.Session(server.target).run(model().initializer)
        server.join()

    def start(**options):
        multiprocessing.get_context("fork").Process(target=ps, kwargs=options, daemon=True).start()
        return tf.train.Server(cluster, "worker", 0)
"""


@pytest.fixture(scope="module")
def fork_server():
    """Takes the place of the usual one. Ending it ends every server that it started."""
    if not (shutil.which("unshare") and shutil.which("ip")):
        pytest.skip("a network namespace needs `unshare` and `ip`")
    unshare = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
    isolated = [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    attempt = subprocess.run([*isolated, "true"], capture_output=True, text=True)
    if attempt.returncode:
        pytest.skip(f"can't make a network namespace: {attempt.stderr.strip()}")
    direct = {name: text for name, text in os.environ.items() if "proxy" not in name.lower()}
    with subprocess.Popen(
        [*isolated, sys.executable, str(Path(__file__).with_name("fork_server.py"))],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env={**direct, "CUDA_VISIBLE_DEVICES": "", "TFDOCTOR_DEBUG": "1", "NO_COLOR": "1"},
        start_new_session=True,
    ) as server:
        yield server
        os.killpg(server.pid, signal.SIGKILL)


def worker(lab, source):
    return lab.tfdoctor("run", ["--stall-timeout", "0.5", "main.py"], CLUSTER, source)


@pytest.mark.usefixtures("each_variable_kind")
def test_unset_variable_on_the_ps(lab):
    outcome = worker(lab, "tf.Session(start().target).run(model() + 1)")
    finding = outcome.only("missing-global-init")
    assert "`w`" in finding["message"]
    assert "/job:ps/task:0" in str(finding)


def test_worker_waits_for_an_absent_chief(lab):
    outcome = worker(
        lab,
        """
        server = start(chief_awaits="waiting for the chief")
        w = model()
        supervisor = tf.train.Supervisor(is_chief=False, recovery_wait_secs=0.1)
        with supervisor.managed_session(server.target) as sess:  # waits
            print(sess.run(w))
        """,
    )
    assert outcome.is_clean
    assert outcome.stdout == "3.0\n"
    notice = f"main.py:{outcome.line('waits')} is still waiting for the chief to initialize `w`"
    assert outcome.stderr.count(notice) == 1


def test_ps_is_down(lab):
    outcome = worker(
        lab,
        """
        sess = tf.Session(start(awaits="to answer").target)
        w = model()
        sess.run(w.initializer)  # waits
        print(sess.run(w))
        """,
    )
    assert outcome.is_clean
    assert outcome.stdout == "3.0\n"
    notice = (
        f"main.py:{outcome.line('waits')} is still waiting for `/job:ps/task:0` at 127.0.0.1:2222"
    )
    assert outcome.stderr.count(notice) == 1


def test_task_that_the_cluster_lacks(lab):
    outcome = worker(
        lab,
        """
        with tf.device("/job:ps/task:3"):  # pin
            w = tf.Variable(1.0)
        tf.Session(start().target).run(w.initializer)
        """,
    )
    finding = outcome.only("device-placement")
    assert finding["line"] == outcome.line("pin")
    assert "/job:ps/task:3" in finding["message"]
