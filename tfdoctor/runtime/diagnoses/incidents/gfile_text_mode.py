"""Binary data is read through a GFile in text mode: it fails to decode, or arrives as `str`."""

from __future__ import annotations

import re
import traceback
from typing import Iterator

from tfdoctor import errors
from tfdoctor.errors.messages.files import Files
from tfdoctor.findings import Finding, Note
from tfdoctor.runtime.diagnoses import Diagnosis, examines
from tfdoctor.runtime.recording.file_uses import TextRead, latest
from tfdoctor.runtime.user_code import tracebacks
from tfdoctor.runtime.user_code.locations import OPENS, locate
from tfdoctor.runtime.user_code.stack import Stack


@examines(TextRead)
def undecodable(read: TextRead) -> Iterator[Diagnosis]:
    if read.failure:
        from tfdoctor.runtime.inputs import paths

        note = Note(f"reading {paths.shown(read.path)} raised `UnicodeDecodeError`")
        yield Diagnosis(_word(read, read.stack, note), read.tick, (read.failure,), read.failure)


@examines(BaseException)
def text_where_bytes_are_needed(error: BaseException) -> Iterator[Diagnosis]:
    read = latest.text
    reading = errors.read(str(error)) if isinstance(error, TypeError) else None
    if read is None or reading is None or reading.symptom is not Files.NEEDS_BYTES:
        return
    used = tracebacks.of_error(error)
    if used and _is_given_directly(error, used, read):
        from tfdoctor.runtime.inputs import paths

        note = Note(f"{paths.shown(read.path)} arrived as `str`, which raised `TypeError`")
        yield Diagnosis(_word(read, used, note), read.tick)


def _is_given_directly(error: BaseException, used: Stack, read: TextRead) -> bool:
    """Whether the failing line did the read, or names the very string that was read."""
    if used[:1] == read.stack[:1]:
        return True
    place = locate(used)
    names = re.findall(r"\w+", place.source_line if place else "")
    values = (
        frame.f_locals.get(name)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if (frame.f_code.co_filename, line) == tuple(used[0][:2])
        for name in names
    )
    return any(isinstance(each, str) and (id(each), len(each)) == read.identity for each in values)


def _word(read: TextRead, used: Stack, note: Note) -> Finding:
    from tfdoctor.findings.advice.files import gfile_text_mode

    opened_at = locate(read.opened or read.stack, OPENS)
    return gfile_text_mode(opened_at, locate(used), evidence=[note])
