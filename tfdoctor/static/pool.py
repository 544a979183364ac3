"""Shares a list among processes so that each keeps to one stretch of it.

Neighbouring files import the same modules, and a process parses each of those once.
"""

from __future__ import annotations

import gc
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

_BATCH = 8
T = TypeVar("T")
R = TypeVar("R")
_do_a_batch: Callable[[], list[Any]]


class _Stretches:
    """The batches that are left to each process."""

    def __init__(self, batches: int, count: int) -> None:
        edges = [batches * index // count for index in range(count + 1)]
        self._starts = multiprocessing.RawArray("i", edges[:-1])
        self._ends = multiprocessing.RawArray("i", edges[1:])
        self._claimed = multiprocessing.Value("i", 0)

    def claim(self) -> int:
        with self._claimed.get_lock():
            self._claimed.value += 1
            return int(self._claimed.value) - 1

    def take(self, own: int) -> int:
        """The next of one's own, or else the last of the longest stretch."""
        starts, ends = self._starts, self._ends
        with self._claimed.get_lock():
            if starts[own] < ends[own]:
                starts[own] += 1
                return int(starts[own]) - 1
            longest = max(range(len(ends)), key=lambda index: ends[index] - starts[index])
            ends[longest] -= 1
            return int(ends[longest])


def map_in_stretches(
    make_function: Callable[[], Callable[[T], R]], items: Sequence[T], processes: int
) -> Iterator[R]:
    batches = [items[start : start + _BATCH] for start in range(0, len(items), _BATCH)]
    shared = make_function, batches, _Stretches(len(batches), processes)
    with ProcessPoolExecutor(processes, initializer=_start, initargs=shared) as pool:
        for results in pool.map(_work, range(len(batches))):
            yield from results


def _start(
    make_function: Callable[[], Callable[[T], R]], batches: list[Sequence[T]], stretches: _Stretches
) -> None:
    global _do_a_batch
    gc.disable()  # see garbage.py
    function, own = make_function(), stretches.claim()
    _do_a_batch = lambda: list(map(function, batches[stretches.take(own)]))  # noqa: E731


def _work(turn: int) -> list[Any]:
    return _do_a_batch()
