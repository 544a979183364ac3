"""Gets a file's bytes, within the limits on its size. It needs no parser."""

from __future__ import annotations

import os
import stat

from tfdoctor.findings import Location, Problem

MAX_SOURCE_MB = 8
MAX_NOTEBOOK_MB = 200  # outputs included; the code has the limit of any source file
NOTEBOOK_SUFFIX = ".ipynb"


class UnreadableError(Exception):
    def __init__(self, path: str, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.problem = Problem(Location(shown(path), line), message)


def shown(path: str) -> str:
    """An absolute path as reports give it: relative, if it is below the working directory."""
    return path.removeprefix(os.path.join(os.getcwd(), ""))


def read_bytes(path: str, limit_mb: int) -> bytes:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError(path, "not a regular file")
        if status.st_size > limit_mb << 20:
            raise UnreadableError(path, f"larger than the limit of {limit_mb} MB")
        with open(path, "rb") as stream:
            return stream.read()
    except OSError as error:
        raise UnreadableError(path, (error.strerror or str(error)).lower()) from None
