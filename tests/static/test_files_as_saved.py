"""However a file was saved, it gives the same finding at the same place."""

import pytest

PROGRAM = """\
#!/usr/bin/env python
# a comment
import tensorflow as tf
def main(encoding=None):
    number = tf.train.range_input_producer(4, num_epochs=1).dequeue()
    with tf.Session() as sess:
        name = "é"; tf.train.start_queue_runners(sess)
        print(sess.run(number))
main()
"""
LATIN_1 = PROGRAM.replace("a comment", "-*- coding: latin-1 -*-")
PYTHON_2 = PROGRAM.replace("print(sess.run(number))", "print 'got', sess.run(number)")
SAVED = {
    "plain": PROGRAM,
    "crlf": PROGRAM.replace("\n", "\r\n"),
    "bare cr": PROGRAM.replace("\n", "\r"),
    "mixed line ends": PROGRAM.replace("\n", "\r\n", 4),
    "no last line end": PROGRAM.rstrip(),
    "bom": PROGRAM.encode("utf-8-sig"),
    "bom and crlf": PROGRAM.replace("\n", "\r\n").encode("utf-8-sig"),
    "coding line": LATIN_1.encode("latin-1"),
    "coding line and bare cr": LATIN_1.replace("\n", "\r").encode("latin-1"),
    "gbk": PROGRAM.replace("a comment", "coding=gbk")
    .replace("main()", "main()  # 数据")
    .encode("gbk"),
    "separators in a comment": PROGRAM.replace("a comment", "a\f\u2028\x85comment"),
    "tabs": PROGRAM.replace("    ", "\t"),
    "python 2": PYTHON_2,
    "python 2, a tab for eight spaces": PYTHON_2.replace("        name", "\tname"),
    "python 2, spaces before a tab": PYTHON_2.replace("        name", "    \tname"),
}


@pytest.mark.parametrize("form", SAVED)
def test_same_finding_at_the_same_place(check, form):
    result = check({"main.py": SAVED[form]})
    (finding,) = result.findings
    place = finding.location
    assert (finding.rule, place.line, result.problems) == ("missing-local-init", 7, [])
    assert place.source_line[: place.column - 1].lstrip() == 'name = "é"; '
    assert place.source_line[place.column - 1 : place.end_column - 1].endswith("runners(sess)")


@pytest.mark.parametrize("name", ["my model.py", "run [1].py", "[ab]/*.py", "-é (copy)/a b.py"])
@pytest.mark.parametrize("is_named", [False, True])
def test_a_name_is_only_a_name(check, name, is_named):
    (finding,) = check({name: PROGRAM}, *[name] * is_named).findings
    assert finding.location[:3] == (name, 7, 21)


def test_spaces_before_a_tab_do_not_deepen_a_block(check):
    program = PYTHON_2.replace(
        "        name",
        "        if not sess:\n            pass\n    \tsess.run(tf.local_variables_initializer())\n"
        "        name",
    )
    result = check(program)
    assert (result.findings, result.problems) == ([], [])


@pytest.mark.parametrize(("comment", "line"), [("a comment", 7), ("données", 2)])
def test_latin_1_without_a_coding_line(check, comment, line):
    (problem,) = check({"a.py": PYTHON_2.replace("a comment", comment).encode("latin-1")}).problems
    assert problem.location.line == line
    assert problem.message.startswith("byte 0xe9 is not valid utf-8")
    assert "# coding: latin-1" in problem.message


@pytest.mark.parametrize(
    ("content", "cause"),
    [(PROGRAM.encode("utf-16"), "UTF-16"), ("# coding: utf-9\n", "unknown encoding: utf-9")],
)
def test_a_file_that_python_would_refuse(check, content, cause):
    (problem,) = check({"a.py": content}).problems
    assert cause in problem.message
