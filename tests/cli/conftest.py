import os
import subprocess
import sys

import pytest


@pytest.fixture
def tfdoctor(tmp_path):
    """Runs the real command in an empty folder."""

    def run(
        *arguments, env=None, cwd=tmp_path, stdin="", stdout=subprocess.PIPE, python_options=()
    ):
        inherited = {key: value for key, value in os.environ.items() if "COLOR" not in key}
        return subprocess.run(
            [sys.executable, *python_options, "-m", "tfdoctor", *map(str, arguments)],
            cwd=cwd,
            env={**inherited, "PYTHONIOENCODING": "utf-8", **(env or {})},
            input=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    return run


@pytest.fixture
def imported_by(tfdoctor):
    """The modules that a command imports."""

    def modules(*arguments):
        # -X importtime misses importlib.import_module.
        log = tfdoctor(*arguments, python_options=["-v"]).stderr
        return {line.split("'")[1] for line in log.splitlines() if line.startswith("import '")}

    return modules


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)
