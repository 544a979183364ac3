import json
import os
import random
import shutil
import subprocess

import pytest

from tfdoctor import cli
from tfdoctor.settings.lookup import Lookup
from tfdoctor.source.discovery import find_files

RULE = "missing-global-init"
IGNORE = f"  # tfdoctor: ignore[{RULE}]"
BUILD = "import tensorflow as tf\nweight = tf.Variable(1.0){cause}\n"
USE = "with tf.Session() as sess:\n    sess.run(\n        weight,{use}\n    )\n"
FAULTY = (BUILD + USE).format(cause="", use="")
LIBRARY = "def step(sess, op):\n    sess.run(op)\n"
CALLER = BUILD + "import lib\nlib.step(tf.Session(), weight)\n"


def table(*lines):
    return "\n".join(["[tool.tfdoctor]", *lines])


@pytest.fixture
def write(tmp_path):
    (tmp_path / ".git").mkdir()

    def write_files(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())

    return write_files


@pytest.fixture
def flagged(tmp_path, monkeypatch, capsys):
    """The files in which `check` reports something, from the top of the project."""

    def check(*arguments, cwd="."):
        monkeypatch.chdir(tmp_path / cwd)
        status = cli.main(["check", "--output-format=json", *arguments])
        out, check.stderr = capsys.readouterr()
        findings = json.loads(out)["findings"]
        assert status == bool(findings), check.stderr
        return [os.path.relpath(each["path"], tmp_path) for each in findings]

    return check


def test_each_file_has_its_nearest_table_from_wherever_it_is_checked(write, flagged):
    write(dict.fromkeys(("a.py", "own/b.py", "plain/c.py"), FAULTY))
    write({"pyproject.toml": table(f"ignore = ['{RULE}']"), "own/pyproject.toml": table()})
    write({"plain/pyproject.toml": "[tool.ruff]"})
    assert flagged() == flagged("..", cwd="own") == ["own/b.py"]
    assert flagged("c.py", "../own/b.py", "../a.py", cwd="plain") == ["own/b.py"]
    assert flagged("--isolated") == flagged("--select", RULE) == ["a.py", "own/b.py", "plain/c.py"]


def test_each_project_has_its_own_target(write, flagged):
    write({f"{name}/a.py": "import tensorflow as tf\ntf.Session()\n" for name in ("new", "old")})
    write({"new/pyproject.toml": table("target-tf = '2'")})
    write({"old/pyproject.toml": table("target-tf = '1.15'")})
    assert flagged() == ["new/a.py"]
    assert flagged("--target-tf=1.15") == []


def test_a_named_configuration_replaces_the_nearest(write, flagged):
    write({"a.py": FAULTY, "old/b.py": FAULTY, "pyproject.toml": table("broken")})
    write({"lint.toml": "per-file-ignores.'old/*' = ['ALL']"})
    assert flagged("--config=../lint.toml", "..", cwd="old") == ["a.py"]


def test_keys_for_the_whole_command(write, tmp_path, capsys):
    keys = table("output-format = 'concise'", "exit-zero = true", "quiet = true")
    write({"a.py": FAULTY, "pyproject.toml": keys})
    assert cli.main(["check", str(tmp_path)]) == 0
    out, err = capsys.readouterr()
    assert (f"a.py:4:5: {RULE} " in out, err) == (True, "")


def test_exclusion(write, flagged):
    write(dict.fromkeys(("a.py", "gen/b.py", "src/old/c.py"), FAULTY))
    write({"pyproject.toml": table("exclude = ['src/old']", "extend-exclude = ['gen']")})
    assert flagged() == ["a.py"]
    assert flagged(cwd="src") == []
    assert flagged("--exclude=a.py") == ["src/old/c.py"]
    assert flagged("--extend-exclude={a,z}.py,y.py") == []
    assert flagged("gen", "src/old/c.py") == ["gen/b.py", "src/old/c.py"]
    assert flagged("gen", "src/old/c.py", "a.py", "--force-exclude") == ["a.py"]


def test_environments_and_hidden_folders(write, flagged):
    copies = ["env/lib/a.py", "conda/lib/a.py", ".tox/a.py", "x/.ipynb_checkpoints/a.py"]
    write({"env/pyvenv.cfg": "", "conda/conda-meta/history": "", **dict.fromkeys(copies, FAULTY)})
    assert flagged() == flagged(*copies, "--force-exclude") == []
    assert flagged(*copies) == sorted(copies)


def test_gitignore(write, flagged):
    write(dict.fromkeys(("build/a.py", "src/b_gen.py", "src/keep_gen.py"), FAULTY))
    write({".gitignore": "build/\r\n*_gen.py\r\n\\\n", "src/.gitignore": "!keep*"})
    assert flagged() == flagged(cwd="src") == ["src/keep_gen.py"]
    assert flagged("build", "src/b_gen.py") == ["build/a.py", "src/b_gen.py"]
    assert len(flagged("--no-respect-gitignore")) == 3


@pytest.mark.skipif(not shutil.which("git"), reason="compares with git")
def test_gitignore_agrees_with_git(write, tmp_path):
    folders = ["", "a/", "b/", "a/a/", "a/b/", "b/a/", "a/b/a/"]
    write({folder + name: "" for folder in folders for name in ("a.py", "b.py", "ab.py")})
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    chance = random.Random(1)
    parts = ["a", "b", "*", "**", "a*", "*.py", "a.py", "[ab].py", "?"]

    def pattern():
        body = "/".join(chance.choices(parts, k=chance.randint(1, 3)))
        return chance.choice(["", "", "/", "!", "!/"]) + body + chance.choice(["", "", "/", " "])

    for _ in range(150):
        ignores = {
            name: "\n".join(pattern() for _ in range(chance.randint(0, 4)))
            for name in (".gitignore", "a/.gitignore", ".git/info/exclude")
        }
        write(ignores)
        command = ["git", "ls-files", "--others", "--exclude-standard", "*.py"]
        listed = subprocess.check_output(command, cwd=tmp_path, text=True).split()
        files, _ = find_files([str(tmp_path)], Lookup())
        assert sorted(files) == sorted(str(tmp_path / name) for name in listed), ignores


def test_a_finding_in_an_excluded_file_needs_a_line_outside_it(write, flagged):
    write({"lib.py": LIBRARY, "mine.py": CALLER.format(cause="")})
    write({"theirs.py": FAULTY, "user.py": "import tensorflow as tf, theirs\ntf.Session()\n"})
    assert flagged("mine.py", "user.py") == ["lib.py", "theirs.py"]
    assert flagged("--exclude=lib.py,theirs.py") == ["lib.py"]
    assert flagged("--exclude=lib.py,theirs.py", ".", "theirs.py") == ["lib.py", "theirs.py"]


@pytest.mark.parametrize("name", ["lib.py", "mine.py"])
def test_a_rule_must_be_on_where_it_lies_and_where_it_was_reached_from(write, flagged, name):
    write({"lib.py": LIBRARY, "mine.py": CALLER.format(cause="")})
    write({"pyproject.toml": table(f"per-file-ignores.'{name}' = ['{RULE}']")})
    assert flagged() == []


@pytest.mark.parametrize("where", ["cause", "use"])
def test_a_comment_at_the_finding_or_at_its_cause(write, flagged, where):
    build, use = (part.format(**{"cause": "", "use": "", where: IGNORE}) for part in (BUILD, USE))
    cells = [{"cell_type": "code", "source": text} for text in (build, "%ls\n" + use)]
    write({"a.py": build + use, "b.py": "\ufeff" + (build + use).replace("\n", "\r\n")})
    write({"c.ipynb": json.dumps({"cells": cells})})
    assert flagged() == []
    assert flagged.stderr == "Checked 3 files: no faults. Ignored 3 findings.\n"


def test_one_programs_comment_does_not_speak_for_another(write, flagged):
    write({"lib.py": LIBRARY, "a.py": CALLER.format(cause=IGNORE), "b.py": CALLER.format(cause="")})
    assert flagged("a.py") == []
    assert flagged("a.py", "b.py") == ["lib.py"]


def test_a_misspelt_comment_gets_a_suggestion(write, flagged):
    write({"a.py": (BUILD + USE).format(cause=IGNORE.replace("global", "globl"), use="")})
    assert flagged() == ["a.py"]
    assert flagged.stderr.startswith(
        f"warning: a.py:2: no rule is named `missing-globl-init`; did you mean `{RULE}`?\n"
    )
