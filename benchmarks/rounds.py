"""Compares variants in many short, shuffled rounds, so that a busy machine slows them alike."""

import random
import statistics


def compare(title, variants, rounds, unit, scale):
    """Each variant returns the CPU seconds that it took. The first is the baseline."""
    names = list(variants)
    taken = {name: [] for name in names}
    shuffler = random.Random(0)
    for _ in range(rounds):
        for name in shuffler.sample(names, len(names)):
            taken[name].append(variants[name]())
    print(f"{title}, {rounds} rounds: median CPU time, and excess within a round (95% interval)")
    for name in names:
        excess = sorted(taken[name][i] / taken[names[0]][i] - 1 for i in range(rounds))
        low = max(0, int(rounds / 2 - 0.98 * rounds**0.5) - 1)  # the sign test's interval
        print(
            f"  {name:<16}{statistics.median(taken[name]) * scale:9.1f} {unit}"
            f"{statistics.median(excess):+9.1%}  ({excess[low]:+.1%} to {excess[-1 - low]:+.1%})",
            flush=True,
        )
