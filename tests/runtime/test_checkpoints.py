import pytest

MISMATCH, NOT_FOUND = "checkpoint-mismatch", "checkpoint-not-found"
SAVED = """
    import os
    def model(scope="net", rows=3, dtype=tf.float32):
        with tf.variable_scope(scope):
            w = tf.Variable(tf.ones([rows, 2], dtype), name="w")
            b = tf.Variable(tf.ones([2], dtype), name="b")
        return tf.reduce_sum(w + b)
    with tf.Graph().as_default(), tf.Session() as first:
        model()
        first.run(tf.global_variables_initializer())
        path = tf.train.Saver().save(first, "runs/model", global_step=7)
    sess = tf.Session()
"""
INIT = "sess.run(tf.global_variables_initializer())"
RESTORE = "tf.train.Saver().restore(sess, path)  # restore"
TRAIN = "sess.run(tf.train.GradientDescentOptimizer(0.1).minimize(loss))"


def notes(finding):
    return " ".join(note["message"] for note in finding["notes"])


@pytest.mark.usefixtures("each_variable_kind")
def test_other_shape_whether_or_not_tensorflow_objects(lab):
    outcome = lab.run(SAVED, "model(rows=5)", RESTORE)
    finding = outcome.only(MISMATCH)
    assert finding["line"] == outcome.line("restore")
    assert finding["table"]["rows"] == [["net/w", "[5, 2]", "net/w", "[3, 2]"]]
    assert "net/w         [5, 2]  net/w" in outcome.stderr
    assert ("no error" in finding["label"]) == ("resource" in lab.prelude)


@pytest.mark.parametrize(
    ("build", "name", "nearest", "cause"),
    [
        ("model('tower')", "tower/w", "net/w", "`tower` in the graph, `net` in the checkpoint"),
        ("model(); model()", "net_1/w", "net/w", "built twice"),
        ("tf.train.AdamOptimizer().minimize(model())", "beta1_power", "(none)", "slots"),
        ("model(dtype=tf.float64)", "net/w", "net/w", "dtype"),
        ("tf.Variable([1.0], name='net/bb')", "net/bb", "net/b", "renamed"),
    ],
)
def test_likely_cause(lab, build, name, nearest, cause):
    finding = lab.run(SAVED, build, RESTORE).only(MISMATCH)
    assert finding["table"]["rows"][0][::2] == [name, nearest]
    assert cause in notes(finding)


def test_rows_are_capped(lab):
    build = "[tf.Variable(0.0) for _ in range(20)]"
    table = lab.run(SAVED, build, RESTORE).only(MISMATCH)["table"]
    assert (len(table["rows"]), table["omitted"]) == (12, 8)


def test_managed_session(lab):
    start = "tf.train.MonitoredTrainingSession(checkpoint_dir='runs')"
    lab.run(SAVED, "model(); tf.train.get_or_create_global_step()", start).only(MISMATCH)


@pytest.mark.usefixtures("each_variable_kind")
def test_restores_that_fit(lab):
    assert lab.run(
        SAVED,
        """
        w = tf.Variable(tf.zeros([3, 2]))
        tf.train.Saver({"net/w": w}).restore(sess, path)
        parts = tf.get_variable("net/w", [3, 2], partitioner=tf.fixed_size_partitioner(2))
        tf.train.Saver([parts]).restore(sess, path)
        free = tf.Variable(tf.placeholder(tf.float32), validate_shape=False)
        tf.train.Saver({"net/b": free}).restore(sess, path)
        flat = tf.Variable(tf.zeros([6]))
        tf.train.Saver({"net/w": flat}, reshape=True).restore(sess, path)
        tf.train.Saver([w]).restore(sess, tf.train.Checkpoint(w=w).save("objects/c", sess))
        with tf.Graph().as_default(), tf.Session() as other:
            tf.train.import_meta_graph(path + ".meta").restore(other, path)
        """,
    ).is_clean


@pytest.mark.parametrize(
    ("path", "then", "rules"),
    [
        ("path", f"{INIT}; {TRAIN}", []),
        ("'nowhere/model'", f"{INIT}; {TRAIN}", []),
        ("path", f"{INIT}; sess.run(loss)", [MISMATCH]),
        ("'nowhere/model'", f"{INIT}; sess.run(loss)", [NOT_FOUND]),
        ("path", "sess.run(loss)", [MISMATCH]),
    ],
)
def test_restore_that_is_caught(lab, path, then, rules):
    attempt = f"try: tf.train.Saver().restore(sess, {path})\nexcept Exception: pass"
    outcome = lab.run(SAVED, "loss = model('other')", attempt, then)
    assert outcome.rules == rules, outcome


@pytest.mark.parametrize(
    ("path", "instead"),
    [
        ("'runs/model'", "runs/model-7`"),
        ("'runs'", "runs/model-7`"),
        ("path + '.data-00000-of-00001'", "runs/model-7`"),
        ("tf.train.latest_checkpoint('runs/model')", "`runs`"),
        ("os.chdir('runs') or tf.train.latest_checkpoint('model')", "`.`"),
    ],
)
def test_wrong_path(lab, path, instead):
    finding = lab.run(SAVED, f"model(); path = {path}", RESTORE).only(NOT_FOUND)
    assert finding["severity"] == "error"
    assert instead in finding["help"]


@pytest.mark.parametrize("search", ["latest_checkpoint('rnus')", "checkpoint_exists('runs/model')"])
def test_search_finds_nothing_and_weights_are_untrained(lab, search):
    outcome = lab.run(SAVED, "loss = model()", INIT, f"tf.train.{search}  # look", "sess.run(loss)")
    (finding,) = outcome.findings
    assert (finding["rule"], finding["severity"], outcome.status) == (NOT_FOUND, "warning", 0)
    assert finding["line"] == outcome.line("look")
    assert "runs" in finding["help"]


@pytest.mark.parametrize(
    "then",
    [
        f"sess.run(loss); {TRAIN}",
        "tf.trainable_variables()[1].load([3, 4], sess); sess.run(loss)",
        f"{RESTORE}\nsess.run(loss)",
    ],
)
def test_search_finds_nothing_and_weights_come_from_elsewhere(lab, then):
    assert lab.run(SAVED, "loss = model()", INIT, "tf.train.latest_checkpoint('x')", then).is_clean


@pytest.mark.usefixtures("each_variable_kind")
def test_initializer_runs_again_after_the_restore(lab):
    setup = "loss = model(); init = tf.global_variables_initializer(); sess.run(init)"
    outcome = lab.run(SAVED, setup, RESTORE, "sess.run(init)  # init", "sess.run(loss)")
    assert outcome.only("init-after-restore")["line"] == outcome.line("init")
    assert outcome.note_at("restore")


@pytest.mark.parametrize(
    "then",
    [
        f"sess.run(loss); {INIT}; sess.run(loss)",
        f"{INIT}; {RESTORE}\nsess.run(loss)",
        "sess.run(tf.variables_initializer(tf.global_variables()[1:])); sess.run(loss)",
    ],
)
def test_deliberate_reset_after_a_restore(lab, then):
    assert lab.run(SAVED, "loss = model()", INIT, "sess.run(loss)", RESTORE, then).is_clean


def test_advice_on_the_exception(lab):
    outcome = lab.python(SAVED, "import tfdoctor; tfdoctor.watch(sess); model('tower')", RESTORE)
    assert outcome.stderr.count("error[checkpoint-mismatch]") == 1, outcome


@pytest.mark.parametrize(
    ("line", "instead"),
    [
        ("tf.train.import_meta_graph('runs/model.meta')", "runs/model-7.meta`"),
        ("tf.train.import_meta_graph(tf.train.latest_checkpoint('run') + '.meta')", "runs`"),
        ("tf.train.get_checkpoint_state('run').model_checkpoint_path", "runs`"),
    ],
)
def test_failure_before_the_restore(lab, line, instead):
    assert instead in lab.run(SAVED, line).only(NOT_FOUND)["help"]


IMPORT = "saver = tf.train.import_meta_graph(path + '.meta')"


@pytest.mark.parametrize(
    ("build", "repair"),
    [
        (f"loss = model(); {IMPORT}", "not both"),
        (f"{IMPORT}; loss = model()", "not both"),
        ("loss = model(); saver = tf.train.Saver(tf.global_variables()[:1])", "var_list"),
    ],
)
def test_saved_variable_is_to_be_restored_and_not_initialized(lab, build, repair):
    outcome = lab.run(SAVED, build, "saver.restore(sess, path); sess.run(loss)")
    assert repair in outcome.only("missing-global-init")["help"]
