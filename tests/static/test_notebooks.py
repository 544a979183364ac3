import json
import os

import pytest

from tfdoctor.source.project import Project

BUILD = """\
import tensorflow as tf
number = tf.train.range_input_producer(4, num_epochs=1).dequeue()
sess = tf.Session()"""
INITIALIZE = "sess.run(tf.local_variables_initializer())"
START = "tf.train.start_queue_runners(sess)"
USE = f"{START}\nsess.run(number)"


def notebook(*sources, **metadata):
    """The first cell is Markdown, so the code starts in cell 2."""
    cells = [{"cell_type": "markdown", "source": [INITIALIZE]}]
    cells += [{"cell_type": "code", "source": s.splitlines(keepends=True)} for s in sources]
    return json.dumps({"nbformat": 4, "metadata": metadata, "cells": cells})


@pytest.fixture
def check_cells(check):
    return lambda *sources: check({"a.ipynb": notebook(*sources)})


def places(result):
    return [(f.location.cell, f.location.line, f.location.column) for f in result.findings]


def test_a_finding_names_cell_and_line(check_cells):
    (finding,) = check_cells(BUILD, "", f"# go\n{USE}").findings
    assert (finding.rule, str(finding.location)) == ("missing-local-init", "a.ipynb:cell 4:2")
    assert (finding.location.end_line, finding.location.source_line) == (2, START)
    assert "a.ipynb:cell 2:2" in [str(note.location) for note in finding.notes]


@pytest.mark.parametrize(
    "lines",
    [
        "%matplotlib inline",
        "% matplotlib inline",
        "!echo it's (open",
        "! pip install a \\\n  b",
        "files = !ls",
        "a, b = %env HOME",
        "tf.Session?",
        "??tf.Session",
        "if number is None:\n    !ls\nelse:\n    %cd ..",
        "x = (7\n% 2\n!= 0)",
        "x = 7 \\\n% 2",
        "x = '''\n%%bash\n!'''",
        "x = '('  # [ why?\n%pwd",
        "%%time",
        "\n%%capture output\n%%time",
        "%%timeit -n 1 -r1",
        "%time !ls",
    ],
)
def test_magics_leave_the_rest_in_place(check_cells, lines):
    result = check_cells(BUILD, f"{lines}\n{USE}")
    assert (places(result), result.problems) == ([(3, lines.count("\n") + 2, 1)], [])


@pytest.mark.parametrize(
    "lead",
    ["%time ", "%timeit -n 1 ", "é = %time ", "%time for i in [1]: ", "  ", ">>> ", "%time é = "],
)
def test_code_after_a_prefix_keeps_its_column(check_cells, lead):
    (finding,) = check_cells(BUILD, lead + START, "sess.run(number)").findings
    assert (finding.location.column, finding.location.source_line) == (len(lead) + 1, lead + START)


@pytest.mark.parametrize(
    "cell",
    [
        INITIALIZE,
        f"%time {INITIALIZE}",
        f"if True:\n    x = 1\n    %time {INITIALIZE}\n    x = 2",
        f"%%capture\n{INITIALIZE}",
        "%run set_up.py",
        "run set_up.py",
        "sess.run(<your code here>)",
    ],
)
def test_cells_that_may_initialize(check_cells, cell):
    assert check_cells(BUILD, cell, USE).findings == []


@pytest.mark.parametrize(
    "cell", [f"%%writefile a.py\n{INITIALIZE}", "%%bash\nfor a in b; do", "pip install six"]
)
def test_cells_that_run_no_python(check_cells, cell):
    result = check_cells(BUILD, cell, USE)
    assert (places(result), result.problems) == ([(4, 1, 1)], [])


@pytest.mark.parametrize("cell", ["x = (1,", "x = '''", "loss = # to do\ndef", "x = \ud800 $"])
def test_a_broken_cell_does_not_hide_the_rest(check_cells, cell):
    result = check_cells(BUILD, cell, USE)
    assert (places(result), result.files_checked) == ([(4, 1, 1)], 1)
    assert [problem.location.cell for problem in result.problems] == [3]


def test_a_broken_cell_may_use_a_session_of_any_name(check_cells):
    cells = [cell.replace("sess", "s") for cell in (BUILD, "prepare(s, ?)", USE)]
    assert check_cells(*cells).findings == []


def test_a_broken_cell_may_rebind_names(check_cells):
    build = BUILD.replace("=1", "=limit")
    assert check_cells("limit = 1", build, USE).findings
    assert not check_cells("limit = 1", "limit = None\nx = (", build, USE).findings


def test_modules_beside_the_notebook_are_followed(check):
    files = {"data.py": BUILD, "a.ipynb": notebook("from data import *\nsess = tf.Session()", USE)}
    assert places(check(files, "a.ipynb")) == [(3, 1, 1)]


def format_3(keepends):
    cells = [{"cell_type": "code", "input": s.splitlines(keepends)} for s in ("", BUILD, USE)]
    return json.dumps({"nbformat": 3, "worksheets": [{"cells": cells}]})


SAVED = {
    "bom": "\ufeff" + notebook(BUILD, USE),
    "crlf in cells": notebook(BUILD.replace("\n", "\r\n"), USE.replace("\n", "\r\n")),
    "python 2": notebook(BUILD + "\nprint 'built'", USE, kernelspec={"language": "python2"}),
    "strings": json.dumps(
        {"cells": [{"cell_type": "code", "source": s} for s in ("", BUILD, USE)]}
    ),
    "format 3": format_3(keepends=True),
    "format 3 without line ends": format_3(keepends=False),
    "larger than a source file may be": notebook(BUILD, USE, widgets="A" * (9 << 20)),
}


@pytest.mark.parametrize("form", SAVED)
def test_forms_of_a_notebook(check, form):
    result = check({"a.ipynb": SAVED[form]})
    assert (places(result), result.problems) == ([(3, 1, 1)], [])


@pytest.mark.parametrize(
    "metadata", [{"kernelspec": {"language": "R"}}, {"language_info": {"name": "julia"}}]
)
def test_other_kernels_are_passed_over(check, metadata):
    result = check({"a.ipynb": notebook(BUILD, USE, "x <- $", **metadata)})
    assert (result.findings, result.problems, result.files_checked) == ([], [], 0)


def test_checkpoint_copies_are_passed_over(check):
    result = check({"a.ipynb": notebook(), ".ipynb_checkpoints/a.ipynb": notebook(BUILD, USE)})
    assert (result.findings, result.files_checked) == ([], 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (notebook(BUILD)[:-30], "cut off"),
        ("", "cut off"),
        (b'{"cells": "\xe9"}', "utf-8"),
        ("[]", "not a notebook"),
        ("{}", "not a notebook"),
        ('{"cells": [{"cell_type": "code", "source": [1]}]}', "not a notebook"),
    ],
)
def test_a_damaged_notebook_gets_one_line(check, content, cause):
    result = check({"a.ipynb": content})
    (problem,) = result.problems
    assert (str(problem.location), result.files_checked) == ("a.ipynb", 0)
    assert cause in problem.message


def test_size_limits(check):
    with open("outputs.ipynb", "wb") as stream:
        stream.truncate(201 << 20)
    problems = check({"code.ipynb": notebook("#" * (9 << 20))}).problems
    assert [problem.message for problem in problems] == [
        "its code is larger than the limit of 8 MB",
        "larger than the limit of 200 MB",
    ]


def test_an_offset_leads_back_to_its_cell(check_cells):
    check_cells("!é\n" + BUILD, "x = (", USE)
    source = Project().read(os.path.abspath("a.ipynb"))
    offset = source.code.index(START.encode())
    assert source.cell_at(offset) == (4, USE, offset)


def test_the_suffix_may_be_in_capitals(check):
    assert places(check({"A.IPYNB": notebook(BUILD, USE)})) == [(3, 1, 1)]


@pytest.mark.parametrize("cell", ["files = !ls", "%pylab inline\nimshow([[0]])"])
def test_magics_do_not_lose_the_default_session(check_cells, cell):
    result = check_cells(BUILD.replace("Session", "InteractiveSession"), cell, USE)
    assert places(result) == [(4, 1, 1)]
