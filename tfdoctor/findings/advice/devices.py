"""Ops that can't run where they are pinned."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from tfdoctor.findings import ERROR, Finding, Location, Note

_RULE = "device-placement"
_LOCAL = "/job:localhost/replica:0/task:0"


class Pin(NamedTuple):
    """An op and its device, with as much of their origin as is known."""

    op: str
    device: str
    failed_at: Location | None = None
    pinned_at: Location | None = None
    built_at: Location | None = None
    imported_by: str = ""  # the function that brought it from a saved graph
    during_restore: bool = False
    tf: str = "tf"


def absent_device(pin: Pin, available: Sequence[str]) -> Finding:
    names = [name.replace(_LOCAL, "") for name in available]
    notes = [Note(f"the session has {', '.join(f'`{name}`' for name in names)}")] if names else []
    job = pin.device.partition("/job:")[2].partition("/")[0]
    kind, _, index = pin.device.rpartition("/device:")[2].partition(":")
    is_local = all(name.startswith(_LOCAL) for name in available)
    if not (pin.pinned_at or pin.built_at or pin.failed_at):
        repair = "choose one of the session's devices"
    elif pin.imported_by == "import_meta_graph":
        repair = "pass `clear_devices=True` to `import_meta_graph`"
    elif pin.imported_by:
        repair = 'before the import, set `node.device = ""` on every node of the GraphDef'
    elif job and job != "localhost" and is_local:  # soft placement doesn't cross jobs
        repair = "connect the session to the cluster with `server.target`, or remove the pin"
    elif job and not any(f"/job:{job}/" in name for name in available):
        repair = f"name a job of the cluster in place of `{job}`"
    elif job:
        repair = "pin it to a task and a device that the cluster has and `device_filters` allow"
    elif kind == "CPU" and index.isdigit():
        count = f'device_count={{"CPU": {int(index) + 1}}}'
        repair = f"give the session `config={pin.tf}.ConfigProto({count})`, or use `/cpu:0`"
    else:
        repair = f"{_soft_placement(pin)}, or pin it to a device that the session has"
    message = f"`{pin.op}` is pinned to `{pin.device}`, which this session doesn't have"
    return _finding(pin, message, notes, repair)


def no_kernel_on_device(pin: Pin) -> Finding:
    message = f"`{pin.op}` is pinned to `{pin.device}`, which has no kernel for it"
    repair = f'build it under `{pin.tf}.device("/cpu:0")`, or {_soft_placement(pin)}'
    return _finding(pin, message, [], repair)


def only_gpu_kernel(pin: Pin) -> Finding:
    message = f"`{pin.op}` has a kernel only for a GPU, and this session has none"
    repair = (
        "run it on a GPU, or use an op that has a CPU kernel; `allow_soft_placement` can't help"
    )
    return _finding(pin, message, [], repair)


def colocation_conflict(pin: Pin, other: str) -> Finding:
    message = f"`{pin.op}` must be on both `{pin.device}` and `{other}`"
    notes = [Note("an op shares the device of each variable it writes, and of `colocate_with`")]
    return _finding(pin, message, notes, "pin the op and those variables to one device")


def _soft_placement(pin: Pin) -> str:
    return f"give the session `config={pin.tf}.ConfigProto(allow_soft_placement=True)`"


def _finding(pin: Pin, message: str, evidence: list[Note], repair: str) -> Finding:
    place = pin.pinned_at or pin.built_at or pin.failed_at
    label = "this run fails"
    if pin.imported_by and pin.built_at:
        label = "the saved graph keeps the devices that it was built with"
    elif pin.pinned_at or pin.built_at:
        label = "pinned here" if pin.pinned_at else "built here"
    notes = list(evidence)
    if pin.built_at and pin.built_at != place:
        notes.append(Note("the op is built here", pin.built_at))
    if pin.failed_at and pin.failed_at != place:
        notes.append(
            Note("this run fails: a session places ops even if they aren't fetched", pin.failed_at)
        )
    if pin.during_restore:
        notes.append(
            Note("TensorFlow calls it a checkpoint mismatch, but never read the checkpoint")
        )
    return Finding(_RULE, ERROR, message, place, label, tuple(notes), repair)
