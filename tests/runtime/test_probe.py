import os
import pty
import re

import pytest

QUEUE = """
    def inputs():
        word, = tf.train.slice_input_producer([["a", "b"] * 5], num_epochs=EPOCHS)
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [1]), 0)
        scale = tf.get_variable("scale", [3])
        return tf.train.batch({"id": table.lookup(word), "x": scale + 0}, 4, shapes=[[], [3]],
                              allow_smaller_final_batch=True)

    if __name__ == "__main__":
        raise SystemExit("the main block ran")
"""
DATASET = """
    def inputs():
        numbers = tf.data.Dataset.range(10).repeat()
        return tf.data.Dataset.zip((numbers, tf.data.Dataset.from_tensors(1.0).repeat())).batch(4)
"""


def probe(lab, source, *options, target="main.py:inputs"):
    return lab.tfdoctor("probe", [target, *options], source)


@pytest.mark.usefixtures("each_variable_kind")
def test_queue_pipeline(lab):
    outcome = probe(lab, QUEUE.replace("EPOCHS", "9"), "--batches", "5")
    assert outcome.is_clean
    assert re.match(
        r"batch\['id'\]  int32    \(4,\)\nbatch\['x'\]   float32  \(4, 3\)\n"
        r"5 batches, [\d,.]+ batches/s .*\nthe input had not ended",
        outcome.stdout,
    )


@pytest.mark.parametrize(
    ("source", "is_cut"),
    [
        (QUEUE.replace("EPOCHS", "1"), False),
        (QUEUE.replace("EPOCHS", "None"), True),
        (DATASET, True),
    ],
    ids=["finite", "endless queue", "endless dataset"],
)
def test_all_drains_one_pass(lab, source, is_cut):
    outcome = probe(lab, source, "--all")
    assert outcome.is_clean
    assert "(2..4,)" in outcome.stdout
    assert "\n3 batches, " in outcome.stdout
    assert "ended with OutOfRangeError" in outcome.stdout
    assert ("cut to one pass at main.py:" in outcome.stdout) == is_cut


def test_own_iterator_and_composite_tensors_with_eager_execution_on(lab):
    lab.prelude = "import tensorflow.compat.v1 as tf; tf.enable_eager_execution()"
    outcome = probe(
        lab,
        """
        def inputs():
            lines = tf.data.Dataset.from_tensor_slices(["a b c", "d"]).batch(2)
            batch = tf.data.make_initializable_iterator(lines).get_next()
            words = tf.string_split(batch)
            return words, tf.RaggedTensor.from_sparse(words), None
        """,
        "--device=/cpu:1",
    )
    assert outcome.is_clean
    assert outcome.stdout.startswith(
        "batch[0]  sparse string  (2, 3)\nbatch[1]  ragged string  (2, 3)\n1 batch, "
    )
    assert "delivered to /cpu:1" in outcome.stdout


def test_absent_device(lab):
    finding = probe(lab, DATASET, "--device", "/gpu:0").only("device-placement")
    assert "GPU:0" in finding["message"]


@pytest.mark.parametrize(
    ("rule", "body"),
    [
        ("empty-input", "tf.train.batch([tf.train.range_input_producer(4, 1).dequeue()], 16)"),
        ("empty-input", "tf.data.TextLineDataset('absent.txt')"),
        (
            "input-thread-failed",
            "tf.train.batch([tf.string_to_number("
            "tf.train.string_input_producer(['x']).dequeue())], 2)",
        ),
        ("producer-died", "tf.FIFOQueue(3, tf.int32).dequeue()"),
        (
            "empty-input",
            "tf.TFRecordReader().read(tf.train.string_input_producer([open('none', 'w').name]))",
        ),
        ("shuffle-capacity", "tf.train.shuffle_batch([tf.random_uniform([])], 2, 5, 5)"),
    ],
)
def test_faulty_input_is_diagnosed(lab, rule, body):
    outcome = probe(lab, f"def inputs():\n    return {body}  # fault")
    finding = outcome.only(rule)
    assert outcome.line("fault") in [place["line"] for place in [finding, *finding["notes"]]]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("main.py", "needs FILE:FUNCTION"),
        ("absent.py:f", "can't open absent.py"),
        ("main.py:nothin", "did you mean `nothing`"),
        ("main.py:needy", "'size'"),
        ("main.py:nothing", "returned NoneType"),
        ("main.py:nothing --device fast", "not a device name"),
    ],
)
def test_bad_request(lab, arguments, complaint):
    target, *options = arguments.split()
    outcome = probe(lab, "def nothing(): pass\ndef needy(size): pass", *options, target=target)
    assert outcome.status == 2
    assert complaint in outcome.stderr


def test_progress_bar_only_on_a_terminal(lab):
    assert "batches" not in probe(lab, DATASET).stderr
    screen, terminal = pty.openpty()
    on_terminal = f"""
    import os, sys
    os.environ["TERM"] = "xterm"
    sys.stderr = open(os.open({os.ttyname(terminal)!r}, os.O_WRONLY | os.O_NOCTTY), "w")
    """
    assert probe(lab, on_terminal + DATASET).is_clean
    os.write(terminal, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"10/10" in shown


def test_a_closed_pipe_ends_quietly(lab):
    closed = """
    import os
    reader, writer = os.pipe()
    os.close(reader)
    os.dup2(writer, 1)
    """
    outcome = probe(lab, closed + DATASET)
    assert outcome.status == 1
    assert "BrokenPipeError" not in outcome.stderr
