import io
import os
import re
import subprocess
import sys

import pytest

from tfdoctor.findings import ERROR, Finding, Location, Note
from tfdoctor.findings.repairs import Repair
from tfdoctor.report import plain, terminal

MARKUP = "[/bold] [link=x]:smile: \x1b]0;title\x07"
FINDING = Finding(
    "rule",
    ERROR,
    f"`code` {MARKUP} " + "word " * 30,
    Location(f"{MARKUP}.py", 1, 1, 1, 2, source_line=f"x = '{MARKUP}'"),
    MARKUP,
    (Note(MARKUP, Location(MARKUP, 2)),),
    MARKUP,
)


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def neutral_environment(monkeypatch):
    for name in ("NO_COLOR", "FORCE_COLOR", "TERM"):
        monkeypatch.delenv(name, raising=False)


def printed(stream, color):
    terminal.print_findings([FINDING], stream, color)
    return stream.getvalue()


def test_color_adds_nothing_but_color():
    colored = printed(io.StringIO(), "always")
    assert colored.startswith("\x1b[1;31merror[rule]\x1b[0m: ")
    text = re.sub(r"\x1b\[[\d;]*m", "", colored)
    assert text == printed(io.StringIO(), "never") == plain.render(FINDING) + "\n"
    assert text.count("[/bold] [link=x]:smile: \\x1b]0;title\\x07") == 7


@pytest.mark.parametrize(
    ("flag", "variables", "stream", "colored"),
    [
        ("auto", {}, Terminal, True),
        ("auto", {}, io.StringIO, False),
        ("auto", {"TERM": "dumb"}, Terminal, False),
        ("auto", {"NO_COLOR": "1"}, Terminal, False),
        ("auto", {"NO_COLOR": ""}, Terminal, True),
        ("auto", {"FORCE_COLOR": "1"}, io.StringIO, True),
        ("auto", {"NO_COLOR": "1", "FORCE_COLOR": "1"}, Terminal, False),
        ("always", {"NO_COLOR": "1", "TERM": "dumb"}, io.StringIO, True),
        ("never", {"FORCE_COLOR": "1"}, Terminal, False),
    ],
)
def test_who_decides_on_color(monkeypatch, flag, variables, stream, colored):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert ("\x1b[" in printed(stream(), flag)) == colored


def test_no_findings_print_nothing():
    stream = Terminal()
    terminal.print_findings([], stream)
    assert stream.getvalue() == ""


def test_a_stream_that_can_only_write_and_flush():
    written = []

    class Tee:
        write = written.append

        def flush(self):
            pass

    terminal.print_findings([FINDING], Tee())
    assert "".join(written) == plain.render(FINDING) + "\n"


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("columns", "width"), [(72, 72), (10, 40), (0, None)])
def test_the_width_is_that_of_the_streams_own_terminal(columns, width):
    import fcntl
    import struct
    import termios

    controller, device = os.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    with open(controller), open(device, "w") as stream:
        assert terminal.width_of(stream) == width


def test_plain_text_needs_no_rich():
    program = "import sys, tfdoctor.report.plain; print('rich' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_an_ascii_stream_gets_escapes_with_the_underline_in_place():
    stream = io.TextIOWrapper(io.BytesIO(), "ascii")
    place = Location("é.py", 1, 5, 1, 8, source_line="名 = bad")
    terminal.print_findings([Finding("rule", ERROR, "名", place)], stream)
    assert stream.buffer.getvalue().decode().splitlines() == [
        "error[rule]: \\u540d",
        "  --> \\xe9.py:1:5",
        " 1 | \\u540d = bad",
        "   |          ^^^",
    ]


def test_a_long_quotation_wraps_but_code_to_copy_stays_whole(monkeypatch):
    monkeypatch.setattr(terminal, "width_of", lambda stream: 40)
    code = f"`{' '.join(['word'] * 12)}`"
    stream = io.StringIO()
    terminal.print_findings([Finding("r", ERROR, "m", None, "", (Note(code),), code)], stream)
    _, *note, advice = stream.getvalue().splitlines()
    assert max(map(len, note)) <= 40
    assert " ".join(note).split() == f"note: {code}".split()
    assert advice == f"help: {code}"


@pytest.mark.parametrize(("is_safe", "flags"), [(True, "--fix"), (False, "--fix --unsafe-fixes")])
def test_a_repair_is_offered_with_its_flags(is_safe, flags):
    last = plain.render(FINDING._replace(repair=Repair((), is_safe))).splitlines()[-1]
    assert last.startswith(f"fix:  `{flags}` repairs this")


def test_a_remark_is_no_workflow_command():
    stream = io.StringIO()
    terminal.print_remarks(["::error::a.log: ##[error]", "", "error: b.py"], stream)
    assert stream.getvalue() == ": :error::a.log: ## [error]\n\nerror: b.py\n"
