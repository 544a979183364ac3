"""An error from code that `tf.function` or a dataset traces, or from a tensor that left it."""

from __future__ import annotations

import inspect
import os
import re
import traceback
from types import FrameType
from typing import Any, Iterable, Iterator, NamedTuple

from tfdoctor import errors
from tfdoctor.errors.messages.functions import Functions
from tfdoctor.findings import Finding, Note
from tfdoctor.findings.advice import functions as advice
from tfdoctor.findings.advice.functions import Traced
from tfdoctor.runtime.diagnoses import Diagnosis, examines
from tfdoctor.runtime.recording.history import tick
from tfdoctor.runtime.recording.records import Failure
from tfdoctor.runtime.user_code import stack, tracebacks
from tfdoctor.runtime.user_code.locations import locate
from tfdoctor.runtime.user_code.spelling import spell
from tfdoctor.runtime.user_code.stack import Site, Stack
from tfdoctor.runtime.user_code.syntax import lines_of

_MAX_ITEMS = 100  # of a list or a dict that is searched for a tensor


class _Graph(NamedTuple):
    kind: Traced
    function: str = ""


@examines(BaseException)
def fault_of_tracing(error: BaseException) -> Iterator[Diagnosis]:
    reading = errors.read(str(error))
    if reading is None or not isinstance(reading.symptom, Functions):
        return
    original = _original(error, reading.quote)
    steps = list(traceback.walk_tb(original.__traceback__))
    frames = list(stack.frames(steps[-1][0])) if steps else []
    used = _translated(original) or _written(tracebacks.of_error(original))
    used = used or _written(tracebacks.of_error(error))
    evidence = [Note(f"TensorFlow raised `{type(error).__name__}`: {reading.quote}")]
    graph, called = _being_traced(frames)
    finding: Finding | None = None
    if reading.symptom is Functions.VARIABLE_ON_LATER_TRACE:
        finding = _variables(used, called, graph or _Graph(Traced.FUNCTION), evidence)
    elif reading.symptom is Functions.OUT_OF_SCOPE:
        finding = _leak(used, _tensor_at(used, frames), str(error), evidence)
    elif graph:
        finding = advice.eager_value_in_function(
            locate(used, ["numpy"]),
            graph.kind,
            locate(called, ["map", "filter", graph.function]),
            _tf(used),
            name=graph.function,
            evidence=evidence,
        )
    elif not any(f"{os.sep}keras{os.sep}" in frame.f_code.co_filename for frame in frames):
        # Keras has graphs of its own. Anywhere else, a function's tensor has outlived its trace.
        tensor = _tensor_at(used, frames)
        finding = None if tensor is None else _leak(used, tensor, "", evidence)
    if finding:
        yield Diagnosis(finding, tick(), tuple(Failure.behind(error)))


def _original(error: BaseException, quote: str) -> BaseException:
    """AutoGraph and Keras raise a copy of the error, with a traceback that ends early."""
    while error.__context__ is not None and quote in str(error.__context__):
        if hasattr(error, "ag_error_metadata"):
            break
        error = error.__context__
    return error


def _translated(error: BaseException) -> Stack:
    """The user's own lines, for code that AutoGraph rewrote."""
    frames = getattr(getattr(error, "ag_error_metadata", None), "translated_stack", ())
    return _written(stack.of_places((frame.filename, frame.lineno) for frame in frames))


def _written(sites: Iterable[Site]) -> Stack:
    """Without the files that AutoGraph generates."""
    generated = r"(__autograph_generated_file|tmp)\w{8}\.py"
    return tuple(each for each in sites if not re.fullmatch(generated, os.path.basename(each.path)))


def _being_traced(frames: list[FrameType]) -> tuple[_Graph | None, Stack]:
    """The innermost function that was being traced, and the lines that led to it."""
    for frame in frames:
        if frame.f_code.co_name == "func_graph_from_py_func":
            graph = _named(str(frame.f_locals.get("name")))
            if graph.kind in (Traced.FUNCTION, Traced.DATASET):
                return graph, _written(stack.of_frame(frame))
    return None, ()


def _named(name: str) -> _Graph:
    """What the name of a graph, or the scope of an op, tells."""
    if re.match(r"(\w+/)*(\w+_)?while(_\d+)?(_body_\d|_cond_\d|/)", name):
        return _Graph(Traced.LOOP)
    if name.endswith(("scan_body", "reduce_body")):  # AutoGraph's loop over a dataset
        return _Graph(Traced.LOOP)
    if re.match(r"(\w+/)*(\w+_)?cond(_\d+)?(_true_\d|_false_\d|/)", name):
        return _Graph(Traced.BRANCH)
    mapped = re.match(r"Dataset_(?:flat_)?[a-z]+_(?:lambda$)?(.*)", name)
    return _Graph(Traced.DATASET, mapped.group(1)) if mapped else _Graph(Traced.FUNCTION, name)


def _variables(used: Stack, called: Stack, graph: _Graph, evidence: list[Note]) -> Finding:
    place, call = locate(used), locate(called, [graph.function])
    if place and "apply_gradients" in place.source_line and not _makes_an_optimizer(used[0]):
        return advice.variable_on_later_call(
            place, call, _tf(used), name=graph.function, evidence=evidence
        )
    return advice.variable_in_function(
        place, call, graph.kind, name=graph.function, evidence=evidence
    )


def _makes_an_optimizer(site: Site) -> bool:
    """Whether the function does, above this line."""
    above = "".join(lines_of(site.path)[: site.line]).rpartition("def ")[2]
    return bool(re.search(r"optimizers\.|\b(Adam|SGD|RMSprop)\(", above))


def _leak(used: Stack, tensor: Any, message: str, evidence: list[Note]) -> Finding:
    told = re.search(
        r"efined in:? FuncGraph\(name=([^,]+)|([\w/]+)'? (?:is in a while|has been marked)", message
    )
    name = (told.group(1) or told.group(2)) if told else "" if tensor is None else tensor.graph.name
    graph = _named(name)
    created = _written(tracebacks.of_text(message.partition("was defined here:")[2]))
    if not created and tensor is not None:
        created = _written(stack.of_op(tensor.op))
        created = () if created[:1] == used[:1] else created
    return advice.leaked_graph_tensor(
        locate(used), locate(created), graph.kind, _tf(used), name=graph.function, evidence=evidence
    )


def _tensor_at(used: Stack, frames: list[FrameType]) -> Any:
    """A traced tensor that the failing line names. None of the user's code runs to find it."""
    place = locate(used)
    frame = next((f for f in frames if used and f.f_code.co_filename == used[0].path), None)
    if place is None or frame is None:
        return None
    for dotted in re.findall(r"[A-Za-z_][\w.]*", place.source_line):
        first, *attributes = dotted.split(".")
        value = frame.f_locals.get(first, frame.f_globals.get(first))
        for name in [*attributes, ""]:
            for candidate in _contents(value):
                if _is_traced(candidate):
                    return candidate
            value = inspect.getattr_static(value, name, None)
    return None


def _contents(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return list(value.values())[:_MAX_ITEMS]
    return list(value)[:_MAX_ITEMS] if isinstance(value, (list, tuple)) else [value]


def _is_traced(value: Any) -> bool:
    kind = type(value)
    is_symbolic = kind.__name__ in ("Tensor", "SymbolicTensor") and "tensorflow" in kind.__module__
    return is_symbolic and bool(value.graph.building_function)


def _tf(used: Stack) -> str:
    return spell(used).tf.replace(".compat.v1", "")
