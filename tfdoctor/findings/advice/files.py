"""Wording for a GFile that is handed to code which expects a real file."""

from __future__ import annotations

import enum
from typing import Sequence

from tfdoctor.findings import ERROR, WARNING, Finding, Location, Note
from tfdoctor.findings.advice import pointing


class Remedy(enum.Enum):
    """The way out that fits the code at hand."""

    OPEN = "the path is local, so use the built-in `open`"
    COPY = "copy the GFile into a `tempfile.TemporaryFile` and read that"
    BUFFER = "write into an `io.BytesIO` and store its bytes through the GFile"
    STREAM = "wrap the GFile in an object that can't seek, so the archive is written in one pass"


def gfile_zip(
    consumer: str,
    used_at: Location | None,
    opened_at: Location | None,
    *,
    writing: bool,
    failed: bool = False,
    path: str | None = None,
    gfile: str = "tf.io.gfile",
    remedy: Remedy | None = None,
    evidence: Sequence[Note] = (),
) -> Finding:
    """`consumer` is the call that takes the GFile, and `failed` says that a run saw it fail."""
    archive = f"`{path}`" if path else "a zip archive"
    if writing:
        risk = (
            "a GFile can't seek while it writes: this raises `PermissionDeniedError` or"
            " `NotFoundError`, or leaves a broken archive"
        )
        remote = Remedy.BUFFER.value
    else:
        risk = (
            "through a GFile, a file under 22 bytes or an empty archive raises"
            " `InvalidArgumentError`, which zipfile doesn't handle; on Windows before"
            " TensorFlow 2.5, an archive of 2 GiB or more raises `OutOfRangeError`"
        )
        copy = "copy" if gfile.endswith("io.gfile") else "Copy"
        remote = f"`{gfile}.{copy}` it to a temporary file and read that"
    remote = remedy.value if remedy else remote
    either = f"use the built-in `open` for a local path; if the path may be remote, {remote}"
    return Finding(
        "gfile-zip",
        ERROR if writing or failed else WARNING,
        f"`{consumer}` {'writes' if writing else 'reads'} {archive} through a GFile",
        used_at,
        "this needs a real file",
        (*pointing("the GFile is opened here", opened_at), *evidence, Note(risk)),
        remote if remedy is Remedy.OPEN else either,
    )


def gfile_text_mode(
    opened_at: Location | None, used_at: Location | None, *, evidence: Sequence[Note] = ()
) -> Finding:
    return Finding(
        "gfile-text-mode",
        ERROR,
        "binary data is read through a GFile in text mode",
        opened_at,
        'the mode is "r", which is also the default',
        (
            Note("bytes are needed here", used_at),
            Note("on Python 3 the read decodes them as UTF-8, so it fails or returns a `str`"),
            *evidence,
        ),
        'open it with the mode `"rb"`',
    )
