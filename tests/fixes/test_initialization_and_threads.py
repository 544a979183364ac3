"""The repairs of the set-up and shutdown of a session, as diffs in programs/*.txt.

`== rule: title` starts a program, and `>> path` a file other than main.py. A line that starts with
`+` or `-` is added or removed by the repair; a program with neither must be left alone. A title may
end in `(unsafe)`, or in `(not run)`. main.py gets the usual import, unless it mentions TensorFlow.
"""

import json
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
import tomllib

from tfdoctor.static import check_paths

PRELUDE = "import tensorflow.compat.v1 as tf\ntf.disable_v2_behavior()\n"
HERE = Path(__file__).parent


class Program(NamedTuple):
    rule: str
    title: str
    before: dict
    after: dict


def side(files, dropped):
    return {
        name: re.sub(r"(?m)^[-+]", "", re.sub(rf"(?m)^[{dropped}].*\n", "", diff))
        for name, diff in files.items()
    }


def load(name):
    _, *sections = re.split(r"(?m)^== ([a-z-]+): (.*)\n", (HERE / "programs" / name).read_text())
    for rule, title, body in zip(sections[::3], sections[1::3], sections[2::3], strict=True):
        parts = ["main.py", *re.split(r"(?m)^>> (.*)\n", body.rstrip("\n") + "\n")]
        files = dict(zip(parts[::2], parts[1::2], strict=True))
        if "tensorflow" not in files["main.py"]:
            files["main.py"] = PRELUDE + files["main.py"]
        yield Program(rule, title, side(files, "+"), side(files, "-"))


def each(programs):
    return pytest.mark.parametrize("program", programs, ids=lambda p: f"{p.rule}: {p.title}")


PROGRAMS = [*load("initialization.txt"), *load("input_threads.txt")]
REPAIRED = [program for program in PROGRAMS if program.before != program.after]
FIXTURES = [
    case.parent
    for rule in sorted({program.rule for program in PROGRAMS})
    for case in sorted((HERE.parent.parent / "fixtures" / rule).glob("*/case.toml"))
    if (spec := tomllib.loads(case.read_text())).get("fix") and "2" in spec["tf"]
]


@each(PROGRAMS)
def test_the_text_after_a_repair(program, project, fix):
    for name, code in program.before.items():
        (project / name).write_text(code)
    assert program.rule in {finding.rule for finding in check_paths(["."]).findings}
    is_unsafe = "(unsafe)" in program.title
    assert fix(program.before).files == (program.before if is_unsafe else program.after)
    fixed = fix(program.before, "--unsafe-fixes")
    assert fixed.files == program.after
    assert fixed.status == (program.before == program.after), fixed.stdout


@each([program for program in REPAIRED if "(not run)" not in program.title])
def test_a_repaired_program_runs_to_its_end(program, fix_and_run):
    outcome = fix_and_run(program.before, "--unsafe-fixes")
    assert "Traceback" not in outcome.stderr


@pytest.mark.parametrize("case", FIXTURES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_a_repaired_example_runs_to_its_end(case, project, fix_and_run):
    shutil.copytree(case / "bad", project, dirs_exist_ok=True)
    files = {path.name: path.read_bytes() for path in project.glob("*.py")}
    assert "Traceback" not in fix_and_run(files, "--unsafe-fixes").stderr


def test_a_notebook_keeps_its_threads_for_later_cells(fix):
    cells = [
        PRELUDE + "n = tf.train.range_input_producer(4, num_epochs=1).dequeue()",
        "sess = tf.InteractiveSession()",
        "n.eval()",
    ]
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook = {"nbformat": 4, "metadata": {}, "cells": [{**cell, "source": c} for c in cells]}
    fixed = json.loads(fix({"a.ipynb": json.dumps(notebook)}).files["a.ipynb"])
    assert fixed["cells"][2]["source"].splitlines() == [
        "sess.run(tf.local_variables_initializer())",
        "tf.train.start_queue_runners(sess=sess)",
        "n.eval()",
    ]


def finding_of(title, project):
    (program,) = (program for program in PROGRAMS if program.title.startswith(title))
    (project / "main.py").write_text(program.before["main.py"])
    return check_paths(["."]).findings[0]


@pytest.mark.parametrize(
    ("title", "advice"),
    [
        ("not in a method that is called again", "run `self.sess.run(self.init)`"),
        ("before a restore that is switched off", "initializer())` before line 8"),
        ("weights that an earlier session saved", "keep it in `var_list`"),
    ],
)
def test_the_help_agrees_with_the_decision(title, advice, project):
    assert advice in finding_of(title, project).help
