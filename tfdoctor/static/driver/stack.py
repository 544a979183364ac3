"""Gives the interpreter's deep recursion one block of memory to run in.

From 3.11, CPython keeps its frames in blocks of 16 kB, and frees each as soon as it is left. So a
recursion that hovers at a block's edge maps and unmaps it over and over.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def with_room(function: Callable[..., T], *arguments: object) -> T:
    return function(*arguments)


# A frame of just over a power of two gets a block of twice that, and its callees use the rest.
with_room.__code__ = with_room.__code__.replace(co_stacksize=1 << 14)
