"""The versions of TensorFlow that a program is meant for."""

from __future__ import annotations

import enum
import re
from typing import NamedTuple

from tfdoctor.findings import Location


class Release(enum.IntEnum):
    ZERO = 0
    ONE = 1
    EARLY_TWO = 2  # up to 2.15: with Keras 2 and Estimator
    TWO = 3

    @staticmethod
    def of(major: int, minor: int) -> Release:
        return Release(major) if (major, minor) < (2, 16) else Release.TWO


class Target(NamedTuple):
    """Only what fails on every one of the releases is a fault."""

    releases: frozenset[Release] = frozenset({Release.ONE, Release.EARLY_TWO, Release.TWO})
    has_tf_keras: bool = False
    pinned_at: Location | None = None

    @staticmethod
    def of_version(version: str) -> Target:
        """For a version such as "1.15.5". "2" is the newest."""
        major, minor, *_ = map(int, re.findall(r"\d+", f"{version}.99"))
        return Target(frozenset({Release.of(major, minor)}))

    @property
    def starts_eager(self) -> bool:
        return min(self.releases) >= Release.EARLY_TWO
