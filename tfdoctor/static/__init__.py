"""Finds faults in source, without importing or running it."""

from __future__ import annotations

from collections.abc import Iterable

from tfdoctor.settings import Choices
from tfdoctor.settings.lookup import Lookup
from tfdoctor.static.linter import Linter
from tfdoctor.static.options import Options
from tfdoctor.static.reports import Trail
from tfdoctor.static.results import CheckResult

__all__ = ["CheckResult", "Linter", "Options", "Trail", "check_paths"]

_DEFAULTS = Options()


def check_paths(paths: Iterable[str], options: Options = _DEFAULTS) -> CheckResult:
    """A check that reads no configuration."""
    lookup = Lookup(Choices(target_tf=options.target_tf), is_isolated=True)
    return Linter(lookup, wants_trails=options.wants_trails).check(paths)
