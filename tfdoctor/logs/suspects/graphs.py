"""Graphs that could not be built, traced or placed."""

from __future__ import annotations

import re

from tfdoctor.errors.messages.building import Building
from tfdoctor.errors.messages.devices import Devices, details
from tfdoctor.errors.messages.functions import Functions
from tfdoctor.findings.advice import building, devices, functions
from tfdoctor.findings.advice.functions import Traced
from tfdoctor.logs.failures import Failure
from tfdoctor.logs.frames import passes_through
from tfdoctor.logs.suspects import Suspect
from tfdoctor.logs.suspects.state import SLOT

_METRICS = frozenset(("loss", "cost", "acc", "accuracy"))
_KERAS_STEP = r"\.make_(?:train|test|predict)_function\.|_make_(?:execution_)?function\."


def failed_build(failure: Failure) -> list[Suspect]:
    symptom, name, place, tf = failure.symptom, failure.name, failure.raised_at, failure.spelling.tf
    if symptom is Building.GRAPH_TOO_LARGE:
        why = "the graph outgrew its limit; one huge constant does that too"
        return [Suspect(building.ops_in_loop(None, None), why)]
    if symptom is Building.TENSOR_AS_BOOL:
        between_runs = failure.run.has_steps or _compares_a_metric(failure.source)
        finding = building.tensor_as_bool(place, None, tf, between_runs=between_runs)
    elif symptom is Building.VARIABLE_EXISTS:
        finding = building.variable_exists(name, place, None, tf)
    elif symptom is Building.VARIABLE_ABSENT:
        is_slot = bool(re.search(SLOT, name.rstrip("/")))
        finding = building.variable_absent(name, place, None, tf, is_slot=is_slot)
    elif symptom is Building.VARIABLE_DIFFERS:
        finding = building.variable_differs(name, place, None)
    elif symptom is Building.NO_GRADIENT_FOR_OP:
        finding = building.gradient_cut(place, name, None)
    elif symptom is Building.NO_GRADIENTS:
        finding = building.no_gradients(place)
    else:
        return []
    return [Suspect(finding)]


def _compares_a_metric(source: str) -> bool:
    words = re.findall("[a-z]+", source.lower())
    return bool(_METRICS.intersection(words) and re.search("[<>=]", source))


def failed_trace(failure: Failure) -> list[Suspect]:
    symptom, place = failure.symptom, failure.raised_at
    if symptom is Functions.RETRACED:
        if re.search(_KERAS_STEP, failure.name):  # each new model traces its own
            return []
        why = "TensorFlow warns of it, but also for a few functions that are each traced once"
        return [Suspect(functions.retracing(None, name=failure.name.rpartition(".")[2]), why)]
    if symptom is Functions.VARIABLE_ON_LATER_TRACE:
        return [Suspect(functions.variable_in_function(place))]
    if symptom is Functions.OUT_OF_SCOPE:
        traced = Traced.FUNCTION
        if re.search(r"\bwhile[/_ ]", failure.event.text):
            traced = Traced.LOOP
        elif re.search(r"\bcond[/_]|not fetchable", failure.event.text):
            traced = Traced.BRANCH
        return [Suspect(functions.leaked_graph_tensor(place, failure.built_at, traced))]

    in_dataset = passes_through(failure.stack, "/data/ops/")
    traced = Traced.DATASET if in_dataset else Traced.FUNCTION
    eager_value = functions.eager_value_in_function(place, traced)
    if in_dataset or passes_through(failure.stack, r"autograph|function\.py|/traceback_utils\.py"):
        return [Suspect(eager_value)]
    if not failure.run.is_tf2 and passes_through(failure.stack, "tensorflow_core"):
        return []  # TensorFlow 1 outside a function: all its tensors are symbolic
    why = "a symbolic tensor has no value, and no frame shows tracing"
    return [
        Suspect(functions.leaked_graph_tensor(place), f"{why}; in graph mode, `run` it instead"),
        Suspect(eager_value, "the frames of the tracing may be missing from the log"),
    ]


def misplaced_op(failure: Failure) -> list[Suspect]:
    said = details(failure.quote)
    importers = ("import_meta_graph", "import_graph_def")
    pin = devices.Pin(
        failure.name,
        said.get("device", ""),
        failed_at=failure.raised_at,
        built_at=failure.built_at,
        imported_by=next((f for f in importers if passes_through(failure.built, "", f)), ""),
        during_restore=passes_through(failure.stack, r"/saver\.py", "restore"),
        tf=failure.spelling.tf,
    )
    if failure.symptom is Devices.NO_KERNEL_ON_DEVICE:
        return [Suspect(devices.no_kernel_on_device(pin))]
    if failure.symptom is Devices.ONLY_GPU_KERNEL:
        return [Suspect(devices.only_gpu_kernel(pin))]
    if failure.symptom is Devices.COLOCATION_CONFLICT:
        return [Suspect(devices.colocation_conflict(pin, said.get("other", "")))]
    available = said.get("available", "").replace(",", " ").split()
    return [Suspect(devices.absent_device(pin, available))]
