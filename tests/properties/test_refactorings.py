"""Renaming, respelling imports, reformatting and moving code don't change a verdict.

Each refactoring is tried on a seeded sample of the fixtures, the rule pages' examples and the small
programs. With TFDOCTOR_ROUNDS=5, it is tried five times on every one of them.
"""

import os
import random
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp

import pytest
from programs import load_programs
from refactorings import REFACTORINGS, Draft
from test_documented_examples import CASES, PAGES, case_id, example, files_of, target_of

from tfdoctor.static import Options, check_paths

ROUNDS = int(os.environ.get("TFDOCTOR_ROUNDS", 0))
SAMPLE = 12  # of the faulty programs, and as many of the correct ones

# Here a finding may be lost, by design.
MAY_LOSE = {
    # A loop of unknown length counts as long by its words, as in `for batch in`.
    "rename identifiers": {"building: accuracy is built on every step"},
    # With no script to call it, a function is followed only if it is one call from the fault.
    "calls into chains": {
        "building: an Estimator's model is trained without its updates",
        "python_unseen: another function may have set a global",
        "idioms_files: an image is fed to a frozen graph's decoder by name",
    },
    "calls into modules": {
        "idioms_files: an image is fed to a frozen graph's decoder by name",
        "files: an archive through an attribute and another module",
        # The layer's twin, which evaluates, is looked for in the same file.
        "building: contrib's batch_norm trains by default, and its twin evaluates",
        # Only the script's own call is known to come too late.
        "versions: eager: turned off too late",
        # The new module lies outside the folder that has the pin.
        "versions: a 1.x pin lacks the new names",
    },
    "script into a module": {"versions: eager: turned off too late"},
}

# A function that works long on mere data is given up, unless its own text names a session.
for move in ("helpers", "chains", "classes", "modules"):
    MAY_LOSE.setdefault(f"calls into {move}", set()).add(
        "python_control: long work on data before the session"
    )


def all_programs():
    """(title, files, target, whether it is faulty)"""
    for case in CASES:
        for side in ("bad", "good"):
            files = {path: code.decode() for path, code in files_of(case / side).items()}
            is_faulty = side == "bad" and CASES[case].get("static", False)
            yield f"{case_id(case)}/{side}", files, target_of(case), is_faulty
    for page in PAGES:
        for side in ("Bad", "Good"):
            yield f"{page.stem} {side}", {"main.py": example(page, side)}, None, side == "Bad"
    for program in load_programs():
        yield program.title, program.files, None, bool(program.expected)


PROGRAMS = list(all_programs())


@pytest.fixture
def verdict(tmp_path, monkeypatch):
    """The rules that are found, each with the place that its statement had at first."""

    def write_and_check(draft, files, target):
        monkeypatch.chdir(mkdtemp(dir=tmp_path))
        os.mkdir(".git")
        for name, code in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(code, "utf-8")
        result = check_paths(["."], Options(target_tf=target))
        assert result.problems == [], files
        return {
            # This one is given once for a file, at whichever use comes first.
            (rule, rule == "removed-api" or draft.origin(at.path, files[at.path], at.line))
            for rule, at in ((finding.rule, finding.location) for finding in result.findings)
        }

    return write_and_check


def refactored(name, programs, seed):
    """Those of the programs that the refactoring changes, with a draft from before and after."""
    for title, files, target, _ in programs:
        try:
            before, after = Draft(files), Draft(files)
        except SyntaxError:
            continue  # Python 2
        REFACTORINGS[name](after, random.Random(f"{seed}{title}"))
        if after.files() != before.files():
            yield title, files, target, before, after


def trials(name):
    if ROUNDS:
        return [trial for seed in range(ROUNDS) for trial in refactored(name, PROGRAMS, seed)]
    shuffled = random.Random(name).sample(PROGRAMS, len(PROGRAMS))
    sides = ([each for each in shuffled if each[-1] == is_faulty] for is_faulty in (True, False))
    return [trial for side in sides for trial in islice(refactored(name, side, 0), SAMPLE)]


@pytest.mark.parametrize("name", REFACTORINGS)
def test_verdict_is_unchanged(verdict, name):
    chosen = trials(name)
    assert len(chosen) >= 2 * SAMPLE
    for title, files, target, before, after in chosen:
        expected, found = verdict(before, files, target), verdict(after, after.files(), target)
        shown = "".join(f"\n-- {path}\n{code}" for path, code in after.files().items())
        assert found <= expected, f"a finding appears in {title}:{shown}"
        if title not in MAY_LOSE.get(name, ()):
            assert found >= expected, f"a finding is lost in {title}:{shown}"
