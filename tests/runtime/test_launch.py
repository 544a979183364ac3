"""`tfdoctor run` beside plain `python`, in fresh processes."""

import json
import subprocess
import sys
import textwrap

import pytest

TFDOCTOR = [sys.executable, "-c", "import sys, tfdoctor.cli; sys.exit(tfdoctor.cli.main())"]
INTROSPECT = """
    import sys, __main__
    print(sys.argv, sys.path[0], __name__, __file__, __package__, __spec__ and __spec__.name)
    print(sorted(globals()), vars(__main__) is globals(), type(__builtins__), sys.stdin.read())
    def annotated(x: int): pass
    print(annotated.__annotations__, "tensorflow" in sys.modules)
"""


def execute(command, folder):
    done = subprocess.run(
        command, cwd=folder, input="typed", capture_output=True, text=True, timeout=120
    )
    return done.returncode, done.stdout, done.stderr


def write(path, source):
    path.parent.mkdir(exist_ok=True)
    path.write_text(textwrap.dedent(source))


@pytest.mark.parametrize(
    "arguments",
    [
        ["app/main.py"],
        ["app/main.py", "--report", "x", "-m", "--", "-h", "a b"],
        ["app/main.py", "--", "x"],
        ["-m", "app.main", "--help"],
        ["-m", "app"],
        ["app", "x"],
    ],
    ids=" ".join,
)
def test_program_sees_what_it_sees_under_python(tmp_path, arguments):
    write(tmp_path / "app/main.py", INTROSPECT)
    write(tmp_path / "app/__main__.py", INTROSPECT)
    expected = execute([sys.executable, *arguments], tmp_path)
    assert expected[0] == 0
    assert execute([*TFDOCTOR, "run", *arguments], tmp_path) == expected


@pytest.mark.parametrize(
    "source",
    [
        "raise SystemExit(3)",
        "raise SystemExit('gave up')",
        "def f(): 1 / 0\ntry: f()\nfinally: {}[0]",
        "raise KeyboardInterrupt",
        "x = (1 +* 2)",
        "import os; print('kept', flush=True); os._exit(4)",
        "import atexit, threading; atexit.register(print, 2)\n"
        "threading.Timer(.2, print, [1]).start()",
        "import multiprocessing as m\ndef f(): print('child')\n"
        "if __name__ == '__main__': m.get_context('spawn').Process(target=f).start()",
    ],
)
def test_program_ends_as_under_python(tmp_path, source):
    write(tmp_path / "main.py", source)
    expected = execute([sys.executable, "main.py"], tmp_path)
    assert execute([*TFDOCTOR, "run", "--report", "out.json", "main.py"], tmp_path) == expected
    assert json.loads((tmp_path / "out.json").read_text())["findings"] == []


@pytest.mark.parametrize("arguments", [[], ["absent.py"], ["--report", "no/folder", "main.py"]])
def test_bad_usage_is_one_line(tmp_path, arguments):
    write(tmp_path / "main.py", "print('ran')")
    status, stdout, stderr = execute([*TFDOCTOR, "run", *arguments], tmp_path)
    assert (status, stdout, stderr.count("\n")) == (2, "", 1)


def test_environment_set_before_the_import_takes_effect(tmp_path):
    write(
        tmp_path / "main.py",
        """
        import importlib.util, os
        importlib.util.find_spec("tensorflow")
        os.environ["TF2_BEHAVIOR"] = "1"  # read by 1.15 as it loads
        os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
        os.chdir("/")
        import tensorflow.compat.v1 as tf
        print(tf.resource_variables_enabled())
        with tf.Graph().as_default(), tf.Session() as sess:
            sess.run(tf.metrics.mean(1.0))
        """,
    )
    status, stdout, stderr = execute([*TFDOCTOR, "run", "--report", "out", "main.py"], tmp_path)
    (finding,) = json.loads((tmp_path / "out").read_text())["findings"]
    assert (status, stdout) == (1, "True\n")
    assert "cpu_feature_guard" not in stderr
    assert (finding["rule"], finding["path"], finding["line"]) == (
        "missing-local-init",
        "main.py",
        10,
    )


def test_importing_tfdoctor_loads_nothing_else(tmp_path):
    source = """
        import sys
        before = set(sys.modules)
        import tfdoctor
        print(set(sys.modules) - before)
        with tfdoctor.watching():
            print("tensorflow" in sys.modules)
    """
    write(tmp_path / "main.py", source)
    assert execute([sys.executable, "main.py"], tmp_path) == (0, "{'tfdoctor'}\nFalse\n", "")
