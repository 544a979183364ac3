"""All that decides a file's report, apart from the source that it reads."""

from __future__ import annotations

from typing import NamedTuple

Overlay = tuple[tuple[str, bytes], ...]  # paths, and bytes to read there instead of the disk's


class Options(NamedTuple):
    wants_trails: bool = False
    target_tf: str | None = None  # "1.15" or "2"; otherwise each project's own pin
    wants_evidence: bool = False  # for the cache
