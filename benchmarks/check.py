"""Times `tfdoctor check` beside pyflakes, ruff and flake8 on a tree of Python files.

    pip install '.[benchmark]'
    python benchmarks/check.py TREE [--rows uncached cached file tenfold]

The commands of a row take turns, in shuffled order, so that a busy machine slows them alike.
"""

import argparse
import os
import platform
import random
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

ROWS = ("uncached", "cached", "file", "tenfold")
LINES_OF_ONE_FILE = 330
COPIES = 10
QUICK_ROUNDS = 7  # times as many, for the rows that take under a second


class Run(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float  # of the largest process, be it the first or a worker


def command(program, *arguments):
    return [str(Path(sysconfig.get_path("scripts"), program)), *map(str, arguments)]


def tfdoctor(*arguments):
    return command("tfdoctor", "check", "--isolated", "--output-format", "concise", *arguments)


def run(line, folder):
    # An installed program has its bytecode, and nothing else is to steer a cache.
    unwanted = ("PYTHONDONTWRITEBYTECODE", "TFDOCTOR_", "RUFF_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            line, cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        said = errors.read().decode(errors="replace")
    if process.returncode not in (0, 1) or "Traceback (most recent call last)" in said:
        sys.exit(f"{' '.join(line)} failed with status {process.returncode}:\n{said[-2000:]}")
    unit = 1 if sys.platform == "darwin" else 1 << 10
    return Run(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / (1 << 20))


def race(title, lines, folder, rounds, after_each=lambda: None):
    """Each line is set against the first, by the median of their ratios within a round."""
    runs = {name: [] for name in lines}
    shuffler = random.Random(0)
    for _ in range(rounds):
        for name in shuffler.sample(list(lines), len(lines)):
            runs[name].append(run(lines[name], folder))
            after_each()
    first = next(iter(lines))
    print(f"\n{title}; medians of {rounds} rounds")
    print(f"  {'':<28}{'wall s':>9}{'range':>18}{'CPU s':>9}{'peak MB':>9}  wall, to the first")
    for name, own in runs.items():
        walls = [each.wall for each in own]
        ratios = [wall / other.wall for wall, other in zip(walls, runs[first], strict=True)]
        print(
            f"  {name:<28}{statistics.median(walls):9.3f}"
            f"{f'{min(walls):.3f}-{max(walls):.3f}':>18}"
            f"{statistics.median(each.cpu for each in own):9.3f}"
            f"{max(each.peak_mb for each in own):9.0f}{statistics.median(ratios):8.2f}x",
            flush=True,
        )


def uncached(args, scratch):
    lines = {"tfdoctor --no-cache": tfdoctor("--no-cache"), "pyflakes": command("pyflakes", ".")}
    race("The tree", lines, args.tree, args.rounds)


def cached(args, scratch):
    line = tfdoctor("--cache-dir", scratch / "cache")
    filling = run(line, args.tree)
    size = sum(path.stat().st_size for path in (scratch / "cache").iterdir())
    ruff = command("ruff", "check", "--isolated", "--no-cache", "--output-format", "concise")
    lines = {"tfdoctor, cached": line, "ruff --no-cache": ruff}
    race("The tree, unchanged", lines, args.tree, args.rounds * QUICK_ROUNDS)
    print(f"  To fill the cache, of {size / (1 << 20):.1f} MB, took {filling.wall:.3f} s.")


def file(args, scratch):
    path = args.file or typical_file(args.tree)
    lines = {
        "tfdoctor --no-cache": tfdoctor("--no-cache", path),
        "tfdoctor, empty cache": tfdoctor("--cache-dir", scratch / "empty", path),
        "tfdoctor, cached": tfdoctor("--cache-dir", scratch / "cache", path),
        "flake8": command("flake8", "--isolated", path),
    }
    empty = partial(shutil.rmtree, scratch / "empty", ignore_errors=True)
    for line in lines.values():
        run(line, args.tree)
        empty()
    title = f"{os.path.relpath(path, args.tree)}, {line_count(path)} lines"
    race(title, lines, args.tree, args.rounds * QUICK_ROUNDS, empty)


def tenfold(args, scratch):
    for number in range(COPIES):
        copy = scratch / "copies" / str(number)
        shutil.copytree(args.tree, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        (copy / ".git").mkdir()  # imports are looked for up to the top of a repository
    lines = {
        "tfdoctor, one copy": tfdoctor("--no-cache", "0"),
        f"tfdoctor, {COPIES} copies": tfdoctor("--no-cache"),
    }
    race("Copies of the tree, with --no-cache", lines, scratch / "copies", args.rounds)


def sources(tree):
    return sorted(path for path in tree.rglob("*.py") if path.is_file())


def line_count(path):
    return path.read_bytes().count(b"\n")


def typical_file(tree):
    """Of those that open a session, and so are interpreted, the nearest to the usual length."""
    paths = sources(tree)
    with_session = [path for path in paths if b"Session(" in path.read_bytes()]
    return min(with_session or paths, key=lambda path: abs(line_count(path) - LINES_OF_ONE_FILE))


def main():
    def absolute(text):
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tree", type=absolute)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument(
        "--rounds", type=int, default=3, help=f"the quick rows get {QUICK_ROUNDS} times as many"
    )
    parser.add_argument(
        "--file", type=absolute, help=f"default: one of about {LINES_OF_ONE_FILE} lines"
    )
    args = parser.parse_args()
    if not (paths := sources(args.tree)):
        parser.error(f"no Python file is in {args.tree}")
    programs = (f"{name} {version(name)}" for name in ("tfdoctor", "pyflakes", "ruff", "flake8"))
    print(f"{', '.join(programs)}; Python {platform.python_version()}; {os.cpu_count()} cores")
    print(f"{len(paths):,} Python files, {sum(map(line_count, paths)):,} lines")
    run(tfdoctor("--no-cache", typical_file(args.tree)), args.tree)  # compiles its bytecode
    rows = {row.__name__: row for row in (uncached, cached, file, tenfold)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.rows:
            rows[name](args, Path(scratch))


if __name__ == "__main__":
    main()
