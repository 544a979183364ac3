"""Places as a code host knows them: by the path from the repository's root, and the file's line."""

from __future__ import annotations

import os
import re
from pathlib import Path, PurePath, PureWindowsPath
from typing import Sequence

from tfdoctor.findings import Finding, Location

_WINDOWS_ROOT = re.compile(r"[A-Za-z]:[\\/]|\\\\")


def root_of(findings: Sequence[Finding]) -> Path:
    """The repository that we are in, or the one that holds the findings, or else where we are."""
    here = Path.cwd()
    paths = {finding.location.path for finding in findings if finding.location}
    folders = {Path(os.path.abspath(path)).parent for path in paths if os.path.exists(path)}
    theirs = set(map(_repository_around, folders))
    ours = _repository_around(here)
    if ours and any(ours in (folder, *folder.parents) for folder in folders):
        return ours
    return (theirs.pop() if len(theirs) == 1 else None) or ours or here


def path_from_root(path: str, root: Path) -> PurePath:
    """Absolute for a file outside it."""
    if path.startswith("<"):  # such as <stdin>
        return PurePath(path)
    if not os.path.exists(path):  # a log may come from another system
        if _WINDOWS_ROOT.match(path):
            return PureWindowsPath(path)
        path = path.replace("\\", "/")
    file = Path(os.path.abspath(path))
    return file.relative_to(root) if root in file.parents else file


def span_in_file(location: Location) -> Location:
    """Always has both lines. In a notebook, they are those of its JSON."""
    if location.cell is not None:
        from tfdoctor.source.notebook_lines import line_in_file

        location = Location(location.path, line_in_file(location))
    line = location.line or 1
    return location._replace(line=line, end_line=location.end_line or line)


def _repository_around(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)
