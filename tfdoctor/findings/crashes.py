"""Words a fault in tfdoctor itself."""

from __future__ import annotations

import os


def wants_tracebacks() -> bool:
    return bool(os.environ.get("TFDOCTOR_DEBUG"))


def describe_crash(error: Exception) -> str:
    import traceback

    our_places = [
        f"{frame.f_globals['__name__']}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").startswith("tfdoctor.")
    ]
    return (
        f"internal error at {our_places[-1]}: {type(error).__name__}: {error}"
        " (TFDOCTOR_DEBUG=1 shows the traceback)"
    )
