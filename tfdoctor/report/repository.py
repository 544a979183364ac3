"""Places as a code host knows them: by the path from the repository's root, and the file's line."""

from __future__ import annotations

import functools
import os
import re
from pathlib import Path, PurePath, PureWindowsPath

from tfdoctor.findings import Location

_WINDOWS_ROOT = re.compile(r"[A-Za-z]:[\\/]|\\\\")


def path_from_root(path: str) -> PurePath:
    """Absolute only if neither a repository nor the working directory holds the file."""
    if path.startswith("<"):  # such as <stdin>
        return PurePath(path)
    if not os.path.exists(path):  # a log may come from another system
        if _WINDOWS_ROOT.match(path):
            return PureWindowsPath(path)
        path = path.replace("\\", "/")
    file, here = Path(os.path.abspath(path)), Path.cwd()
    for root in (_repository_around(here), _repository_around(file.parent), here):
        if root is not None and root in file.parents:
            return file.relative_to(root)
    return file


def span_in_file(location: Location) -> Location:
    """Always has both lines. In a notebook, they are those of its JSON."""
    if location.cell is not None:
        from tfdoctor.source.notebook_lines import line_in_file

        location = Location(location.path, line_in_file(location))
    line = location.line or 1
    return location._replace(line=line, end_line=location.end_line or line)


@functools.lru_cache(maxsize=None)
def _repository_around(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)
