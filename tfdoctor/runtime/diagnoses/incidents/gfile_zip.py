"""`zipfile` or an `.npz` fails over a GFile, or leaves a broken archive in one."""

from __future__ import annotations

from typing import Iterator

from tfdoctor.errors.messages.files import Files
from tfdoctor.findings import Note
from tfdoctor.findings.advice.files import gfile_zip
from tfdoctor.runtime.diagnoses import Diagnosis, examines
from tfdoctor.runtime.recording.records import ArchiveUse, Failure
from tfdoctor.runtime.user_code import locations, spelling


@examines(ArchiveUse)
def archive_through_gfile(use: ArchiveUse) -> Iterator[Diagnosis]:
    failure = use.failure
    if failure is None:
        evidence = Note("no error was raised, but the archive that it left is broken")
    elif _comes_from_gfile(failure, use.writing):
        evidence = failure.note("this raised")
    else:
        return
    finding = gfile_zip(
        use.consumer,
        locations.locate(use.stack, [use.consumer.rpartition(".")[2]]),
        locations.locate(use.opened, locations.OPENS),
        writing=use.writing,
        failed=True,
        path=use.path,
        gfile=spelling.gfile_module(use.stack),
        evidence=[evidence],
    )
    # Skipping what can't be read is a recovery. A write that is passed over is lost data.
    is_certain = failure is None or (use.writing and failure.is_swallowed)
    explains = (failure,) if failure else ()
    yield Diagnosis(finding, use.tick, explains, None if is_certain else failure)


def _comes_from_gfile(failure: Failure, writing: bool) -> bool:
    """Not a missing file, a damaged archive or text mode, which fail with `open` too."""
    raised = failure.classes[0]
    if failure.symptom is Files.NEGATIVE_SEEK or raised == "OutOfRangeError":
        return True
    return writing and (
        failure.symptom is Files.NOT_OPEN_FOR_READING
        or raised == "NotFoundError"
        or (raised == "AttributeError" and "truncate" in failure.message)
    )
