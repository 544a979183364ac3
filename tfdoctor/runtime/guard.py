"""Keeps a failure inside tfdoctor away from the program that it watches."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import traceback
from typing import Any, Callable, TypeVar

Result = TypeVar("Result")

_reported: set[str] = set()


def guarded(function: Callable[..., Result]) -> Callable[..., Result | None]:
    """The same function, returning None where it would raise, and saying so once."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Result | None:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            with contextlib.suppress(Exception):  # stderr may be closed
                _report(function.__qualname__, error)
            return None

    return call


def _report(place: str, error: Exception) -> None:
    if place in _reported:
        return
    _reported.add(place)
    print(
        f"tfdoctor: internal error in {place} ({error!r}); the program goes on, but a fault may"
        " be missed. TFDOCTOR_DEBUG=1 shows the traceback.",
        file=sys.stderr,
    )
    if os.environ.get("TFDOCTOR_DEBUG"):
        traceback.print_exc()
