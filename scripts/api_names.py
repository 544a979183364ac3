"""Writes tfdoctor/versions/names.txt from real installations of TensorFlow.

    python scripts/api_names.py PYTHON_WITH_1_15 PYTHON_WITH_2_15 PYTHON_WITH_NEWEST

The last also needs tf-keras. Every installation is asked for the names that it lists, and then for
each name that any of them listed, since `dir` hides some.
"""

import contextlib
import importlib
import json
import os
import subprocess
import sys
import types
from pathlib import Path

TABLE = Path(__file__).resolve().parents[1] / "tfdoctor" / "versions" / "names.txt"
# Whether these are attributes depends on what was imported before.
PRIVATE = {"python", "core", "compiler", "tools", "examples", "security", "tsl", "dtensor"}
# Listed, but not entered: generated, repeated, or gone as a whole.
CLOSED = {"contrib", "raw_ops", "estimator", "pywrap_tensorflow", "flags", "v1", "v2", "numpy"}
CLOSED |= {"applications"}
ONLY_IMPORTED = ("examples.tutorials", "python.estimator")
MAX_DEPTH = 4


def exists(module, dotted):
    try:
        if dotted in ONLY_IMPORTED:
            return bool(importlib.import_module(f"{module.__name__}.{dotted}"))
        for part in dotted.split("."):
            module = getattr(module, part)
    except (AttributeError, ImportError):
        return False
    return True


def is_public_module(value):
    name = getattr(value, "__name__", "") if isinstance(value, types.ModuleType) else ""
    return name.startswith(("tensorflow", "keras", "tf_keras"))


def listed(module, path=()):
    for name in dir(module):
        if name.startswith("_") or (name in PRIVATE and not path) or not exists(module, name):
            continue
        member = getattr(module, name)
        if type(member).__name__ != "_Feature":  # from `__future__`
            yield ".".join((*path, name))
        is_open = name not in CLOSED and name not in path and len(path) + 1 < MAX_DEPTH
        if is_open and is_public_module(member):
            yield from listed(member, (*path, name))


def answer():
    with contextlib.redirect_stdout(sys.stderr):
        import tensorflow as tf

        roots = (tf, tf.compat.v1)
        names = [name for root in roots for name in listed(root)]
    print(json.dumps([tf.__version__, names]), flush=True)
    asked = json.loads(input())
    with contextlib.redirect_stdout(sys.stderr):
        columns = [[name for name in asked if exists(root, name)] for root in roots]
    print(json.dumps(columns))


def main(python1, python2, newest):
    children = [
        subprocess.Popen(
            [python, __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "TF_USE_LEGACY_KERAS": legacy},
            text=True,
        )
        for python, legacy in ((python1, "0"), (python2, "0"), (newest, "0"), (newest, "1"))
    ]
    versions, lists = zip(*(json.loads(child.stdout.readline()) for child in children))
    names = sorted(set(ONLY_IMPORTED).union(*lists))
    columns = [
        set(column)
        for child in children
        for column in json.loads(child.communicate(json.dumps(names) + "\n")[0])
    ]
    rows = {name: "".join("y" if name in each else "-" for each in columns) for name in names}
    everywhere = "y" * len(columns)
    lines = [
        "# Written by scripts/api_names.py. A name is left out if its row is that of its parent.",
        f"# Columns: `tf` and `tf.compat.v1` on {', '.join(versions)} with tf-keras.",
        *(
            f"{name} {row}"
            for name, row in rows.items()
            if row != rows.get(name.rpartition(".")[0], everywhere)
        ),
    ]
    TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else answer()
