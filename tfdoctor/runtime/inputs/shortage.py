"""Establishes that an input holds too little for a single step."""

from __future__ import annotations

from tfdoctor.findings import Finding, Note, counted
from tfdoctor.findings.advice import input_data as advice
from tfdoctor.runtime.inputs import evidence, sources
from tfdoctor.runtime.inputs.failures import nothing_listed
from tfdoctor.runtime.inputs.flow import Flow, stage
from tfdoctor.runtime.user_code.locations import locate_op


def explain(flow: Flow) -> Finding | None:
    unmatched = sources.unmatched(flow)
    if unmatched:
        return nothing_listed(unmatched)
    batch = sources.full_batch(flow)
    supply = sources.supply(flow, batch[0] if batch else 1)
    if supply is None:
        return None
    listing = supply.listing
    if listing and not listing.files:
        return nothing_listed(listing)
    if listing and supply.size == 0:
        listed = Note("the files are listed here", locate_op(listing.op))
        files = evidence.some(listing.files)
        return advice.no_records(files, supply.unit, locate_op(supply.op), evidence=[listed])
    passes, limit = sources.passes(flow)
    if batch is None:
        return None
    size, batcher = batch
    if stage(batcher) and limit and flow.ops.index(limit) < flow.ops.index(batcher):
        passes = 1  # it repeats the batches, not the records
    if passes is None or supply.size * passes >= size:
        return None
    amount = counted(supply.size, supply.unit)
    notes = [
        Note(
            f"the input is {evidence.some(listing.files)}" if listing else "this is the input",
            locate_op(supply.op),
        )
    ]
    if limit is not None:
        notes.append(Note(f"it is read for {counted(passes, 'epoch')}", locate_op(limit)))
    return advice.short_input(
        amount if passes == 1 else f"{amount} for {passes} epochs",
        size,
        locate_op(batcher),
        is_dataset=bool(stage(batcher)),
        evidence=notes,
    )


def explain_cycling(flow: Flow) -> Finding:
    """For a reader that is seen to go round its files, whether or not they can be examined."""
    reader = sources.sources(flow)[0]
    files = evidence.some(reader.listing.files) if reader.listing else "the files that it is given"
    return explain(flow) or advice.no_records(files, "record", locate_op(reader.op))
