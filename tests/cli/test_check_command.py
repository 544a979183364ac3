import json
import os

import pytest

from tfdoctor.cli import summary
from tfdoctor.static import CheckResult
from tfdoctor.static.reports import FileReport

FAULTY = """\
import tensorflow as tf
number = tf.train.range_input_producer(4, num_epochs=1).dequeue()
with tf.Session() as sess:
    tf.train.start_queue_runners(sess)  # données [bold]
    sess.run(number)
"""
CORRECT = FAULTY.replace(", num_epochs=1", "")
FIXABLE = "1 fixable with `--fix`.\n"
HEAVY_MODULES = {"rich", "tensorflow", "tfdoctor.runtime", "tfdoctor.findings.catalogue"}
HEAVY_MODULES |= {"tomllib", "tomli", "pathspec", "difflib"}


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
        f"\nChecked 2 files: 1 error.\n{FIXABLE}"
        "For background, run `tfdoctor rule missing-local-init`.\n"
    )


def test_concise(tfdoctor, project):
    done = tfdoctor("check", "--output-format", "concise", "faulty.py")
    (line,) = done.stdout.splitlines()
    assert line.startswith("faulty.py:4:5: missing-local-init ")
    assert (done.returncode, done.stderr) == (1, "Checked 1 file: 1 error.\n" + FIXABLE)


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
    assert done.stderr == "Checked 2 files: 1 error.\n" + FIXABLE


def test_nothing_to_check_is_a_notice(tfdoctor):
    done = tfdoctor("check", "--output-format", "json")
    assert (done.returncode, done.stderr) == (0, "No Python files to check.\n")
    assert json.loads(done.stdout) == {"findings": []}


def test_bad_files_get_a_line_each_and_the_rest_are_checked(tfdoctor, project):
    (project / "broken.py").write_text("import tensorflow as tf\nwith tf.Session( as sess\n")
    done = tfdoctor("check", "--output-format", "concise", "absent.py", "broken.py", "faulty.py")
    *problems, totals, _ = done.stderr.splitlines()
    assert sorted(line.split(":")[1] for line in problems) == [" absent.py", " broken.py"]
    assert totals == "Checked 1 file: 1 error. Could not check 2 files."
    assert done.stdout.startswith("faulty.py:4:5: ")


def test_a_missing_file_alone_is_status_1(tfdoctor):
    done = tfdoctor("check", "absent\x1b[2J.py")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("error: absent\\x1b[2J.py: ")


def test_a_spent_budget_is_counted():
    reports = {f"{number}.py": FileReport() for number in range(1200)}
    for report in reports.values():
        report.was_checked = True
    reports["7.py"].out_of_budget = 2
    assert summary.totals(CheckResult([], 0, reports, [])) == (
        "Checked 1,200 files: no faults."
        " Followed 2 entry points only in part: past the limit on steps or size."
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
    (project / "pyproject.toml").write_text("[dependency-groups]\nlint = ['tfdoctor']\n[tool.ruff]")
    (project / ".gitignore").write_text("*.py\n")
    (project / "correct.py").write_text(CORRECT + "# tfdoctor: ignore[removed-api]\n")
    modules = imported_by("check", *arguments)
    assert "tfdoctor.static" in modules
    assert not modules & HEAVY_MODULES


def test_model_code_needs_no_interpreter(imported_by, project):
    (project / "model.py").write_text("import tensorflow as tf\ndef f(x):\n    return tf.abs(x)\n")
    assert "tfdoctor.static.engine" not in imported_by("check", "model.py")
    assert "tfdoctor.static.engine" in imported_by("check", "faulty.py")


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
    warning, totals = done.stderr.splitlines()
    assert warning.startswith("warning: a.ipynb:cell 2:1:")
    assert (done.returncode, totals) == (0, "Checked 1 file: no faults. Skipped 1 cell.")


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


def test_exit_zero_hides_status_1_only(tfdoctor, project, closed_pipe):
    done = tfdoctor("check", "--exit-zero", "faulty.py", "absent.py")
    assert (done.returncode, "missing-local-init" in done.stdout) == (0, True)
    assert tfdoctor("check", "--exit-zero", stdout=closed_pipe).returncode == 0
    assert tfdoctor("check", "--exit-zero", "--select=nothing").returncode == 2


def test_quiet_leaves_findings_and_errors(tfdoctor, project):
    done = tfdoctor("check", "-q", "faulty.py", "absent.py")
    assert done.stdout == tfdoctor("check", "faulty.py").stdout
    assert done.stderr == "error: absent.py: no such file or directory\n"


def test_statistics_replace_the_findings(tfdoctor, project):
    (project / "again.py").write_text(FAULTY, encoding="utf-8")
    done = tfdoctor("check", "--statistics")
    (row,) = done.stdout.splitlines()
    assert (done.returncode, row.split()[:2]) == (1, ["2", "missing-local-init"])


def test_the_output_file_gets_what_stdout_would(tfdoctor, project):
    done = tfdoctor("check", "-o", "reports/lint.txt", env={"FORCE_COLOR": "1"})
    assert (done.returncode, done.stdout) == (1, "")
    assert (project / "reports/lint.txt").read_text("utf-8") == tfdoctor("check").stdout
    tfdoctor("check", "-o", "reports/lint.txt", "correct.py")
    assert not (project / "reports/lint.txt").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("-o", "faulty.py", "correct.py"), "the name of a source file"),
        (("-o", "."), "can't open ."),
        (("--statistics", "--output-format=sarif"), "no sarif form"),
        (("-", "faulty.py"), "not both"),
        (("--stdin-filename=.",), "is a folder"),
        (("--select=",), "at least one rule"),
        (("--ignore=missing-locl-init",), "--ignore: no rule is named `missing-locl-init`; did"),
        (("--config=absent.toml",), "can't open absent.toml"),
    ],
)
def test_bad_usage_gets_one_line(tfdoctor, project, arguments, cause):
    done = tfdoctor("check", *arguments)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout, cause in line) == (2, "", True)
    assert (project / "faulty.py").read_text("utf-8") == FAULTY


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_no_internal_error(tfdoctor, project):
    with open("/dev/full", "w") as full:
        done = tfdoctor("check", stdout=full)
    assert (done.returncode, done.stderr) == (2, "tfdoctor: can't write: No space left on device\n")


def test_stdin_stands_in_for_its_file_and_imports_come_from_disk(tfdoctor, tmp_path):
    first, pipeline, *session = FAULTY.splitlines(keepends=True)
    (tmp_path / "src").mkdir()
    (tmp_path / "src/data.py").write_text(first + pipeline)
    (tmp_path / "src/train.py").write_text("# tfdoctor: ignore\n" * 9)
    source = "".join([first, "from data import number\n", *session])
    flags = ("check", "--output-format=concise", "--stdin-filename=src/train.py", "-")
    assert tfdoctor(*flags, stdin=source).stdout.startswith("src/train.py:4:5: missing-local-init")
    assert tfdoctor(*flags, stdin=source.replace("# d", "# tfdoctor: ignore # d")).returncode == 0
    assert tfdoctor(*flags, "--exclude=src", "--force-exclude", stdin=source).returncode == 0


def test_stdin_needs_no_name(tfdoctor):
    assert tfdoctor("check", "--output-format=concise", "-", stdin=FAULTY).stdout[:7] == "-:4:5: "


def test_what_is_ignored_is_not_repaired(tfdoctor, project):
    assert tfdoctor("check", "--fix", "--ignore=missing-local-init").returncode == 0
    assert (project / "faulty.py").read_text("utf-8") == FAULTY
