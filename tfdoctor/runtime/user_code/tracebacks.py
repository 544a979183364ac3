"""The user's frames in a traceback."""

from __future__ import annotations

import re
import traceback

from tfdoctor.runtime.user_code.stack import Stack, of_entries, of_places


def of_error(error: BaseException) -> Stack:
    return of_entries(reversed(list(traceback.walk_tb(error.__traceback__))))


def of_text(text: str) -> Stack:
    """The error of a `py_func` or a generator carries its traceback in its message."""
    places = re.findall(r'File "(.+)", line (\d+)', text)
    return of_places((path, int(line)) for path, line in reversed(places))
