import re
import sys

import pytest

from tfdoctor import cli
from tfdoctor.findings import catalogue
from tfdoctor.version import __version__


def test_version(tfdoctor):
    done = tfdoctor("--version")
    assert (done.returncode, done.stdout) == (0, f"tfdoctor {__version__}\n")


def test_help_lists_the_commands(tfdoctor):
    done = tfdoctor("--help")
    assert done.returncode == 0
    assert re.findall(r"^    (\w+) ", done.stdout, re.MULTILINE) == list(cli.COMMANDS)


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_each_command_has_help(tfdoctor, command):
    done = tfdoctor(command, "--help")
    assert done.returncode == 0
    assert done.stdout.startswith(f"usage: tfdoctor {command} ")


@pytest.mark.parametrize(
    "arguments",
    ["", "chek", "--nope", "check --output-format xml", "rule a b", "run", "run --nope a.py"],
)
def test_bad_usage_is_status_2(tfdoctor, arguments):
    done = tfdoctor(*arguments.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(("usage: tfdoctor", "tfdoctor: run needs"))


def fail_with(monkeypatch, error):
    def fail():
        raise error

    monkeypatch.setattr(catalogue, "all_rules", fail)


def test_our_own_crash_is_one_line(monkeypatch, capsys):
    monkeypatch.delenv("TFDOCTOR_DEBUG", raising=False)
    fail_with(monkeypatch, RuntimeError("first\nsecond \x1b[2J"))
    assert cli.main(["rule"]) == 2
    assert re.fullmatch(
        r"tfdoctor: internal error at tfdoctor\.cli\.rule:\d+: "
        r"RuntimeError: first second \\x1b\[2J \(TFDOCTOR_DEBUG=1 shows the traceback\)\n",
        capsys.readouterr().err,
    )


def test_the_traceback_of_a_crash_is_there_on_request(monkeypatch, capsys):
    monkeypatch.setenv("TFDOCTOR_DEBUG", "1")
    fail_with(monkeypatch, RuntimeError())
    assert cli.main(["rule"]) == 2
    assert capsys.readouterr().err.startswith("Traceback")


def test_a_crash_of_the_watched_program_is_not_ours(tfdoctor, tmp_path):
    (tmp_path / "crash.py").write_text("raise BrokenPipeError('theirs')")
    done = tfdoctor("run", "crash.py")
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, "BrokenPipeError: theirs")


def test_an_interrupt_ends_quietly(monkeypatch, capsys):
    fail_with(monkeypatch, KeyboardInterrupt())
    assert cli.main(["rule"]) == 130
    assert capsys.readouterr().err == ""


def test_system_exit_goes_through(monkeypatch):
    fail_with(monkeypatch, SystemExit(7))
    with pytest.raises(SystemExit, match="7"):
        cli.main(["rule"])


@pytest.mark.parametrize("color", ["always", "never"])
@pytest.mark.parametrize("name", [(), ("missing-local-init",)])
def test_a_closed_pipe_ends_quietly(tfdoctor, closed_pipe, name, color):
    done = tfdoctor("rule", *name, "--color", color, stdout=closed_pipe)
    assert (done.returncode, done.stderr) == (1, "")


def test_only_the_chosen_command_is_imported(imported_by):
    modules = imported_by("rule")
    assert "tfdoctor.cli.rule" in modules
    assert not modules & {"tfdoctor.cli.check", "tfdoctor.cli.run", "tfdoctor.static", "rich"}


def test_check_on_an_old_python_says_what_to_do(monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", min(sys.version_info, (3, 9, 0)))
        assert cli.main(["check"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "Python 3.10 or newer" in line
    assert "-m tfdoctor check" in line
