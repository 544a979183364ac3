"""The processor time that one file may take. A busy machine doesn't use it up."""

from __future__ import annotations

import os

_DEFAULT_SECONDS = 7
VARIABLE = "TFDOCTOR_FILE_SECONDS"


def allowed_seconds() -> int:
    """0 stands for no limit."""
    given = os.environ.get(VARIABLE, "")
    return int(given[:9]) if given.isdecimal() else _DEFAULT_SECONDS
