"""What a caller of `check_paths` can choose."""

from __future__ import annotations

from typing import NamedTuple


class Options(NamedTuple):
    wants_trails: bool = False
