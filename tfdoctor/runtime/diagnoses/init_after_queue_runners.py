"""Runners start before a variable or table that they read gets its value, whoever wins."""

from __future__ import annotations

from typing import Iterator

from tfdoctor.findings import Note
from tfdoctor.findings.advice.initialization import init_after_queue_runners
from tfdoctor.runtime.diagnoses import Diagnosis, examines
from tfdoctor.runtime.graphs import resources
from tfdoctor.runtime.inputs import pipelines
from tfdoctor.runtime.recording.records import SessionRecord
from tfdoctor.runtime.user_code.locations import RUNS, STARTS, locate


@examines(SessionRecord)
def late_initializer(record: SessionRecord) -> Iterator[Diagnosis]:
    late = [(read, read.written_by) for read in pipelines.early_reads(record) if read.written_by]
    if not late:
        return
    (first, initializer), *others = late
    evidence, failures = pipelines.consequences(record, [read for read, _ in late])
    if not failures:
        evidence.append(Note("no input thread has failed in this run, but only by its timing"))
    told = {initializer.stack}
    for read, run in others:
        if run.stack not in told:
            told.add(run.stack)
            subject = resources.describe(read.resource).subject
            message = f"the threads also read {subject}, which gets its value only here"
            evidence.append(Note(message, locate(run.stack, RUNS)))
    restores = filter(resources.is_restoring, resources.writers(first.resource))
    finding = init_after_queue_runners(
        resources.describe(first.resource),
        locate(first.start.stack, STARTS),
        locate(initializer.stack, RUNS),
        by_restore=record.attempted.first_run_of(restores) is initializer,
        evidence=evidence,
    )
    yield Diagnosis(finding, first.start.tick, failures)
