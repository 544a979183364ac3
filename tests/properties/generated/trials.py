"""Puts one program to TensorFlow and to each command, and compares what they say."""

import contextlib
import io
import json
import shutil
import signal
from pathlib import Path
from typing import NamedTuple

from tfdoctor.cli import main
from tfdoctor.logs import explain
from tfdoctor.static import check_paths

REFEREE = Path(__file__).with_name("referee.py")
AGREES = ("silent", "right", "repaired")
BEYOND_CHECK = {
    *("checkpoint-not-found", "checkpoint-mismatch"),
    *("no-gradients", "producer-died", "variable-reuse"),
}


class Truth(NamedTuple):
    ending: str  # "exit", "error" or "hang"
    faults: list  # in order; each is the rules that would name it rightly, and none if no rule does
    tolerated: list
    error: str
    stderr: str


class Trial(NamedTuple):
    truth: Truth
    reported: dict  # command -> rules
    grades: dict  # command -> one word or two

    @property
    def disagreements(self):
        return {command: grade for command, grade in self.grades.items() if grade not in AGREES}


def try_program(lab, program):
    truth = _truth_of(lab, program.source)
    if truth.faults[:1] == [[]]:  # no rule covers it
        return Trial(truth, {}, {})
    log = io.BytesIO(truth.stderr.encode())
    result = check_paths([str(lab.folder / "main.py")])
    assert not result.problems, result.problems
    checked = result.findings
    _reset(lab, program.source)
    reported = {
        "check": [finding.rule for finding in checked],
        "run": _watched(lab),
        "explain": [finding.rule for finding in explain(log, "stderr").findings],
    }
    grades = {
        command: _grade(rules, truth)
        for command, rules in reported.items()
        if _can_tell(command, truth)
    }
    is_repairable = grades.get("check") == "right" and any(each.repair for each in checked)
    if program.edits == 1 and is_repairable:
        grades.update(_grade_repair(lab, program.source))
    return Trial(truth, reported, grades)


def _watched(lab):
    try:
        return [finding["rule"] for finding in lab.run().findings]
    except AssertionError:  # it wrote no report, or told of an internal error
        return ["(broke down)"]


def _can_tell(command, truth):
    if not truth.faults:
        return True
    rule = truth.faults[0][0]
    if command == "explain":
        return truth.ending == "error" and rule != "init-after-restore"
    return command == "run" or rule not in BEYOND_CHECK


def _grade(rules, truth):
    """What follows the first fault may never have run, so further findings are not judged."""
    claimed = set(rules).difference(truth.tolerated)
    if not truth.faults:
        return "false alarm" if claimed else "silent"
    if set(rules).intersection(truth.faults[0]):
        return "right"
    return "other rule" if claimed else "missed"


def _grade_repair(lab, source):
    """Only a repair that leaves no finding claims that the program now works."""
    _reset(lab, source)
    path = lab.folder / "main.py"
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        status = main(["check", "--isolated", "--no-cache", "--fix", "--unsafe-fixes", str(path)])
    if status:
        return {} if status == 1 else {"fix": "crashed"}
    return {"fix": "still fails" if _truth_of(lab, path.read_text()).faults else "repaired"}


def _truth_of(lab, source):
    _reset(lab, source)
    outcome = lab.python(script=REFEREE)
    if outcome.status == -signal.SIGALRM:
        return Truth("hang", [[]], [], "still busy at the server's limit", outcome.stderr)
    return Truth(**json.loads((lab.folder / "truth.json").read_text()), stderr=outcome.stderr)


def _reset(lab, source):
    """No run may find the checkpoints of another."""
    shutil.rmtree(lab.folder, ignore_errors=True)
    (lab.folder / ".git").mkdir(parents=True)  # imports are looked for up to here
    (lab.folder / "main.py").write_text(source)
