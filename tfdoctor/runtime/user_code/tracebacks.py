"""Reads an exception: the user's frames in its traceback, its classes, and its chain."""

from __future__ import annotations

import re
import traceback
from typing import Iterator

from tfdoctor.runtime.user_code.stack import Stack, of_entries, of_places


def of_error(error: BaseException) -> Stack:
    return of_entries(reversed(list(traceback.walk_tb(error.__traceback__))))


def of_text(text: str) -> Stack:
    """The error of a `py_func` or a generator carries its traceback in its message."""
    places = re.findall(r'File "(.+)", line (\d+)', text)
    return of_places((path, int(line)) for path, line in reversed(places))


def classes_of(error: BaseException) -> tuple[str, ...]:
    """The names of its class and of the bases, as an `except` clause may spell them."""
    return tuple(base.__name__ for base in type(error).__mro__)


def chain(error: BaseException | None) -> Iterator[BaseException]:
    """An exception and those that led to it."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
