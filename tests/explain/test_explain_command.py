import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
from logs import log

from tfdoctor.settings import FORMATS

FAULT = log("feed-shape--short-last-batch.tf1")


def explain(*arguments, data=b"", python_options=()):
    command = [sys.executable, *python_options, "-m", "tfdoctor", "explain", *map(str, arguments)]
    done = subprocess.run(command, input=data, capture_output=True)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


@pytest.mark.parametrize("output_format", FORMATS)
def test_a_finding_is_status_1_in_every_format(output_format, tmp_path):
    (tmp_path / "train.log").write_bytes(FAULT)
    status, out, _ = explain("--output-format", output_format, tmp_path / "train.log")
    assert status == 1
    assert "feed-shape" in out
    assert "main.py" in out


@pytest.mark.parametrize("data", [b"", log("clean--tf0-shutdown")], ids=["empty", "healthy"])
def test_no_fault_is_status_0(data):
    status, out, err = explain("--output-format", "json", "-", data=data)
    assert (status, json.loads(out)["findings"]) == (0, [])
    assert err.startswith("No fault shows")


def test_an_unknown_error_is_quoted_without_its_escapes():
    data = b'  File "a.py", line 3, in f\n    g()\nKeyError: \x1b]0;title\x07\n'
    status, out, err = explain("-", data=data)
    assert (status, out) == (0, "")
    assert err.startswith(r"<stdin>:3: unknown error `KeyError: \x1b]0;title\x07`, from a.py:3")


@pytest.mark.parametrize(
    ("data", "cause"),
    [(FAULT.decode().encode("utf-16"), "is UTF-16"), (gzip.compress(FAULT), "is compressed")],
    ids=["utf-16", "gzip"],
)
def test_another_format_is_refused_by_name(data, cause):
    status, out, err = explain("-", data=data)
    assert (status, out) == (2, "")
    assert cause in err


@pytest.mark.parametrize("name", ["absent.log", "."])
def test_a_log_that_cannot_be_read_is_status_2(name, tmp_path):
    status, _, err = explain(tmp_path / name)
    assert status == 2
    assert err.startswith("tfdoctor: can't read")


def test_neither_tensorflow_nor_the_parser_is_imported():
    imports = explain("-", data=FAULT, python_options=["-v"])[2]
    assert "import 'tfdoctor.logs'" in imports
    for module in ("tensorflow", "tree_sitter", "tfdoctor.runtime"):
        assert f"import '{module}" not in imports


def test_the_documented_example_is_what_it_prints():
    out = explain("-", data=log("empty-input--tf0-not-found"))[1]
    page = (Path(__file__).parents[2] / "docs" / "explain.md").read_text(encoding="utf-8")
    assert "```text\n" + out.replace("<stdin>", "train.log").replace("\r", "") + "```" in page
