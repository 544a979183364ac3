"""CPU time of `rule`, `explain`, `--fix` and `probe`, on a small input and a large one.

Each figure is the least of a few runs of the whole process, beside the least that it could be.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

RECORDED = Path(__file__).resolve().parents[1] / "tests" / "explain" / "fixtures" / "recorded"
LOG = str(RECORDED / "missing-local-init--epochs-keyword.tf2.log")
IMPORT = "import tensorflow.compat.v1 as tf\n"
UNSET = (
    "tf.disable_v2_behavior()\nweight = tf.Variable(1.0)\nsess = tf.Session()\nsess.run(weight)\n"
)
TEXT_MODE = """
def load_{}(path):
    with tf.gfile.GFile(path) as file:
        tf.GraphDef().ParseFromString(file.read())
"""
BATCHES = """
def batches():
    return tf.data.Dataset.range(4 * 5000).batch(4)

if __name__ == "__main__":
    tf.disable_v2_behavior()
    batch = tf.data.make_one_shot_iterator(batches()).get_next()
    with tf.Session() as sess:
        for _ in range(int(__import__("sys").argv[1])):
            sess.run(batch)
"""
FILES = {
    "one.py": IMPORT + UNSET,
    "many.py": IMPORT + "".join(map(TEXT_MODE.format, range(300))),
    "data.py": IMPORT + BATCHES,
}

TFDOCTOR = ["-m", "tfdoctor"]
CHECK = [*TFDOCTOR, "check", "--no-cache"]
PROBE = [*TFDOCTOR, "probe", "data.py:batches"]
START = "Python's start", ["-c", ""]
# The work, its arguments to Python, and what it is set against.
CASES = [
    ("rule, the list", [*TFDOCTOR, "rule"], START),
    ("rule, one page", [*TFDOCTOR, "rule", "gfile-zip"], START),
    ("explain, one traceback", [*TFDOCTOR, "explain", LOG], START),
    ("--diff, one repair", [*CHECK, "--diff", "one.py"], ("check", [*CHECK, "one.py"])),
    ("--diff, 300 repairs", [*CHECK, "--diff", "many.py"], ("check", [*CHECK, "many.py"])),
    ("probe, 1 batch", [*PROBE, "--batches", "1"], ("a bare loop", ["data.py", "1"])),
    ("probe, 5,000 batches", [*PROBE, "--all"], ("a bare loop", ["data.py", "5000"])),
]


def seconds(arguments, folder):
    quiet = subprocess.DEVNULL
    child = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(child.pid, 0)
    has_findings = "check" in arguments or "explain" in arguments
    if os.waitstatus_to_exitcode(status) != has_findings:
        sys.exit(f"{' '.join(arguments)} failed, with wait status {status}")
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        for name, text in FILES.items():
            Path(folder, name).write_text(text)
        for work, arguments, (floor, bare) in CASES:
            pairs = [(seconds(arguments, folder), seconds(bare, folder)) for _ in range(rounds)]
            ours, least = map(min, zip(*pairs, strict=True))
            print(f"{work:24}{ours:6.2f} s   {floor:16}{least:6.2f} s", flush=True)
