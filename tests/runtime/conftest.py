import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

PRELUDE = {
    "ref": "import tensorflow.compat.v1 as tf; tf.disable_v2_behavior()",
    "resource": "import tensorflow.compat.v1 as tf; tf.disable_eager_execution();"
    " tf.enable_resource_variables()",
}


class Outcome:
    def __init__(self, status, stdout, stderr, findings, source):
        self.status = status
        self.stdout = stdout
        self.stderr = stderr
        self.findings = findings
        self._lines = source.splitlines()

    def __repr__(self):
        return f"exit {self.status}\n{self.stdout}\n{self.stderr[-3000:]}"

    def line(self, mark):
        """The number of the line that ends with the comment `# mark`."""
        (number,) = [n for n, text in enumerate(self._lines, 1) if text.endswith(f"# {mark}")]
        return number

    @property
    def rules(self):
        return [finding["rule"] for finding in self.findings]

    def only(self, rule):
        assert self.rules == [rule], self
        assert self.status == 1 or self.findings[0]["severity"] != "error", self
        return self.findings[0]

    def note_at(self, mark):
        notes = self.findings[0]["notes"]
        return " ".join(note["message"] for note in notes if note["line"] == self.line(mark))

    @property
    def is_clean(self):
        return self.status == 0 and not self.findings and "error[" not in self.stderr


class Lab:
    """Runs programs on real TensorFlow, each in a process and a folder of its own."""

    def __init__(self, server, scratch):
        self._server = server
        self._scratch = scratch
        self._report = scratch / "report.json"
        self.folder = scratch / "project"
        self.prelude = PRELUDE["ref"]

    def write(self, *parts, name="main.py"):
        self.folder.mkdir(exist_ok=True)
        source = "\n".join([self.prelude, *map(textwrap.dedent, parts)])
        (self.folder / name).write_text(source, encoding="utf-8")

    def run(self, *parts):
        """Under `tfdoctor run`. With no source, runs the main.py that is in the folder."""
        outcome = self.tfdoctor("run", ["main.py"], *parts)
        assert self._report.read_text(), outcome
        return outcome

    def tfdoctor(self, command, arguments, *parts):
        """Any command that takes `--report`. One that is refused writes none."""
        self._report.write_text("")
        options = ["--report", str(self._report)]
        outcome = self._execute(parts, ["tfdoctor", command, *options, *arguments])
        outcome.findings = json.loads(self._report.read_text() or '{"findings": []}')["findings"]
        return outcome

    def python(self, *parts, script="main.py"):
        return self._execute(parts, ["python", script])

    def _execute(self, parts, command):
        if parts:
            self.write(*parts)
        outputs = [self._scratch / "stdout", self._scratch / "stderr"]
        request = {"folder": self.folder, "outputs": outputs, "command": command}
        print(json.dumps(request, default=str), file=self._server.stdin, flush=True)
        status = int(self._server.stdout.readline())
        stdout, stderr = (path.read_text("utf-8", "replace") for path in outputs)
        source = (self.folder / "main.py").read_text("utf-8")
        outcome = Outcome(status, stdout, stderr, [], source)
        if "sabotage" not in source:
            assert "tfdoctor: internal error" not in stderr, stderr
        return outcome


def start_fork_server(python=sys.executable):
    return subprocess.Popen(
        [python, str(Path(__file__).with_name("fork_server.py"))],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, "CUDA_VISIBLE_DEVICES": "", "TFDOCTOR_DEBUG": "1", "NO_COLOR": "1"},
    )


@pytest.fixture(scope="session")
def fork_server():
    with start_fork_server() as server:
        yield server


@pytest.fixture
def lab(fork_server, tmp_path):
    return Lab(fork_server, tmp_path)


@pytest.fixture(params=sorted(PRELUDE))
def each_variable_kind(request, lab):
    lab.prelude = PRELUDE[request.param]


@pytest.fixture(scope="session")
def tf_version():
    """As the examples' `case.toml` files name it. 1.15 is the one installed on Python 3.7."""
    return "1.15" if sys.version_info < (3, 8) else "2"
