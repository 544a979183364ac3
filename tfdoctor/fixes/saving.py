"""Writes repaired files so that nothing can be lost."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from tfdoctor.fixes.pages import DeclinedError
from tfdoctor.source.reading import shown


class Change(NamedTuple):
    path: str  # with no symbolic link in it
    before: bytes
    after: bytes


def within(files: Iterable[str], given: Iterable[str]) -> set[str]:
    """The real paths that may be written. A link met in a folder may lead anywhere."""
    named = set(map(os.path.abspath, given))
    return {os.path.realpath(path) for path in files if path in named or not os.path.islink(path)}


def require_writable(path: str) -> None:
    """Replacing a file takes only the right to write its folder, which would pass over its mode."""
    if not os.access(path, os.W_OK):
        raise DeclinedError(f"{shown(path)} is read-only")
    if os.stat(path).st_nlink > 1:
        raise DeclinedError(f"{shown(path)} has other hard links, which replacing it would cut")


def save(changes: list[Change]) -> None:
    """All of them or none. Each file holds its old bytes or its new ones at every moment."""
    with ExitStack() as drafts:
        try:
            new, old = {}, {}
            for path, before, after in changes:
                new[path] = _draft(path, after, drafts)
                if len(changes) > 1:  # written now, as the disk may be full when it is needed
                    old[path] = _draft(path, before, drafts)
            for path, before, _ in changes:
                if Path(path).read_bytes() != before:
                    raise DeclinedError(f"{shown(path)} changed since it was read")
            with ExitStack() as undo:
                for path, draft in new.items():
                    os.replace(draft, path)
                    if old:
                        undo.callback(os.replace, old[path], path)
                undo.pop_all()
        except OSError as error:
            reason = (error.strerror or str(error)).lower()
            raise DeclinedError(f"{shown(path)} can't be written: {reason}") from None


def _draft(path: str, content: bytes, drafts: ExitStack) -> str:
    """A file beside this one, with its owner, mode and extended attributes."""
    descriptor, draft = tempfile.mkstemp(prefix=".tfdoctor-", dir=os.path.dirname(path))
    drafts.callback(_discard, draft)
    with open(descriptor, "wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(descriptor)
    old, new = os.stat(path), os.stat(draft)
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        os.chown(draft, old.st_uid, old.st_gid)
    shutil.copystat(path, draft)
    os.utime(draft)
    return draft


def _discard(draft: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(draft)
