"""Counts and times batches, and shows the result."""

from __future__ import annotations

import sys
import time
from typing import Any, Iterator, Mapping

import numpy as np

from tfdoctor.findings import counted
from tfdoctor.report.text import display_width, encodable, printable


class Tally:
    def __init__(self, dtypes: Mapping[str, str]) -> None:
        self.batches = 0
        self._dtypes = dtypes
        self._sizes: dict[str, dict[int, list[tuple[int, int]]]] = {name: {} for name in dtypes}
        self._began = self._first = self._last = time.perf_counter()

    def add(self, batch: Mapping[str, Any]) -> None:
        self._last = time.perf_counter()
        if not self.batches:
            self._first = self._last
        self.batches += 1
        for name, value in batch.items():
            shape = _shape(value)
            ranges = self._sizes[name].get(len(shape)) or [(size, size) for size in shape]
            self._sizes[name][len(shape)] = [
                (min(low, size), max(high, size)) for (low, high), size in zip(ranges, shape)
            ]

    def lines(self) -> Iterator[str]:
        if not self.batches:
            return
        names = {name: encodable(printable(name), sys.stdout) for name in self._dtypes}
        name_width = max(map(display_width, names.values()))
        dtype_width = max(map(len, self._dtypes.values()))
        for name, dtype in self._dtypes.items():
            shapes = " or ".join(map(_spell, self._sizes[name].values()))
            gap = " " * (name_width - display_width(names[name]))
            yield f"{names[name]}{gap}  {dtype:{dtype_width}}  {shapes}"
        first_s = self._first - self._began
        # The first batch waits for graph optimization and for buffers to fill.
        timed, lasted = self.batches - 1, self._last - self._first
        rate = timed / lasted if timed and lasted else 1 / first_s
        yield (
            f"{counted(self.batches, 'batch', 'batches')}, {rate:,.1f} batches/s"
            f" (the first took {first_s:.2f} s)"
        )


def _shape(value: Any) -> tuple[int, ...]:
    if hasattr(value, "dense_shape"):
        return tuple(map(int, value.dense_shape))
    if hasattr(value, "nested_row_splits"):
        splits = value.nested_row_splits
        longest = (int(np.diff(each).max(initial=0)) for each in splits)
        return (len(splits[0]) - 1, *longest, *value.flat_values.shape[1:])
    return tuple(np.shape(value))


def _spell(ranges: list[tuple[int, int]]) -> str:
    sizes = [str(low) if low == high else f"{low}..{high}" for low, high in ranges]
    return f"({', '.join(sizes)}{',' if len(sizes) == 1 else ''})"
