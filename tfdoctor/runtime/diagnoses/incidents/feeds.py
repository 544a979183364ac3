"""A run lacks a feed, or is fed a tensor or an array of the wrong shape."""

from __future__ import annotations

import re
from typing import Any, Iterator

from tfdoctor.errors.messages.sessions import Sessions
from tfdoctor.findings import Location, Note
from tfdoctor.runtime.causes.raised import Raised
from tfdoctor.runtime.diagnoses import Diagnosis, examines
from tfdoctor.runtime.graphs import graph
from tfdoctor.runtime.graphs.graph import Op
from tfdoctor.runtime.user_code import stack
from tfdoctor.runtime.user_code.locations import RUNS, locate, locate_op

_MAKERS = ("placeholder", "sparse_placeholder", "Input")
_MOST_NAMED = 4


@examines(Raised)
def unfed_placeholder(raised: Raised) -> Iterator[Diagnosis]:
    if raised.symptom is not Sessions.UNFED_PLACEHOLDER:
        return
    from tfdoctor.findings.advice import sessions as advice

    run_at = locate(raised.stack, RUNS)
    placeholder = getattr(raised.error, "op", None)
    if placeholder is None or placeholder.name != raised.name:
        yield raised.diagnose(advice.unfed_placeholder(raised.name, run_at, None))
        return
    roots: list[Op] = []
    fed: set[str] = set()
    for run in raised.locals_in("session.py", "_run")[:1]:
        roots = [*map(graph.op_of, run["final_fetches"]), *run["final_targets"]]
        fed = {tensor.name for tensor, _ in run["feed_map"].values()}
    needed = list(graph.certainly_run(roots, fed))
    unfed = [op for op in needed if op.type == "Placeholder" and op.outputs[0].name not in fed]
    # Which one TensorFlow names is a race between its threads.
    unfed.sort(key=lambda op: op._id)
    placeholder = unfed[0] if placeholder in unfed else placeholder

    users = [root for root in roots if _needs(root, placeholder, fed)]
    merged_at = _merge_all(users)
    notes = []
    if merged_at:
        summaries = (each.op for each in users[0].inputs)
        culprit = next(op for op in summaries if _needs(op, placeholder, fed))
        notes.append(Note(f"it is this summary, `{culprit.name}`", _built_at(culprit)))
    elif users and users[0] is not placeholder:
        notes.append(Note(f"the fetch `{users[0].name}` depends on it", _built_at(users[0])))
    others = [op for op in unfed[:_MOST_NAMED] if op is not placeholder]
    notes += [Note(f"`{_called(op)}` isn't fed either", _built_at(op)) for op in others]
    yield raised.diagnose(
        advice.unfed_placeholder(
            _called(placeholder),
            run_at,
            _built_at(placeholder),
            merged_at=merged_at,
            twin_at=_twin(placeholder, fed),
            is_earlier_model=bool(merged_at) and _is_earlier_copy(placeholder, users[0]),
            evidence=[*notes, *_other_name(placeholder)],
        )
    )


def _needs(root: Op, placeholder: Op, fed: set[str]) -> bool:
    return placeholder in graph.certainly_run([root], fed)


def _merge_all(users: list[Op]) -> Location | None:
    """The `merge_all`, if no other fetch needs the placeholder."""
    if not users or any(op.type != "MergeSummary" for op in users):
        return None
    place = locate_op(users[0], ["merge_all"])
    return place if place and "merge_all" in place.source_line else None


def _twin(placeholder: Op, fed: set[str]) -> Location | None:
    """A fed placeholder that no op uses, which the user's code calls the same."""
    for name in fed:
        op = placeholder.graph.get_tensor_by_name(name).op
        is_copy = re.fullmatch(rf"{re.escape(placeholder.name)}_\d+", op.name)
        if _called(op) == _called(placeholder) or (is_copy and "Placeholder" not in op.name):
            return (
                _built_at(op)
                if op.type == "Placeholder" and not op.outputs[0].consumers()
                else None
            )
    return None


def _is_earlier_copy(placeholder: Op, merge: Op) -> bool:
    """Whether the same line merged the summaries before, and the placeholder is older than that."""
    return any(
        op.type == "MergeSummary"
        and placeholder._id < op._id < merge._id
        and stack.of_op(op)[:1] == stack.of_op(merge)[:1]
        for op in merge.graph.get_operations()
    )


@examines(Raised)
def refused_feed(raised: Raised) -> Iterator[Diagnosis]:
    runs = raised.locals_in("session.py", "_run")
    if not runs or "subfeed_t" not in runs[0] or "feed_dict_tensor" not in runs[0]:
        return
    if "fetch_handler" in runs[0] or raised.locals_in("session.py", "for_fetch"):
        return  # the feeds were accepted
    from tfdoctor.findings.advice import sessions as advice

    key, value = runs[0]["subfeed_t"], runs[0]["subfeed_val"]
    run_at = locate(raised.stack, RUNS)
    if raised.symptom is Sessions.FEED_SHAPE:
        array = runs[0]["np_val"]
        yield raised.diagnose(
            advice.feed_shape(
                _called(key.op),
                array.shape,
                key.shape.as_list(),
                run_at,
                _built_at(key.op),
                is_whole_numbers=array.dtype.kind in "iuf" and bool((array % 1 == 0).all()),
                belongs_to=_exchanged_with(key, array.shape, runs[0]["feed_dict"]),
                evidence=_other_name(key.op),
            )
        )
        return
    tensor = None if "feed_dict key" in raised.message else _tensor_in(value)
    if tensor is not None and (raised.symptom is Sessions.TENSOR_AS_FEED or not _is_eager(tensor)):
        is_eager = _is_eager(tensor)
        what = "an eager tensor" if is_eager else f"`{tensor.name}`"
        yield raised.diagnose(
            advice.tensor_as_feed(
                run_at,
                None if is_eager else _built_at(tensor.op),
                is_eager=is_eager,
                evidence=[Note(f"{what} is fed to `{_called(key.op)}`")],
            )
        )


def _called(op: Op) -> str:
    """The name that the user's line binds, where TensorFlow's says nothing."""
    place = locate_op(op) if re.search(r"Placeholder(_\d+)?$", op.name) else None
    bound = re.match(r"\s*([\w.]+)\s*=\s*[\w.]*placeholder\(", place.source_line if place else "")
    return bound.group(1) if bound else str(op.name)


def _other_name(op: Op) -> list[Note]:
    return [Note(f"TensorFlow calls it `{op.name}`")] if _called(op) != op.name else []


def _built_at(op: Op) -> Location | None:
    return locate_op(op, _MAKERS)


def _is_eager(tensor: Any) -> bool:
    return not hasattr(tensor, "op")


def _tensor_in(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return next((each for each in map(_tensor_in, value) if each is not None), None)
    classes = {base.__name__ for base in type(value).__mro__ if "tensorflow" in base.__module__}
    return value if classes & {"Tensor", "Variable"} else None


def _exchanged_with(key: Any, shape: tuple[int, ...], feeds: dict[Any, Any]) -> str | None:
    for other, value in feeds.items():
        if other is key or _tensor_in(other) is None or not hasattr(value, "shape"):
            continue
        fits = other.shape.is_compatible_with
        if fits(shape) and not fits(value.shape) and key.shape.is_compatible_with(value.shape):
            return _called(other.op)
    return None
