"""What `tfdoctor run` adds to a short script, from the start of Python to its exit.

The time to import TensorFlow varies by more than all that tfdoctor does. `--forked` measures
around it: it imports once, forks each round from there, and adds that one import to every time.
"""

import argparse
import compileall
import importlib
import os
import runpy
import shutil
import sys
import tempfile
import time
from pathlib import Path

from rounds import compare

HERE = Path(__file__).resolve().parent
SCRIPT = str(HERE / "short_script.py")


def child_seconds(start):
    child = os.fork()
    if child == 0:
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            os._exit(start())
        finally:
            os._exit(1)
    _, status, usage = os.wait4(child, 0)
    if status:
        sys.exit(f"the script failed, with wait status {status}")
    return usage.ru_utime + usage.ru_stime


def fresh_variants():
    def python(*arguments):
        command = [sys.executable, *arguments, SCRIPT]
        return lambda: child_seconds(lambda: os.execv(sys.executable, command))

    return python(), python("-c", "from tfdoctor.cli import main; exit(main())", "run")


def forked_variants():
    importlib.import_module("tensorflow.compat.v1")
    importing = time.process_time()

    def plain():
        runpy.run_path(SCRIPT, run_name="__main__")
        return 0

    def watched():
        return importlib.import_module("tfdoctor.cli").main(["run", SCRIPT])

    return lambda: importing + child_seconds(plain), lambda: importing + child_seconds(watched)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--forked", action="store_true")
    args = parser.parse_args()
    folder = tempfile.mkdtemp()  # a TemporaryDirectory would go with the first child that exits
    try:
        # Compiled, as pip leaves it. A checkout may have no bytecode.
        shutil.copytree(HERE.parent / "tfdoctor", Path(folder, "tfdoctor"))
        shutil.copytree(HERE.parent / "rules", Path(folder, "rules"))
        compileall.compile_dir(folder, quiet=2)
        os.chdir(folder)
        sys.path.insert(0, folder)
        plain, watched = forked_variants() if args.forked else fresh_variants()
        compare("whole script", {"python": plain, "tfdoctor run": watched}, args.rounds, "ms", 1e3)
    finally:
        shutil.rmtree(folder)
