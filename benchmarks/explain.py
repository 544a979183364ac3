"""CPU time and peak memory of `tfdoctor explain` on large logs, each with one fault inside.

The logs go through a pipe, so no disk is measured. The argument is their size in MB.
"""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

RECORDED = Path(__file__).parents[1] / "tests" / "explain" / "fixtures" / "recorded"
FAULT = (RECORDED / "unfed-placeholder--keep-prob-at-eval.tf2.log").read_bytes()
CLOSED_QUEUE = (RECORDED / "missing-local-init--epochs-keyword.tf2.log").read_bytes()
WARNING = (
    b"2019-05-01 10:00:00.%06d: W tensorflow/core/framework/op_kernel.cc:1401] OP_REQUIRES failed"
    b" at iterator_ops.cc:9 : Out of range: End of sequence\n"
)
NAMES = (bytes(name) for name in itertools.product(range(97, 123), repeat=4))
LINES = {
    "training steps": lambda n: b"INFO:tensorflow:step %d, loss = 0.%d (0.4 sec)\n" % (n, n * 79),
    "repeated warnings": lambda n: WARNING % n,
    "repeated tracebacks": lambda n: CLOSED_QUEUE,
    "an error on each line": lambda n: b"ValueError: sample %d has no label, and is skipped\n" % n,
    "different errors": lambda n: b"OSError: cannot identify image file %s.png\n" % next(NAMES),
    "one line": lambda n: b"x" * 100,
}


def measure(line, megabytes):
    chunk = bytearray()
    numbers = itertools.count()
    while len(chunk) < 4e6:
        chunk += line(next(numbers))
    command = [sys.executable, "-m", "tfdoctor", "explain", "--output-format", "json", "-"]
    pipe = subprocess.PIPE
    child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    count = round(megabytes * 1e6 / len(chunk))
    with child.stdin:
        for index in range(count):
            child.stdin.write(chunk)
            if index == count // 2:
                child.stdin.write(b"\n" + FAULT)
    rules = [finding["rule"] for finding in json.load(child.stdout)["findings"]]
    usage = os.wait4(child.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, "unfed-placeholder" in rules


if __name__ == "__main__":
    for name, line in LINES.items():
        seconds, peak, is_found = measure(line, int(sys.argv[1]) if sys.argv[1:] else 1000)
        print(f"{name:22} {seconds:5.1f} s {peak:4.0f} MB  fault found: {is_found}", flush=True)
