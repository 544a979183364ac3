"""Wording for faults in code that `tf.function` or `Dataset.map` traces.

`tf` is the user's name for TensorFlow. `name` is the traced function's, or empty. A place that
isn't known is None.
"""

from __future__ import annotations

import enum
from typing import Sequence

from tfdoctor.findings import ERROR, WARNING, Finding, Location, Note
from tfdoctor.findings.advice import near, pointing


class Traced(enum.Enum):
    """The kinds of code that become a graph of their own, as a sentence names them."""

    FUNCTION = "a `tf.function`"
    DATASET = "a dataset's function"
    LOOP = "a graph loop"
    BRANCH = "a graph branch"


def _named(name: str, traced: Traced = Traced.FUNCTION) -> str:
    if not name.isidentifier() or traced in (Traced.LOOP, Traced.BRANCH):
        return traced.value
    return f"the {traced.value[2:]} `{name}`"


def variable_in_function(
    created_at: Location | None,
    traced_at: Location | None = None,
    traced: Traced = Traced.FUNCTION,
    *,
    name: str = "",
    evidence: Sequence[Note] = (),
) -> Finding:
    return Finding(
        "variable-in-function",
        ERROR,
        f"{_named(name, traced)} creates new variables each time it is traced",
        created_at,
        "only the first trace may create variables",
        (*pointing("TensorFlow traces it from here", traced_at), *evidence),
        "create the variable, or the layer, model or optimizer that owns it, once, outside the"
        " function; to use a second model or optimizer, give it a `tf.function` of its own",
    )


def variable_on_later_call(
    used_at: Location | None,
    called_at: Location | None,
    tf: str = "tf",
    *,
    name: str = "",
    evidence: Sequence[Note] = (),
) -> Finding:
    """A layer, model or optimizer that was made outside builds itself in a later trace."""
    return Finding(
        "variable-in-function",
        ERROR,
        f"{_named(name)} has to create variables for a new object after its first call",
        used_at,
        "this creates the object's variables on first use",
        (
            *pointing(
                "only the first call may create variables, and this is a later one", called_at
            ),
            *evidence,
        ),
        f"drop the decorator and make one `{tf}.function(...)` for each model and optimizer; or"
        " `build` the new object before the call",
    )


def eager_value_in_function(
    used_at: Location | None,
    traced: Traced = Traced.FUNCTION,
    traced_at: Location | None = None,
    tf: str = "tf",
    *,
    name: str = "",
    evidence: Sequence[Note] = (),
) -> Finding:
    otherwise = (
        "" if traced is Traced.DATASET else ", or return the tensor and read it in the caller"
    )
    return Finding(
        "eager-value-in-function",
        ERROR,
        f"Python asks for a tensor's value while {_named(name, traced)} is traced",
        used_at,
        "the tensor is symbolic here, and has no value",
        (*pointing("TensorFlow traces the code from here", traced_at), *evidence),
        f"compute this with TensorFlow ops{otherwise}; code that needs NumPy can run under"
        f" `{tf}.py_function` or `{tf}.numpy_function`",
    )


def leaked_graph_tensor(
    used_at: Location | None,
    created_at: Location | None = None,
    traced: Traced = Traced.FUNCTION,
    tf: str = "tf",
    *,
    name: str = "",
    evidence: Sequence[Note] = (),
) -> Finding:
    repairs = {
        Traced.FUNCTION: f"return the tensor from the function, or `assign` it to a `{tf}.Variable`"
        " that is created outside",
        Traced.DATASET: "return the tensor as a part of the dataset's element",
        Traced.LOOP: f"carry the tensor in a loop variable; to keep one from each pass, write to a"
        f" `{tf}.TensorArray` and `stack` it after the loop",
        Traced.BRANCH: "make the tensor a result of both branches, and store it after them",
    }
    return Finding(
        "leaked-graph-tensor",
        ERROR,
        f"a tensor that was made inside {_named(name, traced)} is used outside it",
        used_at,
        "the tensor is out of scope here",
        (*pointing("this makes the tensor, which Python code keeps", created_at), *evidence),
        repairs[traced],
    )


def retracing_of_new_function(
    made_at: Location | None,
    loop_at: Location | None = None,
    tf: str = "tf",
    *,
    name: str = "",
    evidence: Sequence[Note] = (),
) -> Finding:
    return _retracing(
        name,
        made_at,
        "this makes a new function each time, with no traces yet",
        (*pointing("this loop repeats it", loop_at), *evidence),
        f"make the `{tf}.function` once, outside the loop{near(loop_at, made_at)}, and pass what"
        " changes as tensors",
    )


def retracing_for_argument(
    called_at: Location, loop_at: Location, parameter: str, tf: str, name: str
) -> Finding:
    return _retracing(
        name,
        called_at,
        f"`{parameter}` is a new Python value each time",
        (Note("each Python value from this loop gets a graph of its own", loop_at),),
        f"pass `{parameter}` as a tensor, with `{tf}.constant(...)`",
    )


def retracing_for_shape(
    called_at: Location, loop_at: Location, parameter: str, tf: str, name: str
) -> Finding:
    return _retracing(
        name,
        called_at,
        f"`{parameter}` has a new shape each time",
        (Note("each shape from this loop gets a graph of its own", loop_at),),
        f"give the `{tf}.function` an `input_signature` with `None` for the size that changes",
    )


def retracing(
    called_at: Location | None, *, name: str = "", evidence: Sequence[Note] = ()
) -> Finding:
    """TensorFlow's warning, which doesn't tell the cause."""
    return _retracing(
        name,
        called_at,
        "",
        tuple(evidence),
        "make the `tf.function` once, outside the loop, and pass tensors, not Python numbers; if"
        " their shapes change, give it an `input_signature`",
    )


def _retracing(
    name: str, place: Location | None, label: str, notes: tuple[Note, ...], repair: str
) -> Finding:
    message = f"a loop makes {_named(name)} trace again on every pass"
    return Finding("retracing", WARNING, message, place, label, notes, repair)
