import os
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest

from tfdoctor.cli import main

sys.path.append(str(Path(__file__).parent.parent))
from runtime.conftest import fork_server, lab  # noqa: F401


class Fixed(NamedTuple):
    files: dict  # every file's text afterwards, by name
    status: int
    stdout: str
    stderr: str

    @property
    def text(self):
        return self.files["main.py"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working directory, which is also where `lab` runs programs."""
    folder = tmp_path / "project"
    (folder / ".git").mkdir(parents=True)  # imports are looked for up to the top of a repository
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def fix(project, capsys):
    """Writes a dict of files, or the text of main.py, and runs `check --fix` with more flags.

    Text is dedented. A second run must change nothing.
    """

    def write_and_fix(files, *flags):
        files = {"main.py": files} if isinstance(files, (str, bytes)) else files
        for name, content in files.items():
            os.makedirs((project / name).parent, exist_ok=True)
            raw = content if isinstance(content, bytes) else textwrap.dedent(content).encode()
            (project / name).write_bytes(raw)

        def run():
            status = main(["check", "--fix", "--output-format", "concise", *flags])
            saved = {name: (project / name).read_bytes() for name in files}
            texts = {name: raw.decode(errors="surrogateescape") for name, raw in saved.items()}
            return Fixed(texts, status, *capsys.readouterr())

        first = run()
        assert first.status != 2, first.stderr
        assert run().files == first.files, "a second --fix changed something"
        return first

    return write_and_fix


@pytest.fixture
def fix_and_run(fix, lab):  # noqa: F811
    """Repairs a program, which must leave no finding, and runs its main.py on TensorFlow."""

    def run(files, *flags):
        fixed = fix(files, *flags)
        assert fixed.status == 0 and "Fixed" in fixed.stderr, fixed
        outcome = lab.python()
        assert outcome.status == 0, outcome
        return outcome

    return run
