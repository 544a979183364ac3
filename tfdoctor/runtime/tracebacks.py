"""The user's frames in a traceback."""

from __future__ import annotations

import re
import traceback

from tfdoctor.runtime.stack import Stack, _users, of_entries


def of_error(error: BaseException) -> Stack:
    return of_entries(reversed(list(traceback.walk_tb(error.__traceback__))))


def of_text(text: str) -> Stack:
    """The error of a `py_func` or a generator carries its traceback in its message."""
    places = re.findall(r'File "(.+)", line (\d+)', text)
    return _users((path, int(line)) for path, line in reversed(places))
