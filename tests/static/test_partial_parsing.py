"""A file is parsed only as far as its check needs."""

from contextlib import suppress
from pathlib import Path

import pytest
from programs import PRELUDE

from tfdoctor.source import syntax
from tfdoctor.source.file import SourceFile
from tfdoctor.source.sketch import NeedsWholeSyntaxError

FILLER = "".join(f"def helper_{number}(x):\n    return x + {number}\n" for number in range(2_000))
FAULTY = PRELUDE + "def train():\n    tf.Session().run(tf.Variable(0))\n"


def shape(statements):
    """The kind and start of each statement, and those of each definition's own."""
    read = [each.read() if type(each) is syntax.Unread else each for each in statements]
    return [
        (type(each), each.at.start_byte, shape(each.code.body.statements))
        if isinstance(each, syntax.Definition)
        else (type(each), each.at.start_byte)
        for each in read
    ]


def test_the_sketches_of_our_own_files_agree_with_their_whole_syntax():
    paths = sorted(Path(syntax.__file__).parents[1].glob("s*/**/*.py"))
    agreed = 0
    for path in paths:
        source = SourceFile.read(str(path), path.read_bytes())
        with suppress(NeedsWholeSyntaxError):  # a few hold stray quotes
            assert shape(source.sketch) == shape(source.statements), path
            agreed += 1
    assert agreed > 0.95 * len(paths) > 100


@pytest.mark.parametrize(
    "code",
    [
        'HELP = """\ndef not_code():\nclass Neither:\n"""\ndef f():\n    pass\n',
        "@first\n@second(\n    1,\n)\n# why\ndef f():\n    pass\n",
        "class A:\n  x = 1\n  @property\n  def y(self): pass\n  @y.setter\n  def y(_, v): pass\n",
        'class A:\n\t"""Use:\n\n\tdef example(): pass\n\t"""\n\tdef f(self): pass\n\tz = f\n',
        "class A:\n    class B:\n        def f(self): pass\n    def g(self): pass\n",
        "def f(): pass\nif f():\n    def g(): pass\nelse:\n    g = None\ndef f(): pass",
        "def f():\n    return [\n1,\n2]\n",
        "TEXT = '''\ndef not_code(:\n'''\n",
        "",
    ],
)
def test_a_fault_is_found_whatever_the_layout_of_the_rest(check, code):
    result = check(f"{FAULTY}{FILLER}{code}")
    assert [(each.rule, each.location.line) for each in result.findings] == [
        ("missing-global-init", 3)
    ]


def test_a_part_that_does_not_parse_alone_asks_for_the_whole():
    source = SourceFile("main.py", b"def f():\n    return [\n1,\n2]\n")
    with pytest.raises(NeedsWholeSyntaxError):
        shape(source.sketch)


@pytest.mark.parametrize(
    "code",
    [
        pytest.param("x = = 1\n", id="a short file"),
        pytest.param(FILLER + "def cut(x,\n", id="an open bracket"),
        pytest.param(FILLER + 'def cut():\n    """It ends', id="an open string"),
        pytest.param(FILLER + "<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> b\n", id="a merge"),
        pytest.param(FILLER + "def f():\n    x = = tf.Session()\n", id="a part that is followed"),
        pytest.param(FILLER + FAULTY + "def f():\n    x = = 1\n", id="beside a finding"),
    ],
)
def test_invalid_syntax_is_reported(check, code):
    result = check(code)
    assert [problem.message for problem in result.problems] == ["invalid syntax"]
    assert (result.findings, result.files_checked) == ([], 0)


def test_a_long_file_that_no_rule_is_about_is_not_parsed(check):
    result = check(FILLER + "smiley = ':-)'  # (\"\nx = = 1\n")
    assert (result.problems, result.files_checked) == ([], 1)


DEAD = "def one():\n    tf.Session().run(tf.Variable(0))\ndef two():\n    pass\n"


@pytest.mark.parametrize("stray", ["", 'QUOTES = \'"""x\'\n'])
@pytest.mark.parametrize("quotes", ['"""', "'''"])
def test_functions_in_a_string_are_not_code(check, quotes, stray):
    result = check(f"{PRELUDE}{FILLER}{quotes}\n{DEAD}{quotes}\n{stray}")
    assert (result.findings, result.problems) == ([], [])


def test_code_between_quotes_that_are_commented_out_is_code(check):
    result = check(f'{FILLER}#"""\n{FAULTY}#"""\n')
    assert [each.rule for each in result.findings] == ["missing-global-init"]
