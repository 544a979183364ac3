"""From a failure to the faults that could have caused it, the likeliest first."""

from __future__ import annotations

from typing import NamedTuple

from tfdoctor.findings import Finding


class Suspect(NamedTuple):
    finding: Finding
    why: str = ""  # what speaks for it; empty where the log leaves no doubt
