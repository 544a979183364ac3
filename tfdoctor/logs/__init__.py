"""`tfdoctor explain`: from a saved log to findings, without TensorFlow."""

from __future__ import annotations

from typing import BinaryIO, NamedTuple

from tfdoctor.findings import Finding, Location, Note
from tfdoctor.logs.parsing import parse
from tfdoctor.logs.ranking import Cause, judge
from tfdoctor.logs.scanning import Scanner, UnreadableLog
from tfdoctor.logs.wording import Wording

__all__ = ["Explanation", "UnreadableLog", "explain"]

MOST_SUSPECTS = 5


class Explanation(NamedTuple):
    findings: list[Finding]  # the cause first
    omitted: int  # causes for which there was no room
    unknown: list[tuple[Note, Location | None]]  # each error, and the user's line that raised it
    survived: list[Note]
    is_complete: bool  # false if the log has too many different errors to look at each


def explain(stream: BinaryIO, log_name: str) -> Explanation:
    scanner = Scanner(stream)
    verdicts = [judge(run) for run in parse(scanner.excerpts())][::-1]
    wording = Wording(log_name, scanner.repeats)

    # The last run comes first. A job that restarts meets the same fault again.
    causes: dict[object, tuple[Cause, bool]] = {}
    for age, verdict in enumerate(verdicts):
        for cause in verdict.causes:
            key = (cause.suspects[0].finding.rule, cause.failure.symptom)
            causes.setdefault(key, (cause, age > 0))

    findings: list[Finding] = []
    kept = list(causes.values())[:MOST_SUSPECTS]
    for index, (cause, is_earlier) in enumerate(kept):
        room = MOST_SUSPECTS - len(findings) - len(kept[index + 1 :])
        shown = min(room, len(cause.suspects))
        findings += [wording.finding(cause, n, shown, is_earlier=is_earlier) for n in range(shown)]

    unknown = {each.said: each for verdict in verdicts[::-1] for each in verdict.unknown}
    survived = [each for verdict in verdicts for each in verdict.survived]
    return Explanation(
        findings,
        len(causes) - len(kept),
        [
            (wording.quotation("unknown error", each), each.raised_at or each.built_at)
            for each in list(unknown.values())[-MOST_SUSPECTS:]
        ],
        [wording.quotation("no traceback follows", each) for each in survived[:MOST_SUSPECTS]],
        scanner.is_complete,
    )
