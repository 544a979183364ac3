"""Only the end of a finite input can end a loop, and nothing catches it."""

from __future__ import annotations

from collections.abc import Iterator

from tfdoctor.findings import Finding
from tfdoctor.findings.advice.input_data import unhandled_end_of_input
from tfdoctor.static.checks import Check
from tfdoctor.static.engine.frames import Loop
from tfdoctor.static.engine.logic import FALSE
from tfdoctor.static.places import reached_from, tensorflow_name
from tfdoctor.static.tensorflow.queues import Source
from tfdoctor.static.tensorflow.sessions import How, Ran
from tfdoctor.static.verdicts import by_default


class EndOfInput(Check):
    def listen(self) -> None:
        self._drained: dict[Loop, tuple[Ran, Source]] = {}
        self.m.listen(Ran, self._ran)

    def _ran(self, ran: Ran) -> None:
        m = self.m
        if not m.loops or ran.session.handles_end_of_input or m.in_thread:
            return
        if any(each.handler_for("OutOfRangeError", "OpError") is not None for each in m.attempts):
            return
        if "caller" in m.context and any(frame.on_yield for frame in m.stack):
            return  # an unseen consumer may stop asking
        for source, guard in ran.sources.items():
            if by_default(m, m.logic.both(source.ends, guard)) != FALSE:
                for loop in m.loops:
                    if loop.began > max(source.made, self._rewound_at(ran, source)):
                        self._drained.setdefault(loop, (ran, source))

    def _rewound_at(self, ran: Ran, source: Source) -> int:
        """An epoch counter can be reset, but its queue stays closed."""
        provisions = ran.session.provisions if source.kind else ()
        return max(
            (p.time for p in provisions if p.how is not How.MANAGED and p.covers(source)), default=0
        )

    def conclude(self, saw_the_end: bool) -> Iterator[Finding]:
        for loop, (ran, source) in self._drained.items():
            # What follows a loop that nothing ends is never run, so a later rewind is inside it.
            if saw_the_end and not loop.bounded and self._rewound_at(ran, source) < loop.began:
                yield unhandled_end_of_input(
                    ran.site.location,
                    source.site.location,
                    tensorflow_name(ran.site.frame.source),
                    loop_at=loop.site.location,
                    evidence=reached_from(self.m, ran.site),
                )
