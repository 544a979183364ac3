import random

import pytest
from rich.cells import cell_len

from tfdoctor.findings import ERROR, WARNING, Finding, Location, Note
from tfdoctor.report import plain
from tfdoctor.report.layout import lay_out
from tfdoctor.report.prose import unstyled


def at(source, span, line=7, path="a.py", **fields):
    column = source.index(span) + 1
    return Location(path, line, column, line, column + len(span), source_line=source, **fields)


def body(location, label="", width=None):
    """What follows the headline."""
    finding = Finding("rule", ERROR, "message", location, label)
    return unstyled(lay_out([finding], width)).splitlines()[1:]


FINDING = Finding(
    "missing-local-init",
    ERROR,
    "the epoch counter is never initialized",
    at("    threads = start(sess)", "start(sess)", 31, "train.py"),
    "the input threads read it",
    (
        Note("this creates it", at("q = producer(num_epochs=1)", "num_epochs=1", 112, "data.py")),
        Note("TensorFlow reports this as `OutOfRangeError`"),
    ),
    "run `sess.run(init, feed_dict=None)` before line 31",
)


def test_every_part_of_a_finding():
    assert plain.render(FINDING).splitlines() == [
        "error[missing-local-init]: the epoch counter is never initialized",
        "   --> train.py:31:15",
        " 31 |     threads = start(sess)",
        "    |               ^^^^^^^^^^^ the input threads read it",
        "note: data.py:112: this creates it",
        "112 | q = producer(num_epochs=1)",
        "    |              ------------",
        "note: TensorFlow reports this as `OutOfRangeError`",
        "help: run `sess.run(init, feed_dict=None)` before line 31",
    ]


def test_a_narrow_terminal_wraps_words_and_keeps_code_whole():
    assert unstyled(lay_out([FINDING], 40)).splitlines() == [
        "error[missing-local-init]: the epoch",
        "      counter is never initialized",
        "   --> train.py:31:15",
        " 31 |     threads = start(sess)",
        "    |               ^^^^^^^^^^^",
        "    |          the input threads read it",
        "note: data.py:112: this creates it",
        "112 | q = producer(num_epochs=1)",
        "    |              ------------",
        "note: TensorFlow reports this as",
        "      `OutOfRangeError`",
        "help: run",
        "      `sess.run(init, feed_dict=None)`",
        "      before line 31",
    ]


def test_findings_without_a_place_are_headlines_with_a_gap_between():
    findings = [Finding("a", ERROR, "one", None, "label"), Finding("b", WARNING, "two", None)]
    assert unstyled(lay_out(findings)) == "error[a]: one\n\nwarning[b]: two"


@pytest.mark.parametrize(
    ("source", "shown", "underline"),
    [
        ("\t\tx =\tf(a)\r\n", "        x =    f(a)", "               ^^^^"),
        ("名前 = f(a)", "名前 = f(a)", "       ^^^^"),
        ("e\u0301 = f(a)", "e\u0301 = f(a)", "    ^^^^"),
        ("'\x1b[2J'; f(a)", "'\\x1b[2J'; f(a)", "           ^^^^"),
        ("'\u202e\udcff'; f(a)", "'\\u202e\\udcff'; f(a)", "                ^^^^"),
    ],
)
def test_carets_stand_under_the_span(source, shown, underline):
    assert body(at(source, "f(a)"))[1:] == [f" 7 | {shown}", f"   | {underline}"]


@pytest.mark.parametrize(
    ("span", "place", "underline"),
    [
        ((None, None, None), "a.py:7", "  ^^^^^^^^^"),
        ((7, None, None), "a.py:7:7", "      ^^^^^"),
        ((7, 9, 2), "a.py:7:7", "      ^^^^^..."),
        ((7, 7, 7), "a.py:7:7", "      ^"),
        ((7, 7, 99), "a.py:7:7", "      ^^^^^"),
        ((50, 7, 60), "a.py:7:50", "           ^"),
    ],
)
def test_spans_that_are_open_empty_or_overrun(span, place, underline):
    location = Location("a.py", 7, *span, source_line="  x = f(名,")
    assert body(location) == [f"  --> {place}", " 7 |   x = f(名,", f"   | {underline}"]


def test_without_source_the_label_follows_the_place():
    assert body(Location("a.py", 7), "needed here") == ["  --> a.py:7: needed here"]
    assert body(Location("a.py"), "needed here") == ["  --> a.py"]


def test_a_notebook_cell():
    assert body(at("f()", "f()", 2, "n.ipynb", cell=3))[0] == "  --> n.ipynb:cell 3:2:1"


def test_a_note_does_not_repeat_the_excerpt_above_it():
    finding = FINDING._replace(notes=(Note("also", FINDING.location),), help="")
    assert plain.render(finding).splitlines()[-1] == "note: train.py:31: also"


def test_a_note_with_no_column_has_no_underline():
    note = Note("made here", Location("b.py", 3, source_line="v = make()"))
    finding = Finding("rule", ERROR, "message", None, notes=(note,))
    assert plain.render(finding).splitlines()[1:] == ["note: b.py:3: made here", " 3 | v = make()"]


def test_a_long_line_is_cut_around_the_span():
    assert body(at("a" * 10**6 + "f(x)" + "b" * 10**6, "f(x)"), width=40)[1:] == [
        " 7 | ...aaaaaaaaaaaaaaaaaf(x)bbbbbbbb...",
        "   |                     ^^^^",
    ]


def test_indentation_goes_before_any_code_does():
    assert body(at(" " * 60 + "x = f(a)", "f(a)"), width=40)[1] == " 7 | x = f(a)"


def test_a_message_cannot_forge_a_line():
    finding = Finding("rule", ERROR, "one\n  help: two\x07", Location("a\nb.py"))
    assert plain.render(finding) == "error[rule]: one help: two\\x07\n  --> a\\nb.py"


def test_any_excerpt_fits_and_points_at_its_span():
    chance = random.Random(0)

    def noise():
        length = chance.choice([0, 3, 30, 300])
        return "".join(chance.choices(["a", " ", "\t", "名", "\x1b", "e\u0301"], k=length))

    for _ in range(1000):
        span, width = f"<{noise()}>", chance.randint(40, 130)
        _, source, underline = body(at(noise() + span + noise(), span), width=width)
        assert max(cell_len(source), cell_len(underline)) <= width
        assert cell_len(source[: source.index("<")]) == underline.index("^")
        if ">" in source:
            assert cell_len(source[: source.index(">")]) == underline.rindex("^")
        else:
            assert underline.endswith("^...")
