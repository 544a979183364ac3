"""A pipeline is refused while it is built, because its list of files is empty."""

from __future__ import annotations

from typing import Iterator

from tfdoctor import errors
from tfdoctor.errors.messages.input_data import Input
from tfdoctor.runtime.diagnoses import Diagnosis, examines
from tfdoctor.runtime.recording.history import tick
from tfdoctor.runtime.user_code import tracebacks
from tfdoctor.runtime.user_code.locations import locate


@examines(BaseException)
def empty_list(error: BaseException) -> Iterator[Diagnosis]:
    reading = errors.read(str(error)) if isinstance(error, ValueError) else None
    if reading is None or reading.symptom is not Input.NO_FILES:
        return
    from tfdoctor.findings.advice.input_data import no_files
    from tfdoctor.runtime.inputs import evidence

    notes = list(evidence.about_empty_list())
    yield Diagnosis(no_files((), locate(tracebacks.of_error(error)), evidence=notes), tick())
