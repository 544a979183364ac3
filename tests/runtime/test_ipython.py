"""`%load_ext tfdoctor`, in one real Jupyter kernel."""

import os
import re
import sys
import tempfile
import textwrap

import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

LIMIT_S = 120
QUEUE = "item = tf.train.range_input_producer(5).dequeue()"


class Cell:
    def __init__(self):
        self.number = None
        self.error = None
        self.text = ""  # all that is shown under it

    def __repr__(self):
        return self.text

    @property
    def rules(self):
        return re.findall(r"(?:error|warning)\[([a-z-]+)\]", self.text)

    def points_at(self, line, source):
        return re.search(
            rf"--> In\[{self.number}\]:{line}\b.*\n *{line} \| {re.escape(source)}", self.text
        )


class Notebook:
    def __init__(self, manager, client):
        self._manager = manager
        self._client = client

    def run(self, source, interrupt_at=None):
        request = self._client.execute(textwrap.dedent(source), stop_on_error=False)
        cell = Cell()
        while True:
            message = self._client.get_iopub_msg(timeout=LIMIT_S)
            content = message["content"]
            if message["parent_header"].get("msg_id") != request:
                continue
            if content.get("execution_state") == "idle":
                assert cell.number and "internal error" not in cell.text, cell
                return cell
            cell.number = content.get("execution_count", cell.number)
            cell.error = content.get("ename", cell.error)
            cell.text += content.get("text", "") + "\n".join(content.get("traceback", ()))
            if interrupt_at and interrupt_at in cell.text:
                interrupt_at = None
                self._manager.interrupt_kernel()

    def quietly(self, *sources):
        for source in sources:
            cell = self.run(source)
            assert not cell.error and not cell.rules, cell
        return cell


@pytest.fixture(scope="module")
def kernel():
    with tempfile.TemporaryDirectory() as folder:  # short enough for the path of a socket
        transport = {"transport": "ipc", "ip": f"{folder}/kernel"} if os.name == "posix" else {}
        manager = KernelManager(connection_file=f"{folder}/kernel.json", **transport)
        command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        manager._kernel_spec = KernelSpec(argv=command)
        settings = {"IPYTHONDIR": folder, "CUDA_VISIBLE_DEVICES": "", "TFDOCTOR_DEBUG": "1"}
        environment = {**os.environ, **settings, "NO_COLOR": "1"}
        del environment["PYTEST_CURRENT_TEST"]  # the kernel behaves differently under it
        manager.start_kernel(cwd=folder, env=environment)
        client = manager.client()
        client.start_channels()
        try:
            client.wait_for_ready(timeout=LIMIT_S)
            notebook = Notebook(manager, client)
            notebook.quietly(
                "%load_ext tfdoctor",
                "import sys; assert 'tensorflow' not in sys.modules",
                "import tensorflow.compat.v1 as v1; tf = v1; v1.disable_v2_behavior()",
            )
            yield notebook
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)


@pytest.fixture
def notebook(kernel):
    kernel.quietly("tf.reset_default_graph(); sess = tf.Session()")
    return kernel


def test_an_error_is_diagnosed_under_each_cell_that_fails(notebook):
    notebook.quietly("w = tf.Variable(1.0)")
    for source in ["sess.run(w)", "sess.run(w)", "sess.run(w + 1)"]:
        cell = notebook.run(f"\n\n%pwd\n{source}")
        assert cell.error == "FailedPreconditionError"
        assert cell.rules == ["missing-global-init"]
        assert cell.points_at(4, source), cell
        assert "`sess.run(v1.global_variables_initializer())`" in cell.text
        notebook.quietly("pass")
    notebook.quietly("sess.run(tf.global_variables_initializer())", "sess.run(w)", "sess.close()")


@pytest.mark.parametrize(
    ("source", "rule"),
    [
        ("sess.run(tf.placeholder(tf.float32) + 1)", "unfed-placeholder"),
        ("if tf.constant(1) > 0: pass", "tensor-as-bool"),
        ("tf.contrib.slim", "removed-api"),
    ],
)
def test_errors_in_feeding_and_building_are_reported_again(notebook, source, rule):
    for _ in range(2):
        cell = notebook.run(source)
        assert cell.rules == [rule] and cell.points_at(1, source), cell
    notebook.quietly("pass")


def test_code_under_a_magic_has_the_cells_own_lines(notebook):
    built = notebook.quietly("%%time\n\nw = tf.Variable(1.0)")
    cell = notebook.run("%%time\nx = 1\nsess.run(w)\ny = 2")
    assert cell.rules == ["missing-global-init"] and cell.points_at(3, "sess.run(w)"), cell
    assert f"In[{built.number}]:3" in cell.text
    cell = notebook.run("x = 1\n%time sess.run(w)")
    assert cell.rules == ["missing-global-init"] and cell.points_at(2, "%time sess.run(w)"), cell
    cell = notebook.run("%%capture\nsess.run(w)")
    assert cell.rules == ["missing-global-init"] and cell.points_at(2, "sess.run(w)"), cell


def test_a_silent_fault_is_reported_once_under_its_cell(notebook):
    notebook.quietly("item = tf.train.range_input_producer(5, num_epochs=1).dequeue()")
    cell = notebook.run("coord = tf.train.Coordinator()\ntf.train.start_queue_runners(sess, coord)")
    assert cell.rules == ["missing-local-init"] and not cell.error
    assert cell.points_at(2, "tf.train.start_queue_runners(sess, coord)"), cell
    notebook.quietly("coord.wait_for_stop()", "sess.run(tf.local_variables_initializer())")
    notebook.quietly("sess.close()")


def test_healthy_cells_can_be_run_again(notebook):
    notebook.quietly("w = tf.Variable(1.0); step = w.assign_add(1); saver = tf.train.Saver()")
    notebook.quietly("try: sess.run(w)\nexcept Exception: print('not yet')")
    train = "sess.run(tf.global_variables_initializer()); sess.run(step); saver.save(sess, './m')"
    notebook.quietly(*[train, "saver.restore(sess, './m')"] * 2)
    notebook.quietly(*["for _ in range(3): sess.run(w * w)"] * 5, "sess.close()")


def test_faults_that_span_passes_or_cells_are_found(notebook):
    notebook.quietly("w = tf.Variable(1.0); saver = tf.train.Saver(); sess.run(w.initializer)")
    for _ in range(2):
        assert notebook.run("for _ in range(12): sess.run(w * w)").rules == ["ops-in-loop"]
    notebook.quietly("saver.save(sess, './m'); sess = tf.Session(); saver.restore(sess, './m')")
    notebook.quietly("sess.run(tf.global_variables_initializer())")
    assert notebook.run("sess.run(w)").rules == ["init-after-restore"]


@pytest.mark.parametrize(
    ("source", "rule", "advice"),
    [
        ("loss = sess.run(loss)", "fetch-overwritten", "`loss_value`"),
        ("loss = loss.eval(session=sess)", "fetch-overwritten", "`loss_value`"),
        ("w = tf.get_variable('w', [1])", "variable-reuse", "`v1.reset_default_graph()`"),
    ],
)
def test_a_cell_that_works_only_once_is_told_why(notebook, source, rule, advice):
    notebook.quietly("loss = tf.constant(1.0)", source)
    cell = notebook.run(source)
    assert cell.rules == [rule] and advice in cell.text, cell


def test_a_hang_is_reported_while_it_lasts_and_an_interrupt_ends_it(notebook):
    notebook.quietly(QUEUE)
    for _ in range(2):
        cell = notebook.run("sess.run(item)", interrupt_at="interrupt the kernel")
        assert cell.rules == ["queue-runners-not-started"] and cell.points_at(1, "sess.run(item)")
        notebook.quietly("sess = tf.Session()")


def test_a_join_that_never_returns_is_reported(notebook):
    notebook.quietly(
        "open('lines', 'w').write('a\\nb\\n')",
        "_, line = tf.TextLineReader().read(tf.train.string_input_producer(['lines']))",
        "batch = tf.train.batch([line], 2); coord = tf.train.Coordinator()",
        "threads = tf.train.start_queue_runners(sess, coord)",
    )
    cell = notebook.run("coord.join(threads)", interrupt_at="help:")
    assert cell.rules == ["join-without-stop"]
    notebook.quietly("coord.request_stop(); coord.join(threads)")


def test_a_comment_in_a_cell_suppresses(notebook):
    cell = notebook.run("\nsess.run(tf.Variable(1.0))  # tfdoctor: ignore[missing-global-init]")
    assert cell.error and "error[" not in cell.text


def test_unloading_and_loading_after_the_session_was_made(notebook):
    notebook.quietly("%unload_ext tfdoctor", "sess = tf.Session()")
    built = notebook.quietly("w = tf.Variable(1.0)")
    cell = notebook.run("sess.run(w)")
    assert cell.error and not cell.rules
    for magic in ["%load_ext", "%reload_ext"]:
        notebook.quietly(f"{magic} tfdoctor")
        cell = notebook.run("sess.run(w)")
        assert cell.rules == ["missing-global-init"] and cell.points_at(1, "sess.run(w)"), cell
        assert f"In[{built.number}]:1" in cell.text
