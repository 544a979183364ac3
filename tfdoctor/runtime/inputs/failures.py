"""Traces an error in a pipeline to the user's step, and to the file or record behind it."""

from __future__ import annotations

import re
from typing import Iterator

from tfdoctor.errors.messages import NODE
from tfdoctor.errors.messages.input_data import MISSING, Input, headline
from tfdoctor.findings import Finding, Note
from tfdoctor.findings.advice import input_data as advice
from tfdoctor.runtime.graphs.graph import Op
from tfdoctor.runtime.inputs import contents, evidence, paths, replay, sources
from tfdoctor.runtime.inputs.flow import BATCHES, Flow, is_take, stage
from tfdoctor.runtime.inputs.sources import Listing, Source
from tfdoctor.runtime.recording.records import Failure
from tfdoctor.runtime.user_code import locations, tracebacks
from tfdoctor.runtime.user_code.locations import locate_op

_LONGEST_QUOTE = 300


def failed_ops(flow: Flow, failure: Failure) -> list[Op]:
    """Several, if the functions of different stages have an op of the name in the message."""
    node = re.search(NODE, failure.message)
    name = node.group("node") if node else ""
    named = [op for op in flow.ops if op.name == name]
    # An op inside a lowered `cond` is named by the path to it.
    named = named or [op for op in flow.ops if name.startswith(f"{op.name}/")]
    if "Cannot batch" in failure.message:
        return [op for op in flow.ops if stage(op) in BATCHES]
    return sorted(named, key=lambda op: not op.graph.building_function)


def explain(flow: Flow, failure: Failure, *, in_thread: bool, search: bool = True) -> Finding:
    """`search` allows reading the files, which may take seconds."""
    found = sources.sources(flow)
    ops = failed_ops(flow, failure)
    said = headline(failure.message)
    is_listing = failure.symptom is Input.NO_FILES or "MatchingFiles" in failure.message
    unmatched = sources.unmatched(flow) if is_listing else None
    if unmatched:
        return nothing_listed(unmatched)
    if failure.symptom is Input.MISSING_FILE:
        return _missing(said, found, ops)
    if failure.symptom is Input.NO_FILES:
        return advice.no_files((), locate_op(ops[0] if ops else None), evidence=[Note(said)])
    op = ops[0] if ops else None
    if found and (op is None or is_take(op)):
        op = found[0].op if failure.symptom is Input.DAMAGED_RECORDS else op
    culprit, notes = None, list(_candidates(found))
    for candidate, source in ((c, s) for c in ops or [op] for s in found if search):
        blamed = _blame(flow, source, candidate, failure)
        if blamed:
            culprit, notes = blamed[0], [blamed[1], Note("it is read here", locate_op(source.op))]
            op = op if candidate is None or is_take(candidate) else candidate
            break
    lines = said.splitlines() or [""]
    return advice.input_thread_failed(
        lines[0][:_LONGEST_QUOTE],
        locate_op(op or flow.ops[0]),
        in_thread=in_thread,
        culprit=culprit,
        symptom=failure.symptom.name if failure.symptom else "",
        evidence=[*_python_frame(said), *notes],
    )


def nothing_listed(listing: Listing) -> Finding:
    notes = [note for pattern in listing.patterns[:3] for note in evidence.about_pattern(pattern)]
    if not listing.patterns:
        notes += evidence.about_empty_list()
    shown = [paths.shown(pattern) for pattern in listing.patterns[:3]]
    return advice.no_files(shown, locate_op(listing.op), evidence=notes)


def _missing(said: str, found: list[Source], ops: list[Op]) -> Finding:
    path = said.partition(MISSING)[0]
    source = next((each for each in found if each.op in ops), found[0] if found else None)
    listed: tuple[str, ...] = ()
    notes = []
    for each in found:
        # The message has lost any space that the path begins with.
        names = [n for n in (each.listing.files if each.listing else ()) if n.lstrip() == path]
        if names and each.listing:
            path, source, listed = names[0], each, each.listing.files
            notes = [Note("the files are listed here", locate_op(each.listing.op))]
    return advice.missing_file(
        paths.shown(path),
        locate_op(source.op if source else next(iter(ops), None)),
        has_invisible=bool(paths.invisible(path)),
        evidence=[*evidence.about_missing(path, listed), *notes],
    )


def _blame(flow: Flow, source: Source, op: Op | None, failure: Failure) -> tuple[str, Note] | None:
    if source.form is None or source.listing is None:
        return None
    if failure.symptom is Input.DAMAGED_RECORDS:
        damage = contents.first_damage(source.listing.files, source.form)
        return (paths.shown(damage.path), Note(f"that file {damage}")) if damage else None
    record = op and replay.failing_record(flow, source, op, headline(failure.message))
    if not record:
        return None
    kind = source.form.kind
    return evidence.name_record(record, kind), evidence.about_record(record, kind)


def _candidates(found: list[Source]) -> Iterator[Note]:
    for source in found[:2]:
        files = source.listing.files if source.listing else ()
        known = (
            f"the candidates are {evidence.some(files)}"
            if files
            else ("the names of the files are not constants of the graph")
        )
        yield Note(f"the record at fault could not be established; {known}", locate_op(source.op))


def _python_frame(said: str) -> Iterator[Note]:
    raised_at = locations.locate(tracebacks.of_text(said))
    if raised_at:
        yield Note("the Python code raised it here", raised_at)
