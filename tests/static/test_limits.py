"""Outsized and malformed input gets a result or a one-line refusal, and costs no other file."""

import json
import os
import random
import re
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tfdoctor.cli import main
from tfdoctor.settings import FORMATS
from tfdoctor.source.parsing import parse
from tfdoctor.static.driver import analysis, passes, workers
from tfdoctor.static.engine import budget

FIXTURES = Path(__file__).parents[2] / "fixtures"
IMPORT = "import tensorflow.compat.v1 as tf\n"
BEFORE = IMPORT + "weight = tf.Variable(1)\n"
AFTER = "\nwith tf.Session() as sess:\n    sess.run(weight)\n"
FAULTY = BEFORE + AFTER
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals, FIFOs and fork")


def numbered(template, count):
    return "".join(template.format(n=n, next=n + 1) for n in range(count))


FOLLOWED = {
    "brackets": "v = " + "(" * 20_000 + "1" + ")" * 20_000,
    "lists": "v = " + "[" * 5_000 + "]" * 5_000,
    "table": "v = [" + "1, " * 15_000 + "]",
    "branches": "v = 0\n" + numbered("if a{n}: v += {n}\n", 3_000),
    "elifs": "if a: v = 0\n" + numbered("elif a == {n}: v = {n}\n", 1_000),
    "call tree": numbered("def f{n}(): return f{next}() + f{next}()\n", 60) + "v = f0()",
    "recursion": "def f(n): return g(n) + f(n)\ndef g(n): return f(n + 1)\nv = f(0)",
    "arithmetic": "v = 9**9**9, 'a' * 10**11, '%1000000000d' % 1, 1 << 10**10, [*range(10**12)]",
    "long number": "v = '%d' % 0x" + "f" * 5_000,
    "doubling list": "v = [1]\nfor _ in range(60): v = v + v\n" + "v.extend(v)\n" * 60,
    "lineage": "class C0: v = 1\n" + numbered("class C{next}(C{n}): pass\n", 300) + "v = C300.v",
    "comments": "v = 1\n" + "# commented out\n" * 20_000,
}
LEFT_OUT = {
    "terms": "v = " + " + ".join(["a"] * 50_000),
    "chain": "v = a" + ".b()" * 3_000,
    "nested calls": "v = " + "f(" * 3_000 + ")" * 3_000,
    "conditions": "v = " + "1 if a else " * 3_000 + "0",
    "comparisons": "v = " + " < ".join(["a"] * 15_000),
}


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": each} for each in cells]})


PLACES = {
    "top level": lambda code: {"main.py": BEFORE + code + AFTER},
    "function": lambda code: {
        "main.py": f"{BEFORE}def make():\n{textwrap.indent(code, '  ')}\nmake(){AFTER}"
    },
    "module": lambda code: {"main.py": f"{BEFORE}import other\nother.v{AFTER}", "other.py": code},
    "cell": lambda code: {"main.ipynb": notebook(BEFORE, code, AFTER)},
}


def rules(result):
    return [finding.rule for finding in result.findings]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("name", [*FOLLOWED, *LEFT_OUT])
def test_a_fault_is_found_beyond_outsized_code(check, name, place):
    result = check(PLACES[place]({**FOLLOWED, **LEFT_OUT}[name]))
    assert (rules(result), result.problems) == (["missing-global-init"], [])
    assert result.out_of_budget == (name in LEFT_OUT)


def test_an_expression_that_is_left_out_may_do_the_set_up(check):
    deep = "[" * 500 + "sess.run(tf.global_variables_initializer())" + "]" * 500
    result = check(f"{BEFORE}sess = tf.Session()\n{deep}\nsess.run(weight)\n")
    assert (result.findings, result.out_of_budget) == ([], 1)


def test_fetches_that_share_their_parts_run_into_the_budget(check):
    result = check(BEFORE + "weight = [weight, weight]\n" * 60 + AFTER)
    assert (result.problems, result.out_of_budget) == ([], 1)


def test_an_import_cycle(check):
    files = {f"m{n}.py": f"from m{(n + 1) % 5} import *\nv = v" for n in range(5)}
    result = check({**files, "main.py": f"{BEFORE}from m0 import v\nv{AFTER}"})
    assert (rules(result), result.problems) == (["missing-global-init"], [])


def test_entry_points_past_the_budget_of_a_file_are_counted(check, monkeypatch):
    monkeypatch.setattr(passes, "MAX_WORK_ON_A_FILE", 500)
    result = check(IMPORT + numbered("def f{n}(): tf.Session().run(tf.Variable(1))\n", 50))
    assert result.findings and result.out_of_budget
    assert len(result.findings) + result.out_of_budget == 50


def test_findings_outlast_the_budget_for_repairs(check, monkeypatch):
    monkeypatch.setattr(budget, "MAX_READ_FOR_REPAIRS", 0)
    result = check(BEFORE + AFTER * 3)
    assert [bool(finding.repair) for finding in result.findings] == [True, False, False]


def test_a_long_run_of_comments_keeps_its_text_and_ends_no_string():
    code = b'a = """\n' + b"# within a string, at some length\n" * 1_000 + b'# """\nb = 1\n'
    root = parse(code)
    assert not root.has_error
    assert b"\n".join(statement.text for statement in root.children) + b"\n" == code


def sparse(path, megabytes):
    with open(path, "wb") as stream:
        stream.truncate(megabytes << 20)


REFUSED = {
    "large.py": (lambda path: sparse(path, 60), "the limit of 8 MB"),
    "large.ipynb": (lambda path: sparse(path, 201), "the limit of 200 MB"),
    "dense.py": (lambda path: path.write_text("a()\n" * 500_000), "the limit of 1,200,000"),
    "dense.ipynb": (lambda path: path.write_text(notebook("1," * 1_300_000)), "of 1,200,000"),
    "binary.py": (lambda path: path.write_bytes(bytes(range(256))), "binary data"),
    "cut.ipynb": (lambda path: path.write_text(notebook(FAULTY)[:-9]), "cut off"),
    "deep.ipynb": (lambda path: path.write_text("[" * 200_000), "the limit of Python's stack"),
    "loop.py": (lambda path: path.symlink_to(path), "symbolic links"),
    "fifo.py": (lambda path: os.mkfifo(path), "not a regular file"),
    "device.py": (lambda path: path.symlink_to("/dev/zero"), "not a regular file"),
    "prose.py": (lambda path: path.write_text("It isn't (so: [a\n" * 3_000), "invalid syntax"),
    "items.py": (
        lambda path: path.write_text(f"{BEFORE}with {'a, ' * 9_000}a: pass{AFTER}"),
        "the limit of Python's stack",
    ),
}


@posix_only
@pytest.mark.parametrize(
    "flags", [*(["--output-format", each] for each in FORMATS), ["--diff"], ["--verbose"]], ids=str
)
def test_each_refusal_takes_one_line_and_the_rest_is_checked(tmp_path, flags):
    for name, (make, _) in REFUSED.items():
        make(tmp_path / name)
    (tmp_path / "again").symlink_to(tmp_path)
    (tmp_path / "main.py").write_text(f"import large, binary, loop, fifo, device\n{FAULTY}")
    command = [sys.executable, "-m", "tfdoctor", "check", *flags]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    for name, (_, reason) in REFUSED.items():
        (line,) = (each for each in done.stderr.splitlines() if f" {name}:" in each)
        assert reason in line
    assert "main.py" in done.stdout
    assert f"Checked 1 file: 1 error. Could not check {len(REFUSED)} files." in done.stderr
    assert done.returncode == 1


@posix_only
def test_a_slow_parse_is_stopped(check, monkeypatch):
    monkeypatch.setenv("TFDOCTOR_FILE_SECONDS", "1")
    result = check({"a.py": FAULTY + "v = 1 " + "\\\n" * 500_000 + "+ 1", "b.py": FAULTY})
    (problem,) = result.problems
    assert "longer than the limit of 1 s" in problem.message
    assert rules(result) == ["missing-global-init"]


def spin():
    while True:
        pass


def exhaust():
    raise MemoryError


MISHAPS = {
    "error": (lambda: 1 / 0, "internal error at", 2),
    "memory": (exhaust, "more memory than the limit", 1),
    "time": (spin, "longer than the limit of 1 s", 1),
    "death": (lambda: os.kill(os.getpid(), signal.SIGKILL), "the process that checked it died", 2),
}


@pytest.mark.skipif(
    sys.platform != "linux" or sys.version_info >= (3, 14), reason="workers must inherit a patch"
)
@pytest.mark.parametrize(
    ("mishap", "cores"), [("error", 1), ("error", 2), ("memory", 1), ("time", 1), ("death", 2)]
)
def test_a_mishap_costs_one_file(tmp_path, monkeypatch, capsys, mishap, cores):
    happen, reason, status = MISHAPS[mishap]
    check_file = analysis.Analyzer.check_file
    monkeypatch.setattr(
        analysis.Analyzer,
        "check_file",
        lambda self, path: happen() if path.endswith("m13.py") else check_file(self, path),
    )
    monkeypatch.setattr(workers, "_cores", lambda: cores)
    monkeypatch.setenv("TFDOCTOR_FILE_SECONDS", "1" if mishap == "time" else "0")
    monkeypatch.delenv("TFDOCTOR_DEBUG", raising=False)
    monkeypatch.chdir(tmp_path)
    for number in range(60):
        (tmp_path / f"m{number}.py").write_text(FAULTY)
    assert main(["check", "--output-format", "concise"]) == status
    refusal, totals, *_ = capsys.readouterr().err.splitlines()
    assert refusal.startswith("error: m13.py: ") and reason in refusal
    assert totals == "Checked 59 files: 59 errors. Could not check 1 file."


@pytest.mark.parametrize("output_format", ["full", "concise", "json", "sarif"])
@posix_only
def test_no_text_of_the_users_is_a_workflow_command(tmp_path, monkeypatch, capsys, output_format):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "::error::##[error].py").write_text(FAULTY.replace("(1)", "(1, name='##[group]')"))
    assert main(["check", "--output-format", output_format]) == 1
    output = capsys.readouterr().out
    assert "group" in output and "##[" not in output
    assert not any(line.lstrip().startswith("::") for line in output.splitlines())
    if output_format == "json":
        assert "##[error].py" in str(json.loads(output))


WORD = re.compile(r"[\w.]+(?:\([^()]*\))?")
ODD_VALUES = ["None", "[]", "{}", "()", "''", "-1", "1e999", "*x", "(lambda: 0)", "tf", "b'x'"]


def mutated(source, chance):
    """With a few lines or words put for others. Most changes that break the syntax are undone."""
    for _ in range(chance.randint(2, 4 + source.count("\n") // 10)):
        lines = source.split("\n")
        here, there = chance.randrange(len(lines)), chance.choice(lines)
        words = WORD.findall(lines[here])
        if words and chance.random() < 0.7:
            other = chance.choice([*WORD.findall(there), *ODD_VALUES])
            lines[here] = lines[here].replace(chance.choice(words), other, 1)
        else:
            indent = re.match(r"\s*", lines[here])[0]
            lines[here] = indent + chance.choice([there.lstrip(), "pass"])
        changed = "\n".join(lines)
        if not parse(changed.encode()).has_error or chance.random() < 0.02:
            source = changed
    return source


@pytest.mark.parametrize("seed", range(3))
def test_mutated_programs_crash_nothing(check, seed):
    chance = random.Random(seed)
    sources = [path.read_text() for path in sorted(FIXTURES.glob("*/*/bad/main.py"))]
    files = {f"m{n}.py": mutated(chance.choice(sources), chance) for n in range(40)}
    result = check(files, wants_trails=True)
    assert {problem.message for problem in result.problems} <= {"invalid syntax"}
    assert result.findings
