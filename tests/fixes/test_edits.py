"""Each kind of edit, in each position that a statement can have."""

import json

import pytest
from editing import edited, notebook

from tfdoctor.findings.repairs import Import, Insert, Move, Replace
from tfdoctor.fixes.pages import DeclinedError


def change(text, make_edits):
    return edited(text.encode(), make_edits).decode()


# A line with + is to be added, and one with - taken away.
def before_and_after(patch):
    lines = patch.splitlines(keepends=True)
    return (
        "".join(line.removeprefix(kept) for line in lines if not line.startswith(dropped))
        for kept, dropped in ("-+", "+-")
    )


def assert_patch(patch, make_edits):
    before, after = before_and_after(patch)
    assert change(before, make_edits) == after


@pytest.mark.parametrize(
    "patch",
    [
        "a()\n+new()\n# why\n# it runs\nrun()\n",
        "a()\n# about a\n\n+new()\nrun()\n",
        "#!/usr/bin/env python\n# coding: utf-8\n+new()\nrun()\n",
        "a()\n# %%\n+new()\nrun()\n",
        'a = """\n# text"""\n+new()\nrun()\n',
        "if a:\n    b()\n    # about b\n+new()\nrun()\n",
        "if a:\n+\tnew()\n\tx = [\n\t\trun(),\n\t]\n",
        "def f():\n+  new()\n  # why\n  return run()\n",
        "a()\n\f\n+new()\n\frun()\n",
        "+new()\nwhile run():\n    pass\n",
        "a()\n+new()\n+\n+\n# why\n@wrap\n@other(run())\ndef f(): pass\n",
        "a()  # C:\\\n+new()\nrun()\n",
        "+new()\nrun(); b()\n",
        "-a(); run()\n+a(); new(); run()\n",
        "a(); \\\n-  run()\n+  new(); run()\n",
        "-if a: run()  # why\n+if a: new(); run()  # why\nelse: pass\n",
        "if a: \\\n-  run()\n+  new(); run()\n",
        "if a:\n    pass\nelif b:\n+    new()\n    run()\n",
        "print 'old'\n+new()\nprint >>log, run()\n",
        "-x = 'é☃'; run()\n+x = 'é☃'; new(); run()\n",
    ],
)
def test_insert_before(patch):
    assert_patch(patch, lambda at: [Insert(at("run()"), "new()")])


@pytest.mark.parametrize(
    "patch",
    [
        "run()  # why\n+new()\n# about b\nb()\n",
        "run()  # why,\n       # at length\n+new()\n",
        "if a:\n    f(run(),\n      1)\n+    new()\nelse:\n    pass\n",
        "for x in run():\n    a()\n    # inner\n+new()\n# outer\nb()\n",
        "run();\n+new()\n",
        "if a:\n  f(1,\n      2); run()\n+  new()\n",
        "-run(); b()\n+run(); new(); b()\n",
        "-if a: run()\n+if a: run(); new()\n",
    ],
)
def test_insert_after(patch):
    assert_patch(patch, lambda at: [Insert(at("run()"), "new()", after=True)])


def test_a_missing_final_newline_stays_missing():
    assert change("run()", lambda at: [Insert(at("run()"), "new()", True)]) == "run()\nnew()"
    assert change("a()\nb()", lambda at: [Move(at("b()"), at("a()"))]) == "b()\na()"
    assert change("a()\nb()", lambda at: [Move(at("a()"), at("b()"), True)]) == "b()\na()"


def test_nothing_goes_before_a_docstring_or_a_future_import():
    patch = '"""Doc."""\nfrom __future__ import division\n+new()\nrun()\n'
    assert_patch(patch, lambda at: [Insert(at('"""Doc."""'), "new()")])
    patch = 'def f():\n  """Doc."""\n+  new()\n  run()\n'
    assert_patch(patch, lambda at: [Insert(at('"""Doc."""'), "new()")])


@pytest.mark.parametrize("unit", ["  ", "\t", "   "])
def test_new_blocks_take_the_files_unit(unit):
    code = '# why\ntry:\n    new("""\n    text""")\n\nfinally:\n    pass\n'
    patch = 'if a:\n+_# why\n+_try:\n+__new("""\n+    text""")\n+\n+_finally:\n+__pass\n_run()\n'
    assert_patch(patch.replace("_", unit), lambda at: [Insert(at("run()"), code)])


def test_blank_lines_around_new_code_are_kept():
    patch = "import a\n\n\n+def g():\n+  pass\n+\n+\ndef f():\n  run()\n"
    assert_patch(patch, lambda at: [Insert(at("def f"), "def g():\n    pass\n\n\n")])
    assert_patch("import a\n+\n+new()\n", lambda at: [Insert(at("import a"), "\nnew()", True)])


@pytest.mark.parametrize(
    "patch",
    [
        "a()\n+# why\n+late()  # how\n# other\nrun()\n-# why\n-late()  # how\nb()\n",
        "+late()\nrun()\n\n-late()\n-\nb()\n",
        "if a:\n+  late()\n  run()\n-\n-  late()\n\nb()\n",
        '+late(1,\n+  """\n+  text""")\nrun()\nif a:\n  b()\n-  late(1,\n-    """\n-  text""")\n',
        'if a:\n+\tlate("""\n+text""",\n+\t  1)\n\trun()\n-late("""\n-text""",\n-  1)\n',
        "+print late(), `x`\nrun()\n-print late(), `x`\n",
        "-run(); late()\n+late()\n+run()\n",
        "+late()\nrun()\n-late(); b()\n+b()\n",
        "-if a: run(); late()\n+if a: late(); run()\n",
    ],
)
def test_move(patch):
    assert_patch(patch, lambda at: [Move(at("late("), at("run()"))])


@pytest.mark.parametrize(
    "patch",
    [
        "import argparse\n+import io\nimport os\n\nimport numpy\nrun()\n",
        "+import io\nimport os\nrun()\n",
        "+import io\nfrom glob import glob\nrun()\n",
        "from __future__ import division\n\n+import io\nimport numpy\nrun()\n",
        '# coding: utf-8\n"""Doc."""\n+import io\nrun()\n',
        "import os, io\nrun()\n",
        "+import io\nimport os\ndef f():\n  import io\nrun()\n",
        "+import io\nimport os\nrun()\nimport argparse\n",
    ],
)
def test_import(patch):
    assert_patch(patch, lambda at: [Import("main.py", "import io"), Replace(at("run"), "run")])


def test_another_import_follows_its_package():
    patch = "import tensorflow as tf\n+import tensorflow.compat.v1 as v1\nimport yaml\n"
    assert_patch(patch, lambda at: [Import("main.py", "import tensorflow.compat.v1 as v1")])


@pytest.mark.parametrize(
    ("text", "make_edits", "reason"),
    [
        ("if a: pass\nelif run(): pass\n", lambda at: [Insert(at("run()"), "b()")], "elif"),
        ("if a: run()\n", lambda at: [Insert(at("run()"), "if b: c()")], "share a line"),
        ("if a: run()\nb()  # why\n", lambda at: [Move(at("b()"), at("run()"))], "share a line"),
        ("run()\nif a:\n  b()\n", lambda at: [Move(at("b()"), at("run()"))], "its block"),
        ("a()\nif b:\n  run()\n", lambda at: [Move(at("if b"), at("run()"))], "its block"),
        ("a()\nif b:\n  c()\n  print `d`\n", lambda at: [Move(at("`d`"), at("a()"))], "Python 3"),
        ("run()\n", lambda at: [Replace(at("()"), "(")], "valid Python"),
        ("run()\n", lambda at: [Insert(at("run()"), "return")], "valid Python"),
        ("run()\n", lambda at: [Replace(at("run()"), "a"), Replace(at("run"), "b")], "overlap"),
        ("from skimage import io\n", lambda at: [Import("main.py", "import io")], "taken"),
        ("# coding: ascii\nrun()\n", lambda at: [Replace(at("run"), "é")], "encoding"),
        ("run()\n", lambda at: [Replace(at("run")._replace(source_line="a"), "b")], "changed"),
    ],
)
def test_what_is_declined(text, make_edits, reason):
    with pytest.raises(DeclinedError, match=reason):
        change(text, make_edits)


@pytest.mark.parametrize(
    "patch",
    [
        "!pip install x\n%matplotlib inline\n+new()\nrun()",
        "%%time\n+new()\n# why\nrun()",
        "#@title Train\n+new()\nrun()",
        "for _ in a:\n+  new()\n  %time run()",
        "  a()\n+  new()\n  run()",
    ],
)
def test_magics_stay(patch):
    before, after = before_and_after(patch)
    result = edited(notebook(before), lambda at: [Insert(at("run()"), "new()")], "a.ipynb")
    assert result == notebook(after)


@pytest.mark.parametrize(
    ("patch", "after"),
    [
        ("%pylab inline\n+new()\nb()", True),
        ("!ls \\\n  -l\n+new()\nb()", True),
        ("if a:\n  %ls -l\n+new()\n", True),
        ("+new()\n%pylab inline", False),
        ("%%time\n+new()\nb()", False),
    ],
)
def test_insert_beside_a_magic(patch, after):
    old, new = before_and_after(patch)
    result = edited(notebook(old), lambda at: [Insert(at(old[0]), "new()", after)], "a.ipynb")
    assert result == notebook(new)


def test_an_import_goes_in_a_cell_before_its_use():
    def make_edits(at):
        return [Import("a.ipynb", "import io"), Replace(at("run"), "io.run")]

    result = edited(notebook("%%time\n!ls\nrun()", "import io"), make_edits, "a.ipynb")
    assert result == notebook("%%time\n!ls\nimport io\nio.run()", "import io")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["a()", "run()"], ["a()", "run()", "b()"]),
        (["a()\n", "run()"], ["a()\n", "run()\n", "b()"]),
    ],
)
def test_a_notebook_of_format_3(before, after):
    def saved(lines):
        cell = {"cell_type": "code", "input": lines}
        return json.dumps({"worksheets": [{"cells": [cell]}]}, indent=1).encode()

    result = edited(saved(before), lambda at: [Insert(at("run()"), "b()", True)], "a.ipynb")
    assert result == saved(after)


def test_a_notebooks_own_escapes_stay():
    def make_edits(at):
        return [Replace(at("run"), "go")]

    raw = rb'{"cells":[{"source":"a = 1 \u003C 2; \"\/\ud83d\ude00\"; run()","cell_type":"code"}]}'
    assert edited(raw, make_edits, "a.ipynb") == raw.replace(b"run", b"go")
