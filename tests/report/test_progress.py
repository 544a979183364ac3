import io
import re
import subprocess
import sys
import threading

import pytest

from tfdoctor.report import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def everything_is_long(monkeypatch):
    monkeypatch.setattr(progress, "LONG_S", 0)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)


def drawn_on(stream, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream)
    threads = threading.active_count()
    seen = [(item, threading.active_count(), sys.stderr) for item in progress.tracked("abc", 3)]
    assert seen == [(item, threads, stream) for item in "abc"]  # which makes a fork safe
    return stream.getvalue()


def test_the_bar_counts_and_then_is_erased(monkeypatch):
    drawn = drawn_on(Terminal(), monkeypatch)
    assert "1/3 files" in drawn
    assert "3/3 files" in drawn
    assert drawn.endswith("\x1b[2K")


def test_no_color(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    drawn = drawn_on(Terminal(), monkeypatch)
    assert "3/3 files" in drawn
    assert not re.search(r"\x1b\[[\d;]*m", drawn)


def test_only_a_capable_terminal_gets_a_bar(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert drawn_on(io.StringIO(), monkeypatch) == ""
    monkeypatch.setenv("TERM", "dumb")
    assert drawn_on(Terminal(), monkeypatch) == ""


def test_an_interrupt_erases_the_bar(monkeypatch):
    def interrupted():
        yield from "ab"
        raise KeyboardInterrupt

    monkeypatch.setattr(sys, "stderr", Terminal())
    with pytest.raises(KeyboardInterrupt):
        list(progress.tracked(interrupted(), 3))
    assert sys.stderr.getvalue().endswith("\x1b[2K")


def test_short_work_and_a_plain_summary_import_no_rich():
    program = """if True:
        import sys
        from tfdoctor.report import progress, terminal
        progress.LONG_S = float("inf")
        terminal.is_interactive = lambda stream: True
        list(progress.tracked("abc", 3))
        terminal.print_remarks(["No faults."], sys.stdout, "always")
        print("rich" in sys.modules)
    """
    assert subprocess.check_output([sys.executable, "-c", program]) == b"No faults.\nFalse\n"
