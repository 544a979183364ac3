"""An exception as a subject of diagnosis, with the frames that it passed through."""

from __future__ import annotations

import os
import traceback
from types import FrameType
from typing import Any, Iterator

from tfdoctor import errors
from tfdoctor.findings import Finding
from tfdoctor.runtime.diagnoses import Diagnosis
from tfdoctor.runtime.recording.history import tick
from tfdoctor.runtime.recording.records import Failure
from tfdoctor.runtime.user_code import handlers, stack, tracebacks
from tfdoctor.runtime.user_code.handlers import Handler


class Raised:
    """Made only for an error that the program doesn't handle, as reading locals prolongs them."""

    def __init__(self, error: BaseException, *, ends_thread: bool = False) -> None:
        self.error = error
        self.ends_thread = ends_thread
        self.message = str(getattr(error, "message", error))
        self.reading = errors.read(self.message)
        self.symptom = self.reading.symptom if self.reading else None
        self.name = self.reading.names[0] if self.reading and self.reading.names else ""
        self._entries = list(reversed(list(traceback.walk_tb(error.__traceback__))))
        if self._entries:  # the callers that it has not reached yet
            callers = stack.frames(self._entries[-1][0].f_back)
            self._entries.extend((frame, frame.f_lineno) for frame in callers)
        self.stack = stack.of_entries(self._entries)
        if "in user code:" in self.message:  # AutoGraph moves the inner frames into the message
            self.stack = (*tracebacks.of_text(self.message), *self.stack)

    @staticmethod
    def behind(last: BaseException, *, ends_thread: bool = False) -> Iterator[Raised]:
        """An exception and those that led to it, but for any that the program had dealt with."""
        seen = set()
        error: BaseException | None = last
        while error is not None and id(error) not in seen:
            seen.add(id(error))
            raised = Raised(error, ends_thread=ends_thread)
            yield raised
            if raised.symptom is not None:
                return  # TensorFlow words some errors twice
            earlier = error.__context__
            if error.__cause__ or earlier is None:
                error = error.__cause__
            else:
                is_fatal = isinstance(error, SystemExit) or _is_unhandled(earlier)
                error = earlier if is_fatal else None

    def locals_in(self, file: str, *functions: str) -> list[dict[str, Any]]:
        """Of the calls to these functions of one of TensorFlow's files, innermost first."""
        return [
            frame.f_locals
            for frame, _ in self._entries
            if frame.f_code.co_name in functions
            and os.path.basename(frame.f_code.co_filename) == file
            and (frame.f_globals.get("__name__") or "").startswith("tensorflow")
        ]

    def user_frames(self) -> list[tuple[FrameType, stack.Site]]:
        places = ((frame, stack.Site(frame.f_code.co_filename, n)) for frame, n in self._entries)
        return [(frame, site) for frame, site in places if site in self.stack]

    def diagnose(self, finding: Finding) -> Diagnosis:
        # Timed now, so that a finding about the input thread that it killed comes first.
        failure = Failure.of(self.error)
        return Diagnosis(finding, tick(), (failure,) if failure else ())


def _is_unhandled(error: BaseException) -> bool:
    """Whether it was on its way out, through a `finally` or a `with`, when another replaced it."""
    return handlers.handler_of(error) is Handler.NONE
