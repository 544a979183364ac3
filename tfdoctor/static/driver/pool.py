"""Shares a list among processes so that each keeps to one stretch of it.

Neighbouring files import the same modules, and a process parses each of those once.
"""

from __future__ import annotations

import gc
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

_LARGEST_BATCH = 16
_TURNS = 64  # for each process, so that none is left with much to do at the end
_NOTHING = -1
T = TypeVar("T")
R = TypeVar("R")
_do_a_batch: Callable[[], dict[int, Any]]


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
    make_function: Callable[[], Callable[[T], R]],
    items: Sequence[T],
    processes: int,
    if_fatal: Callable[[T], R],
) -> Iterator[R]:
    """`if_fatal` gives the result for an item that kills the process which works on it."""
    left = dict(enumerate(items))
    while left:
        in_hand = multiprocessing.RawArray("i", [_NOTHING] * processes)
        try:
            for results in _in_one_pool(make_function, left, in_hand):
                for index, result in results.items():
                    del left[index]
                    yield result
        except BrokenProcessPool:
            # One death ends all the workers, so each item that was in hand is tried alone.
            suspects = [index for index in in_hand if index in left] or [*left][:1]
            for index in suspects:
                yield _alone(make_function, left.pop(index), if_fatal)


def _alone(make_function: Callable[[], Callable[[T], R]], item: T, if_fatal: Callable[[T], R]) -> R:
    try:
        (results,) = _in_one_pool(make_function, {0: item}, [_NOTHING])
    except BrokenProcessPool:
        return if_fatal(item)
    return results[0]


def _in_one_pool(
    make_function: Callable[[], Callable[[T], R]], items: dict[int, T], in_hand: Any
) -> Iterator[dict[int, R]]:
    """Each process keeps the index of the item that it is at in its slot of `in_hand`."""
    pairs = list(items.items())
    size = min(len(pairs) // (len(in_hand) * _TURNS) + 1, _LARGEST_BATCH)
    batches = [pairs[start : start + size] for start in range(0, len(pairs), size)]
    shared = make_function, batches, _Stretches(len(batches), len(in_hand)), in_hand
    with ProcessPoolExecutor(len(in_hand), initializer=_start, initargs=shared) as pool:
        turns = [pool.submit(_work) for _ in batches]
        try:
            yield from (turn.result() for turn in as_completed(turns))
        finally:
            pool.shutdown(cancel_futures=True)


def _start(
    make_function: Callable[[], Callable[[T], R]],
    batches: list[list[tuple[int, T]]],
    stretches: _Stretches,
    in_hand: Any,
) -> None:
    global _do_a_batch
    gc.disable()  # see garbage.py
    function, own = make_function(), stretches.claim()

    def do_a_batch() -> dict[int, R]:
        results = {}
        for index, item in batches[stretches.take(own)]:
            in_hand[own] = index
            results[index] = function(item)
        return results

    _do_a_batch = do_a_batch


def _work() -> dict[int, Any]:
    return _do_a_batch()
