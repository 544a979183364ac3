"""Runs generated programs on TensorFlow, and counts how often each command agrees with it."""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path += [str(TESTS), str(TESTS / "properties")]

from generated.programs import generate  # noqa: E402
from generated.trials import try_program  # noqa: E402
from runtime.conftest import Lab, start_fork_server  # noqa: E402


def seeds(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="+", type=seeds, help="such as 7, or 0-999")
    parser.add_argument("--python", default=sys.executable, help="the one whose TensorFlow to use")
    parser.add_argument("--show", action="store_true", help="print the programs, and run nothing")
    args = parser.parse_args()
    chosen = [seed for each in args.seeds for seed in each]
    if args.show:
        for seed in chosen:
            print(f"# seed {seed}\n{generate(seed).source}")
        return 0

    counts, disagreements = Counter(), 0
    with start_fork_server(args.python) as server, tempfile.TemporaryDirectory() as scratch:
        lab = Lab(server, Path(scratch))
        try:
            for seed in chosen:
                trial = try_program(lab, generate(seed))
                truth = trial.truth
                first = (truth.faults[0] or ["no rule"])[0] if truth.faults else "no fault"
                if truth.faults and not truth.faults[0]:
                    print(f"{seed}: no rule: {truth.ending}: {truth.error[:160]}")
                counts.update([("TensorFlow", first), *trial.grades.items()])
                for command, grade in trial.disagreements.items():
                    disagreements += 1
                    said = trial.reported.get(command, "")
                    print(f"{seed}: {command}: {grade} {said}; {truth.ending}: {first}", flush=True)
        finally:
            for (judge, grade), count in sorted(counts.items()):
                print(f"{count:6}  {judge}: {grade}")
    return 1 if disagreements else 0


if __name__ == "__main__":
    sys.exit(main())
