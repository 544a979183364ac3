"""Traces a placement error to the line that pinned or imported the op."""

from __future__ import annotations

from tfdoctor.errors.messages import devices as messages
from tfdoctor.errors.messages.devices import Devices
from tfdoctor.findings import Finding
from tfdoctor.findings.advice import devices as advice
from tfdoctor.runtime.graphs import graph
from tfdoctor.runtime.graphs.graph import Op
from tfdoctor.runtime.hooks.devices import import_of
from tfdoctor.runtime.recording.records import Failure, SessionRecord
from tfdoctor.runtime.user_code import locations, spelling, stack
from tfdoctor.runtime.user_code.stack import Site, Stack


def explain(record: SessionRecord, failure: Failure) -> Finding:
    assert failure.reading is not None  # it has a symptom
    name = failure.reading.names[0]
    details = messages.details(failure.reading.quote)
    pin = advice.Pin(
        name,
        details.get("device", ""),
        failed_at=locations.locate(failure.stack, locations.RUNS),
        during_restore=any("restore_all" in fetched for fetched in failure.fetched),
        tf=spelling.spell(failure.stack).tf,
    )
    op = graph.find_op(record.graph, name)  # None for one inside a function
    if op is not None:
        pin = _with_origin(pin, op)
    if failure.symptom is Devices.NO_KERNEL_ON_DEVICE:
        return advice.no_kernel_on_device(pin)
    if failure.symptom is Devices.ONLY_GPU_KERNEL:
        return advice.only_gpu_kernel(pin._replace(pinned_at=None))
    if failure.symptom is Devices.COLOCATION_CONFLICT:
        return advice.colocation_conflict(pin, details["other"])
    return advice.absent_device(pin, details.get("available", "").replace(",", " ").split())


def _with_origin(pin: advice.Pin, op: Op) -> advice.Pin:
    # A variable's initializer has no device of its own, and follows the variable.
    names = (group.decode().partition("@")[2] for group in op.colocation_groups())
    leaders = graph.find_ops(op.graph, names)
    holder = next((each for each in (op, *leaders) if each.device), op)
    pinned = _pinned_at(holder)
    imported = import_of(holder)
    if imported and not pinned:
        place = locations.locate(imported.stack, [imported.function])
        return pin._replace(op=holder.name, built_at=place, imported_by=imported.function)
    return pin._replace(
        op=holder.name,
        pinned_at=locations.locate(pinned, ["device"]),
        built_at=locations.locate_op(holder),
    )


def _pinned_at(op: Op) -> Stack:
    """The innermost `with tf.device` of the user's own."""
    own_files = {site.path for site in stack.of_op(op)}
    sites = [Site(each.filename, each.lineno) for each in op._device_assignments if each.obj]
    return tuple(site for site in sites if site.path in own_files)[:1]
