"""`check --fix` and `--diff`, from the command line to the bytes on disk."""

import os
import subprocess
import sys

import pytest
from editing import notebook

from tfdoctor.cli import main

GOOD = """\
import tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
weight = tf.Variable(1.0)  # é
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    print(sess.run(weight))
"""
BAD = GOOD.replace("    sess.run(tf.global_variables_initializer())\n", "")
NOT_AS_ROOT = pytest.mark.skipif(os.geteuid() == 0, reason="root may write any file")
WAYS_TO_SAVE = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed": lambda text: text.replace("\n", "\r\n", 2).encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "latin-1": lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "form feed": lambda text: text.replace("\nwith", "\n\f\nwith").encode(),
    "python 2": lambda text: text.replace("print(", "print 'w', (").encode(),
    "notebook": lambda text: notebook("%matplotlib inline", text, indent=1),
}


def command(*arguments, stdin=None):
    return subprocess.run(
        [sys.executable, "-m", "tfdoctor", "check", *arguments], input=stdin, capture_output=True
    )


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_fix_and_diff_give_the_same_bytes(project, capsysbinary, way):
    saved = WAYS_TO_SAVE[way]
    path = project / ("my né.ipynb" if way == "notebook" else 'my "né".py')
    path.write_bytes(saved(BAD))
    assert main(["check", "--diff"]) == 1
    patch, remarks = capsysbinary.readouterr()
    assert b"Would fix 1 finding in 1 file." in remarks
    assert path.read_bytes() == saved(BAD)
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, check=True)
    assert path.read_bytes() == saved(GOOD)
    assert main(["check", "--diff"]) == 0

    path.write_bytes(saved(BAD))
    assert main(["check", "--fix"]) == 0
    assert path.read_bytes() == saved(GOOD)


def test_a_plain_check_names_the_flag_and_loads_no_libcst(project):
    (project / "main.py").write_text(BAD, "utf-8")
    code = "import sys, tfdoctor.cli as c; c.main(['check']); sys.exit('libcst' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0
    assert "1 fixable with `--fix`." in done.stderr
    assert (project / "main.py").read_text("utf-8") == BAD


@pytest.mark.parametrize("text", [BAD, GOOD, "def ("])
def test_source_from_stdin_goes_to_stdout(project, text):
    (project / "main.py").write_text("# on disk")
    saved = WAYS_TO_SAVE["crlf"]
    done = command("--fix", "--stdin-filename", "main.py", "-", stdin=saved(text))
    assert done.stdout == saved(GOOD if text == BAD else text)
    assert (project / "main.py").read_text() == "# on disk"


def test_hidden_findings_are_not_fixed(fix):
    suppressed = BAD.replace("(weight))", "(weight))  # tfdoctor: ignore")
    assert fix(suppressed).text == suppressed
    assert fix(BAD, "--ignore", "missing-global-init").text == BAD
    assert fix(BAD, "--exclude", "main.py").text == BAD


def test_the_mode_stays(project):
    path = project / "main.py"
    path.write_text(BAD, "utf-8")
    path.chmod(0o751)
    os.utime(path, (0, 0))
    assert main(["check", "--fix"]) == 0
    assert path.stat().st_mode & 0o7777 == 0o751
    assert path.stat().st_mtime > 0


def test_a_link_and_its_target_are_repaired_once(project):
    (project / "link.py").symlink_to("main.py")
    (project / "main.py").write_text(BAD, "utf-8")
    assert main(["check", "--fix"]) == 0
    assert (project / "link.py").is_symlink()
    assert (project / "main.py").read_text("utf-8") == GOOD


def test_a_link_out_of_the_folder_is_followed_only_if_it_is_named(project, tmp_path, capsys):
    outside = tmp_path / "outside.py"
    outside.write_text(BAD, "utf-8")
    (project / "link.py").symlink_to(outside)
    assert main(["check", "--fix"]) == 1
    assert "is not among the files to check" in capsys.readouterr().err
    assert outside.read_text("utf-8") == BAD
    assert main(["check", "--fix", "link.py"]) == 0
    assert (project / "link.py").is_symlink()
    assert outside.read_text("utf-8") == GOOD


def test_a_module_that_was_not_given_is_not_written(fix):
    library = BAD.replace("with", "def train():\n  with").replace("    print", "      print")
    files = {"main.py": "import library\nlibrary.train()\n", "library.py": library}
    fixed = fix(files, "main.py")
    assert fixed.files == files
    assert "library.py is not among the files to check" in fixed.stderr
    assert "initializer" in fix(files).files["library.py"]


@pytest.mark.parametrize(
    ("protect", "reason"),
    [
        pytest.param(lambda path: path.chmod(0o444), "read-only", marks=NOT_AS_ROOT),
        pytest.param(lambda path: path.parent.chmod(0o555), "permission", marks=NOT_AS_ROOT),
        (lambda path: os.link(path, path.with_suffix(".bak")), "hard links"),
    ],
)
def test_a_file_that_cannot_be_replaced_is_left(project, capsys, protect, reason):
    path = project / "main.py"
    path.write_text(BAD, "utf-8")
    protect(path)
    assert main(["check", "--fix"]) == 1
    stdout, stderr = capsys.readouterr()
    assert reason in stderr
    assert "--fix" not in stdout + stderr
    assert path.read_text("utf-8") == BAD


def test_a_colored_diff_spells_out_the_files_own_escapes(project, capsys):
    (project / "main.py").write_text(BAD.replace("é", "\x1b[2J"), "utf-8")
    main(["check", "--diff", "--color", "always"])
    stdout = capsys.readouterr().out
    assert "\\x1b[2J" in stdout
    assert "\x1b[2J" not in stdout
