import json
from types import SimpleNamespace

import pytest

from tfdoctor import cli

FAULTY = """\
import tensorflow as tf
number = tf.train.range_input_producer(4, num_epochs=1).dequeue()
with tf.Session() as sess:
    tf.train.start_queue_runners(sess)  # données [bold]
    sess.run(number)
"""
CORRECT = FAULTY.replace(", num_epochs=1", "")
HEAVY_MODULES = {"rich", "tensorflow", "tfdoctor.runtime", "tfdoctor.findings.catalogue"}


@pytest.fixture
def project(tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY, encoding="utf-8")
    (tmp_path / "correct.py").write_text(CORRECT, encoding="utf-8")
    return tmp_path


def test_a_clean_file(tfdoctor, project):
    done = tfdoctor("check", "correct.py")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "Checked 1 file: no faults.\n")


def test_the_default_is_the_full_report_of_this_folder(tfdoctor, project):
    done = tfdoctor("check")
    assert done.returncode == 1
    assert done.stdout.startswith("error[missing-local-init]: ")
    assert done.stdout.splitlines()[1:3] == [
        "  --> faulty.py:4:5",
        " 4 |     tf.train.start_queue_runners(sess)  # données [bold]",
    ]
    assert done.stderr == (
        "\nChecked 2 files: 1 error.\nFor background, run `tfdoctor rule missing-local-init`.\n"
    )


def test_concise(tfdoctor, project):
    done = tfdoctor("check", "--output-format", "concise", "faulty.py")
    (line,) = done.stdout.splitlines()
    assert line.startswith("faulty.py:4:5: missing-local-init ")
    assert (done.returncode, done.stderr) == (1, "Checked 1 file: 1 error.\n")


def test_json(tfdoctor, project):
    done = tfdoctor("check", "--output-format", "json", "--color", "always")
    (finding,) = json.loads(done.stdout)["findings"]
    assert (finding["rule"], finding["path"], finding["line"]) == (
        "missing-local-init",
        "faulty.py",
        4,
    )
    assert done.returncode == 1


def test_flags_may_stand_between_paths(tfdoctor, project):
    done = tfdoctor("check", "correct.py", "--output-format", "concise", "faulty.py")
    assert done.stderr == "Checked 2 files: 1 error.\n"


def test_nothing_to_check_is_a_notice(tfdoctor):
    done = tfdoctor("check", "--output-format", "json")
    assert (done.returncode, done.stderr) == (0, "No Python files to check.\n")
    assert json.loads(done.stdout) == {"findings": []}


def test_bad_files_get_a_line_each_and_the_rest_are_checked(tfdoctor, project):
    (project / "broken.py").write_text("import tensorflow as tf\nwith tf.Session( as sess\n")
    done = tfdoctor("check", "--output-format", "concise", "absent.py", "broken.py", "faulty.py")
    *problems, summary = done.stderr.splitlines()
    assert sorted(line.split(":")[1] for line in problems) == [" absent.py", " broken.py"]
    assert summary == "Checked 1 file: 1 error. Could not check 2 files."
    assert done.stdout.startswith("faulty.py:4:5: ")


def test_a_missing_file_alone_is_status_1(tfdoctor):
    done = tfdoctor("check", "absent\x1b[2J.py")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("error: absent\\x1b[2J.py: ")


def test_a_spent_budget_is_counted(monkeypatch, capsys):
    result = SimpleNamespace(findings=[], problems=[], files_checked=1200, out_of_budget=2)
    monkeypatch.setattr("tfdoctor.static.check_paths", lambda paths, options: result)
    assert cli.main(["check"]) == 0
    assert capsys.readouterr().err == (
        "Checked 1,200 files: no faults."
        " Followed 2 entry points only in part: the step budget ran out.\n"
    )


@pytest.mark.parametrize("color", ["always", "never"])
def test_an_ascii_stream_gets_escapes(tfdoctor, project, color):
    done = tfdoctor("check", "--color", color, env={"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 1
    assert "donn\\xe9es [bold]" in done.stdout
    assert ("\x1b[" in done.stdout) == (color == "always")


@pytest.mark.parametrize("flags", [(), ("--color=always",), ("--output-format=json",)])
def test_a_closed_pipe_ends_quietly(tfdoctor, project, closed_pipe, flags):
    done = tfdoctor("check", *flags, stdout=closed_pipe)
    assert (done.returncode, done.stderr) == (1, "")


@pytest.mark.parametrize(
    "arguments",
    [
        ("correct.py", "--color=always"),
        ("faulty.py", "--color=always", "--output-format=json"),
        ("faulty.py", "--color=always", "--output-format=concise"),
        ("faulty.py",),
    ],
)
def test_start_up_stays_lean(imported_by, project, arguments):
    modules = imported_by("check", *arguments)
    assert "tfdoctor.static" in modules
    assert not modules & HEAVY_MODULES


def write_notebook(path, *sources):
    path.write_text(json.dumps({"cells": [{"cell_type": "code", "source": s} for s in sources]}))


def test_a_place_in_a_notebook(tfdoctor, tmp_path):
    write_notebook(tmp_path / "a.ipynb", "%matplotlib inline", FAULTY)
    assert "  --> a.ipynb:cell 2:4:5\n" in tfdoctor("check").stdout
    (finding,) = json.loads(tfdoctor("check", "a.ipynb", "--output-format=json").stdout)["findings"]
    assert (finding["cell"], finding["line"]) == (2, 4)


def test_a_broken_cell_is_a_warning_and_status_0(tfdoctor, tmp_path):
    write_notebook(tmp_path / "a.ipynb", CORRECT, "x = (")
    done = tfdoctor("check")
    warning, summary = done.stderr.splitlines()
    assert warning.startswith("warning: a.ipynb:cell 2:1:")
    assert (done.returncode, summary) == (0, "Checked 1 file: no faults. Skipped 1 cell.")


@pytest.mark.parametrize("flag", ["-v", "--verbose"])
def test_verbose_says_how_far_each_session_was_followed(tfdoctor, tmp_path, flag):
    (tmp_path / "train.py").write_text(
        "import tensorflow as tf, elsewhere\n"
        "with tf.Session() as sess:\n"
        "    sess.run(tf.constant(1))\n"
        "with tf.Session() as sess:\n"
        "    elsewhere.prepare(sess)\n"
    )
    done = tfdoctor("check", flag, "--output-format=json")
    followed, lost, count, _ = done.stderr.splitlines()
    assert followed == "train.py:2:6: session followed to the end"
    where, reason = lost.rsplit(": ", 1)
    assert where == "train.py:4:6: session lost at line 5"
    assert reason
    assert count == "Followed 1 of 2 sessions to the end."
    assert (done.returncode, json.loads(done.stdout)) == (0, {"findings": []})
