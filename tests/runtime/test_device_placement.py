import pytest

PINNED = """
    with tf.device(DEVICE):  # pin
        w = tf.get_variable("w", [2])
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())  # run
"""
SAVED = """
    with tf.Graph().as_default() as old:
        with tf.device("/gpu:0"):
            tf.get_variable("w", [2])
        with tf.Session(config=tf.ConfigProto(allow_soft_placement=True)) as sess:
            sess.run(tf.global_variables_initializer())
            tf.train.Saver().save(sess, "./model")
"""


@pytest.mark.usefixtures("each_variable_kind")
@pytest.mark.parametrize(
    ("device", "named", "repair"),
    [
        ("/gpu:0", "/device:GPU:0", "allow_soft_placement=True"),
        ("/cpu:2", "/device:CPU:2", 'device_count={"CPU": 3}'),
        ("/job:ps/task:0", "/job:ps/task:0", "server.target"),
    ],
)
def test_absent_device(lab, device, named, repair):
    outcome = lab.run(PINNED.replace("DEVICE", repr(device)))
    finding = outcome.only("device-placement")
    assert finding["line"] == outcome.line("pin")
    assert f"`w` is pinned to `{named}`" in finding["message"]
    assert repair in finding["help"]
    assert outcome.note_at("run")


@pytest.mark.parametrize(
    ("load", "repair"),
    [
        ('tf.train.import_meta_graph("model.meta").restore(sess, "./model")', "clear_devices=True"),
        ('sess.run(tf.import_graph_def(old.as_graph_def(), None, ["init"]))', "node.device"),
    ],
)
def test_imported_graph(lab, load, repair):
    outcome = lab.run(SAVED, f"with tf.Session() as sess:\n    {load}  # load")
    finding = outcome.only("device-placement")
    assert finding["line"] == outcome.line("load")
    assert repair in finding["help"]
    assert ("checkpoint mismatch" in str(finding["notes"])) == ("restore" in load)


def test_op_with_only_a_gpu_kernel(lab, tf_version):
    if tf_version == "1.15":
        pytest.skip("its CPU build registers no GPU kernel")
    outcome = lab.run(
        'total = tf.raw_ops.NcclAllReduce(input=[1.], reduction="sum", num_devices=1,'
        ' shared_name="a")\ntf.Session().run(total)'
    )
    assert "only for a GPU" in outcome.only("device-placement")["message"]


def test_device_without_the_kernel(lab, tf_version):
    if tf_version != "1.15":
        pytest.skip("no second kind of device")
    outcome = lab.run(
        """
        with tf.device("/device:XLA_CPU:0"):  # pin
            text = tf.as_string(tf.random_uniform([2]))
        tf.Session().run(text)
        """
    )
    finding = outcome.only("device-placement")
    assert finding["line"] == outcome.line("pin")
    assert "no kernel" in finding["message"]


def test_colocation_conflict(lab):
    outcome = lab.run(
        """
        with tf.device("/cpu:0"):
            a = tf.Variable(1.0)
        with tf.device("/cpu:1"):
            b = tf.Variable(1.0)
        with tf.colocate_with(a), tf.colocate_with(b):
            noise = tf.random_uniform([1])
        tf.Session(config=tf.ConfigProto(device_count={"CPU": 2})).run(noise)
        """
    )
    message = outcome.only("device-placement")["message"]
    assert "CPU:0" in message and "CPU:1" in message


def test_falling_back_is_no_finding(lab):
    outcome = lab.run(
        """
        for device in "/gpu:0", "/cpu:0":
            try:
                with tf.Graph().as_default(), tf.device(device), tf.Session() as sess:
                    sess.run(tf.random_uniform([]))
                print(device)
            except Exception:
                continue
        """
    )
    assert outcome.is_clean
    assert outcome.stdout == "/cpu:0\n"
