"""A change as a unified diff of bytes, which `git apply` and `patch -p1` take."""

from __future__ import annotations

import difflib
import io
import os
import re
from collections.abc import Iterator

from tfdoctor.fixes.saving import Change

_NEEDS_QUOTES = re.compile(rb'[\0-\x1f\x7f"\\]')


def unified_diff(change: Change) -> Iterator[bytes]:
    name = os.fsencode(os.path.relpath(change.path).replace(os.sep, "/"))
    # For these tools, a bare CR doesn't end a line.
    before, after = (io.BytesIO(raw).readlines() for raw in (change.before, change.after))
    labels = _label(b"a/" + name), _label(b"b/" + name)
    for line in difflib.diff_bytes(difflib.unified_diff, before, after, *labels):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _label(name: bytes) -> bytes:
    escaped = _NEEDS_QUOTES.sub(lambda match: b"\\%03o" % match[0][0], name)
    if escaped != name:
        return b'"%s"' % escaped
    return name + b"\t" if b" " in name else name
