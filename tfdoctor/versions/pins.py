"""Reads which TensorFlow a project requires, as pip, Poetry, Pipenv or conda would write it."""

from __future__ import annotations

import re
from typing import Iterable

from tfdoctor.findings import Location
from tfdoctor.versions.targets import Release, Target

_CLAUSE = r"(?:[<>=!~^]=?=?)? *\d+(?:\.[\w*]+)*"
_REQUIREMENT = (
    r"""(?im)(?:^[ \t-]*|["']|::|_requires *= *)tensorflow(?:[-_](?:gpu|cpu|macos|intel|rocm))?"""
    r"""(?:\[[\w, -]*\])?(?:["']? *= *(?:\{[^}\n]*?version *= *)?["']| *\(?(?! *\d))"""
    rf"""(?:(?P<versions>{_CLAUSE}(?: *(?:,|\|\|)? *(?=[<>=!~^]){_CLAUSE})*)|(?=[*;"']|$))"""
)
_MINORS = [(0, 12), *((1, n) for n in range(16)), *((2, n) for n in range(100))]
# The names of the files that may hold a pin.
REQUIREMENTS_FILES = (
    r".*requirements.*\.(txt|in)|pyproject\.toml|setup\.(py|cfg)|Pipfile|environment\.yml"
)


def pinned_target(files: Iterable[tuple[str, str]]) -> Target | None:
    """From the paths and texts of a folder's files. None if none of them requires TensorFlow."""
    releases: set[Release] = set()
    pinned_at = None
    is_required = has_tf_keras = False
    for path, commented in files:
        text = re.sub(r"#.*", "", commented)
        has_tf_keras = has_tf_keras or bool(re.search(r"(?i)\btf[-_]keras\b", text))
        for match in re.finditer(_REQUIREMENT, text) if "tensorflow" in text.lower() else ():
            is_required = True
            if re.match(r" *;", text[match.end() :]) and not match["versions"]:
                releases |= Target().releases  # unpinned under a marker of its own
            if match["versions"]:
                releases |= _allowed(match["versions"])
                pinned_at = pinned_at or Location(path, text.count("\n", 0, match.end()) + 1)
    if releases:
        return Target(frozenset(releases), has_tf_keras, pinned_at)
    return Target(has_tf_keras=has_tf_keras) if is_required else None


def _allowed(versions: str) -> set[Release]:
    allowed = {
        Release.of(*minor)
        for alternative in versions.split("||")
        for minor in _MINORS
        if all(_admits(clause, minor) for clause in re.findall(_CLAUSE, alternative))
    }
    # Nobody who wrote `<2` meant 0.12.
    return allowed - {Release.ZERO} or allowed


def _admits(clause: str, minor: tuple[int, int]) -> bool:
    """Whether a clause such as `>=2.4.1` admits any patch release of a minor version."""
    operator = re.sub(r"\s*\d.*", "", clause).strip()
    numbers = tuple(int(each) for each in re.findall(r"(?<![a-z\d])\d+", clause))
    bound = max((*numbers, 0)[:2], _MINORS[0])
    if operator == "<":
        return minor < bound or (minor == bound and any(numbers[2:]))
    if operator == "<=":
        return minor <= bound
    if operator in (">", ">="):
        return minor >= bound
    if operator == "^" or (operator == "~=" and len(numbers) < 3):
        return minor >= bound and minor[0] == bound[0]
    return operator == "!=" or minor == bound or (len(numbers) == 1 and minor[0] == bound[0])
