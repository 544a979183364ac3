import pytest
from logs import RECORDED, REPORTS, explained, log, rule_of, rules

FAULTY = [path for path in RECORDED if rule_of(path) != "clean"]
HEALTHY = [path for path in RECORDED + REPORTS if rule_of(path) == "clean"]
OUT_OF_MEMORY = b"""Traceback (most recent call last):
  File "train.py", line 9, in <module>
    sess.run(step)
tensorflow.python.framework.errors_impl.ResourceExhaustedError: OOM when allocating tensor
"""


def name(path):
    return path.stem


def raising(error):
    return OUT_OF_MEMORY.rpartition(b"tensorflow.")[0] + error


@pytest.mark.parametrize("path", FAULTY, ids=name)
def test_the_cause_is_among_five_suspects_in_the_users_code(path):
    explanation = explained(path.read_bytes())
    findings = explanation.findings
    assert rule_of(path) in [finding.rule for finding in findings]
    assert len(findings) <= 5
    assert "/lib/" not in findings[0].location.path
    assert not explanation.unknown


def test_the_cause_is_first_in_nine_logs_of_ten():
    first = [rules(path.read_bytes())[0] == rule_of(path) for path in FAULTY]
    assert sum(first) >= 0.9 * len(first)


@pytest.mark.parametrize("path", [path for path in REPORTS if path not in HEALTHY], ids=name)
def test_the_cause_is_first_in_a_bug_report(path):
    assert rules(path.read_bytes())[:1] == [rule_of(path)]


@pytest.mark.parametrize("path", HEALTHY, ids=name)
def test_a_healthy_log_has_no_finding_and_no_unknown_error(path):
    explanation = explained(path.read_bytes())
    assert (explanation.findings, explanation.unknown) == ([], [])


@pytest.mark.parametrize(
    ("report", "places"),
    [
        (
            "missing-local-init--tf0-compute-status",
            ["reader.py:71", "reader.py:88", "reader.py:40"],
        ),
        ("gfile-zip--windows-markdown", [r"C:\Users\ann\proj\load.py:9"]),
        ("checkpoint-not-found--tf1-reader", ["D:/work/test.py:18"]),
        ("eager-mode-conflict--jupyter", ["Cell In[3]:2"]),
        ("unfed-placeholder--one-line", ["eval.py:30", "eval.py:11"]),
        ("feed-shape--json-record", ["task.py:12"]),
        (
            "missing-global-init--ipython",
            ["<ipython-input-7-0c1f3a9b2d11>:3", "<ipython-input-5-77aa01bc9e20>:1"],
        ),
    ],
)
def test_it_points_at_the_users_frames(report, places):
    finding = explained(log(report)).findings[0]
    found = [finding.location, *(note.location for note in finding.notes)]
    assert [str(each) for each in found if each and each.path != "train.log"] == places
    assert finding.location.source_line


def test_suspects_are_marked_and_the_first_names_the_command():
    findings = explained(log("missing-local-init--epochs-keyword.tf1")).findings
    assert [f.message.partition(":")[0] for f in findings] == [
        f"likely ({rank} of 5)" for rank in range(1, 6)
    ]
    assert findings[0].notes[-1].message == "`tfdoctor run main.py` would settle it"


def test_a_closed_queue_is_folded_into_its_cause():
    (finding,) = explained(log("empty-input--tf0-not-found")).findings
    assert finding.message == "the input file `data/train.tfrecords` does not exist"
    quoted = [note for note in finding.notes if note.location.path == "train.log"]
    assert [note.location.line for note in quoted] == [1, 6]
    assert "is closed" in quoted[1].message


@pytest.mark.parametrize(
    "error",
    [
        b"ResourceExhaustedError: OOM when allocating tensor",
        b"InvalidArgumentError: Input to reshape is a tensor with 8 values, but the"
        b" requested shape has 9",
        b"UnicodeDecodeError: 'utf-8' codec can't decode byte 0xff in position 0",
        b"NotFoundError: runs/notes.txt; No such file or directory",
        b"AttributeError: module 'tensorflow' has no attribute 'Sesion'",
    ],
)
def test_an_error_of_no_rule_is_unknown(error):
    explanation = explained(raising(error))
    ((note, place),) = explanation.unknown
    assert (explanation.findings, str(place)) == ([], "train.py:9")
    assert error.decode() in note.message


def test_a_missing_graph_file_is_not_mended_by_a_bare_prefix():
    (finding,) = explained(raising(b"OSError: File runs/model.meta does not exist.")).findings
    assert finding.help.endswith("with `.meta` added")


def test_a_name_alone_does_not_prove_a_metric():
    unset = b"FailedPreconditionError: Attempting to use uninitialized value "
    assert rules(raising(unset + b"count"))[0] == "missing-global-init"
    in_scope = rules(raising(unset + b"words/count"))
    assert (in_scope[0], in_scope[-1]) == ("missing-local-init", "missing-global-init")


@pytest.mark.parametrize(
    ("test", "repair"),
    [(b"val_loss < best", "test the value"), (b"self.accumulate", "cond"), (b"use_loss", "cond")],
)
def test_only_a_comparison_of_a_metric_asks_for_its_value(test, repair):
    data = raising(b"TypeError: Using a `tf.Tensor` as a Python `bool` is not allowed.")
    (finding,) = explained(data.replace(b"sess.run(step)", b"if %s:" % test)).findings
    assert repair in finding.help


def test_advice_reads_well_where_the_log_lacks_the_line():
    cell = b"<ipython-input-7-0c> in <module>()\nFailedPreconditionError: Table not initialized."
    assert explained(cell).findings[0].help.endswith("before <ipython-input-7-0c>")
    join = b'File "/tensorflow/python/training/coordinator.py", line 3, in join\nKeyboardInterrupt'
    assert explained(join).findings[0].help.endswith("before the `join`")


def test_a_fetch_of_an_unknown_name_is_a_value_error():
    error = (
        b"ValueError: Fetch argument 'loss' cannot be interpreted as a Tensor."
        b" (\"The name 'loss' refers to an Operation not in the graph.\")"
    )
    (finding,) = explained(raising(error)).findings
    assert "`ValueError`" in finding.label
    assert "correct its name" in finding.help


@pytest.mark.parametrize(
    ("given", "wanted", "is_offered"),
    [
        (b"(100, 28, 28)", b"(?, 784)", True),
        (b"(100, 28, 28)", b"(100, 784)", True),
        (b"(100, 28, 28)", b"(50, 784)", False),
        (b"(5, 0)", b"(?, ?, 3)", False),
    ],
)
def test_a_reshape_is_offered_only_if_its_result_fits(given, wanted, is_offered):
    error = b"ValueError: Cannot feed value of shape %s for Tensor 'x:0', which has shape '%s'"
    (finding,) = explained(raising(error % (given, wanted))).findings
    assert ("np.reshape" in finding.help) == is_offered


def test_threads_that_an_unknown_error_cuts_off_are_not_blamed():
    cut_off = b"ERROR:tensorflow:Exception in QueueRunner: Session has been closed.\n"
    assert rules(cut_off) == ["close-before-stop"]
    assert rules(cut_off + OUT_OF_MEMORY) == []


def test_the_last_run_comes_first_and_keeps_its_own_cause():
    earlier = log("missing-table-init--vocabulary-file.tf2")
    findings = explained(
        earlier + log("unhandled-end-of-input--catches-stopiteration.tf2")
    ).findings
    assert [finding.rule for finding in findings[::2]] == [
        "unhandled-end-of-input",
        "missing-table-init",
    ]
    assert any("earlier run" in note.message for note in findings[2].notes)


def test_a_job_that_restarts_gives_its_fault_once():
    (finding,) = explained(log("feed-shape--short-last-batch.tf2") * 30).findings
    assert finding.notes[-1].message.endswith("on 30 lines or more")


def test_a_restore_that_was_caught_is_not_blamed_for_a_closed_queue():
    found = rules(log("clean--caught-restore") + log("missing-local-init--epochs-keyword.tf1"))
    assert "unhandled-end-of-input" in found
    assert "checkpoint-mismatch" not in found


def test_an_unknown_error_of_tensorflow_2_is_quoted_once_and_without_its_preamble():
    known = b"You must feed a value for placeholder tensor 'Placeholder_2' with dtype float"
    data = log("unfed-placeholder--keep-prob-at-eval.tf2").replace(known, b"Incompatible shapes")
    ((note, place),) = explained(data).unknown
    assert note.message == "unknown error `InvalidArgumentError: Incompatible shapes`"
    assert place.line == 15


def test_a_managed_session_that_has_closed():
    own = b'Traceback (most recent call last):\n  File "train.py", line 9, in main\n    s.run(x)\n'
    inner = b'  File "/tensorflow/python/training/monitored_session.py", line 778, in run\n'
    error = b"    return self._sess.run(\nAttributeError: 'NoneType' object has no attribute 'run'"
    assert rules(own + inner + error) == ["closed-session"]
    assert rules(own + error) == []
