"""Argument types for counts and durations."""

from __future__ import annotations

import argparse

_LONGEST_S = 1_000_000  # a lock's timeout overflows soon after, on Windows


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def seconds(text: str) -> float:
    value = float(text)
    if not 0 < value <= _LONGEST_S:
        raise argparse.ArgumentTypeError(f"{text!r} is not above 0 and at most {_LONGEST_S}")
    return value
