"""What a caller of `check_paths` can choose."""

from __future__ import annotations

from typing import NamedTuple


class Options(NamedTuple):
    wants_trails: bool = False
    target_tf: str | None = None  # "1.15" or "2"; otherwise each project's own pin
