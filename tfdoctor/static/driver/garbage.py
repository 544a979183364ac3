"""Collects garbage between entry points, rather than during them.

Almost all that the interpreter makes lives until its entry point ends, so automatic collections
would only visit it over and over.
"""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BEFORE_COLLECTING = 3_000  # few enough to be in the processor's cache still


@contextmanager
def collecting_by_hand() -> Iterator[None]:
    was_automatic = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_automatic:
            gc.enable()


@contextmanager
def collected_after() -> Iterator[None]:
    """Only what is made inside is looked at. What planning made before it is all still in use."""
    gc.freeze()
    gc.unfreeze()  # which makes it old, without a visit
    yield
    gc.collect(0)


def collect() -> None:
    # What is new is either garbage or syntax, which has no cycles, so one look is enough.
    if gc.get_count()[0] > _OBJECTS_BEFORE_COLLECTING:
        gc.collect(0)
