"""Lines for the user that are no findings."""

from __future__ import annotations

import sys

from tfdoctor.runtime.guard import guarded


@guarded
def say(message: str) -> None:
    from tfdoctor.report.text import one_line

    print(f"tfdoctor: {one_line(message)}", file=sys.stderr, flush=True)
