"""Wording for runs that a session refuses: their feeds, their fetches, or the session itself."""

from __future__ import annotations

import enum
import functools
import operator
from typing import Sequence

from tfdoctor.findings import ERROR, Finding, Location, Note
from tfdoctor.findings.advice import near, pointing


class Unfetchable(enum.Enum):
    """An object that is fetched in place of what it makes: how to say it, and the repair."""

    OPTIMIZER = ("an optimizer", "fetch the op that its `minimize` returns")
    DATASET = ("a dataset", "make an iterator of it, and fetch that one's `get_next()`")
    ITERATOR = ("an iterator", "call its `get_next()` once, and fetch what that returns")
    ARRAY = ("a NumPy array", "use that array as it is, since it needs no run")


def unfed_placeholder(
    name: str | None,
    run_at: Location | None,
    created_at: Location | None,
    *,
    merged_at: Location | None = None,
    is_earlier_model: bool = False,
    twin_at: Location | None = None,
    evidence: Sequence[Note] = (),
) -> Finding:
    """`merged_at` is a `merge_all`, if only its summaries need the placeholder."""
    subject = f"the placeholder `{name}`" if name else "a placeholder"
    notes = [*pointing("this creates the placeholder", created_at)]
    repair = f"give {f'`{name}`' if name else 'it'} a value in this run's `feed_dict`"
    if merged_at:
        notes.append(
            Note("`merge_all` takes in every summary, and one of them needs it", merged_at)
        )
        repair = f"use `summary.merge` on just the summaries that this run feeds, or {repair}"
    elif twin_at:
        notes.append(Note("the run feeds this one, a second placeholder of that name", twin_at))
        repair = "feed the placeholder that the model was built on, and don't make it again"
    if is_earlier_model:
        notes.append(Note("that line ran more than once, and this is an earlier model's copy"))
        repair = (
            "build each model in a `Graph` of its own, or use `summary.merge` on just this"
            " model's summaries"
        )
    return Finding(
        "unfed-placeholder",
        ERROR,
        f"this run needs {subject}, and doesn't feed it",
        run_at,
        "TensorFlow raises `InvalidArgumentError` here",
        (*notes, *evidence),
        repair,
    )


def tensor_as_feed(
    run_at: Location | None,
    created_at: Location | None,
    *,
    is_eager: bool = False,
    evidence: Sequence[Note] = (),
) -> Finding:
    return Finding(
        "tensor-as-feed",
        ERROR,
        "a tensor is given as a value in `feed_dict`",
        run_at,
        "a feed takes arrays and numbers",
        (
            *pointing("this makes the tensor, which has no value outside a run", created_at),
            *evidence,
        ),
        "feed the tensor's `.numpy()`"
        if is_eager
        else "build the model on that tensor in place of the placeholder, or `run` it first and"
        " feed the result",
    )


def feed_shape(
    name: str,
    given: Sequence[int],
    wanted: Sequence[int | None],
    run_at: Location | None,
    created_at: Location | None,
    *,
    is_whole_numbers: bool = False,
    belongs_to: str | None = None,
    evidence: Sequence[Note] = (),
) -> Finding:
    """`belongs_to` is another placeholder of the run, if the two values fit when exchanged."""
    given, wanted = tuple(given), tuple(wanted)
    return Finding(
        "feed-shape",
        ERROR,
        f"`{name}` has shape {wanted}, and is fed a value of shape {given}",
        run_at,
        "TensorFlow raises `ValueError` here",
        (*pointing("this sets the placeholder's shape", created_at), *evidence),
        f"exchange the values of `{name}` and `{belongs_to}`: each fits the other"
        if belongs_to
        else _reshaping(given, wanted, near(created_at, run_at), is_whole_numbers),
    )


def _reshaping(
    given: tuple[int, ...], wanted: tuple[int | None, ...], declared: str, is_whole_numbers: bool
) -> str:
    def fits(shape: tuple[int, ...], pattern: tuple[int | None, ...] = wanted) -> bool:
        return len(shape) == len(pattern) and all(b in (None, a) for a, b in zip(shape, pattern))

    def size(shape: Sequence[int | None]) -> int:
        return functools.reduce(operator.mul, (each or 0 for each in shape), 1)

    def batch_fits(count: int) -> bool:
        return wanted[0] in (None, count)

    if given[:1] == (0,):
        return "the value is empty: skip this run, or correct the slice that selects the batch"
    if fits((1, *given)):
        return "add the batch axis to this single example, with `np.expand_dims(value, 0)`"
    if fits((*given, 1)):
        return "add a last axis to the value, with `np.expand_dims(value, -1)`"
    if given[-1:] == (1,) and fits(given[:-1]):
        return "drop the value's last axis, with `np.squeeze(value, -1)`"
    if len(given) > 1 and given[0] != given[-1] and None not in wanted and fits(given[::-1]):
        return "transpose the value, if its axes are in the opposite order"
    if given and wanted and fits(given[1:], wanted[1:]):
        return (
            f"make the placeholder's first size `None`{declared}, or feed only batches of exactly"
            f" {wanted[0]}"
        )
    if (
        is_whole_numbers
        and len(given) == 1
        and len(wanted) == 2
        and wanted[1]
        and batch_fits(given[0])
    ):
        return (
            f"if these are class numbers, feed `np.eye({wanted[1]})[value]`, or use a `sparse_`"
            " loss with a placeholder of one axis"
        )
    if len(given) == 2 and len(wanted) == 1 and is_whole_numbers and fits(given[:1]):
        return "if these are one-hot labels, feed `np.argmax(value, 1)`"
    if len(given) == len(wanted) > 2 and fits((given[0], *given[2:], given[1])):
        return "move the channels to the last axis, with `np.moveaxis(value, 1, -1)`"
    if len(given) == len(wanted) > 2 and fits((given[0], given[-1], *given[1:-1])):
        return "move the channels to the second axis, with `np.moveaxis(value, -1, 1)`"
    example = size(wanted[1:])  # 0 if one of its sizes is open
    is_batch = len(wanted) > 1 and len(given) != len(wanted) and example > 0
    if (
        is_batch
        and example in (size(given[1:]), size(given))
        and batch_fits(size(given) // example)
    ):
        return f"reshape the value, with `np.reshape(value, {(-1, *wanted[1:])})`"
    return f"feed a value of shape {wanted}, or change the placeholder{declared} to fit the data"


def invalid_fetch(
    run_at: Location | None,
    value: str,
    position: str,
    *,
    origin: Note | None = None,
    repair: str = "",
    evidence: Sequence[Note] = (),
) -> Finding:
    """`value` says what was fetched, and `position` where in the nest, such as `[1]['loss']`."""
    where = f", at `fetches{position}`," if position else ""
    return Finding(
        "invalid-fetch",
        ERROR,
        f"this run fetches {value}{where} in place of a tensor or an op",
        run_at,
        "TensorFlow raises `TypeError` here",
        (*([origin] if origin else []), *evidence),
        repair or "fetch a tensor or an op there, or leave it out",
    )


def fetch_of_unknown_name(
    run_at: Location | None, value: str, position: str, *, origin: Note | None = None
) -> Finding:
    repair = "fetch the tensor itself, or correct its name, which has the form `op:0`"
    finding = invalid_fetch(run_at, value, position, origin=origin, repair=repair)
    return finding._replace(label="TensorFlow raises `ValueError` here")


def fetch_of_function(
    run_at: Location | None, value: str, position: str, name: str, *, origin: Note | None = None
) -> Finding:
    repair = f"call `{name}`, and fetch what it returns"
    return invalid_fetch(run_at, value, position, origin=origin, repair=repair)


def fetch_of_result(run_at: Location | None, value: str, position: str, origin: Note) -> Finding:
    repair = "use that value as it is, or fetch the tensor that it came from"
    return invalid_fetch(run_at, value, position, origin=origin, repair=repair)


def fetch_of_object(run_at: Location | None, position: str, kind: Unfetchable) -> Finding:
    value, repair = kind.value
    return invalid_fetch(run_at, value, position, repair=repair)


def fetch_of_no_return(
    run_at: Location | None, position: str, function: str, defined_at: Location | None
) -> Finding:
    return invalid_fetch(
        run_at,
        "`None`",
        position,
        origin=Note(f"`{function}` ends without a `return`, so it gives `None`", defined_at),
        repair=f"`return` the op from `{function}`",
    )


def fetch_of_no_summaries(
    run_at: Location | None, position: str, merged_at: Location | None
) -> Finding:
    return invalid_fetch(
        run_at,
        "`None`",
        position,
        origin=Note("`merge_all` gives `None` while the graph has no summaries", merged_at),
        repair="call `merge_all` after the summaries are made, or don't fetch its result",
    )


def fetch_of_no_gradient(
    run_at: Location | None, position: str, asked_at: Location | None
) -> Finding:
    return invalid_fetch(
        run_at,
        "`None`",
        position,
        origin=Note("a gradient is `None` for whatever the loss doesn't depend on", asked_at),
        repair="leave out the `None` entries, or ask only for the gradients that exist",
    )


def fetch_of_unset(
    run_at: Location | None, position: str, name: str, set_at: Location | None
) -> Finding:
    return invalid_fetch(
        run_at,
        "`None`",
        position,
        origin=Note(f"`{name}` is set to `None` here, and nothing replaced it", set_at),
        repair=f"build `{name}` before this run, or leave it out of the fetches while it is `None`",
    )


def fetch_overwritten(
    name: str, assigned_at: Location | None, fetched_at: Location | None, *, by_eval: bool = False
) -> Finding:
    """`by_eval` says that the old result is asked for its `eval` or `run` method."""
    error = "AttributeError" if by_eval else "TypeError"
    again = "on the next pass" if fetched_at == assigned_at else "here"
    return Finding(
        "fetch-overwritten",
        ERROR,
        f"the result of a run replaces `{name}`, which is fetched again",
        assigned_at,
        f"`{name}` is no longer part of the graph after this",
        (Note(f"fetching the old result raises `{error}` {again}", fetched_at),),
        f"give the result a name of its own, such as `{name.rpartition('.')[2]}_value`",
    )


def fetch_overwritten_in_log() -> Finding:
    """For a log that shows neither the name nor the assignment."""
    return fetch_overwritten("the name", None, None)._replace(
        message="the result of an earlier run replaces a name that is fetched again",
        notes=(),
        help="give each result of `run` a name other than that of the op",
    )


def closed_session(
    used_at: Location | None,
    closed_at: Location | None,
    *,
    by_block: bool,
    outlives: bool = False,
    evidence: Sequence[Note] = (),
) -> Finding:
    """`outlives` says that the `with` block is in a function that has returned."""
    where = near(closed_at, used_at)
    repair = f"move the `close`{where} after the session's last use"
    if by_block and outlives:
        repair = f"open the session{where} without `with`, and close it after its last use"
    elif by_block:
        repair = f"move this use inside the `with` block{where}"
    return Finding(
        "closed-session",
        ERROR,
        "the session is used after it was closed",
        used_at,
        "TensorFlow raises `RuntimeError` here",
        (
            *pointing(f"{'the end of this block' if by_block else 'this'} closes it", closed_at),
            *evidence,
        ),
        repair,
    )


def closed_session_in_log(used_at: Location | None) -> Finding:
    """A log doesn't show what closed it."""
    return closed_session(used_at, None, by_block=True)._replace(
        help="move this use inside the `with` block, or before the call of `close`"
    )


def no_default_session(
    call: str,
    used_at: Location | None,
    session: str | None,
    session_at: Location | None,
    *,
    is_managed: bool = False,
    evidence: Sequence[Note] = (),
) -> Finding:
    """`session_at` is an open session that isn't the default one, and `session` its name here."""
    why = "a managed session is never made the default" if is_managed else "it is not the default"
    repair = "do this inside the `with` block of a `Session`, after initializing what it needs"
    if session_at:
        repair = _with_named_session(call, session or "sess")
    return Finding(
        "no-default-session",
        ERROR,
        f"`{call}()` is called with no session, and there is no default session",
        used_at,
        "TensorFlow raises `ValueError` here",
        (*pointing(f"this session is open, but {why}", session_at), *evidence),
        repair,
    )


def no_default_session_in_log(call: str, used_at: Location | None) -> Finding:
    """A log doesn't show whether a session is open, but most programs have one."""
    finding = no_default_session(call, used_at, None, None)
    return finding._replace(help=_with_named_session(call, "sess"))


def _with_named_session(call: str, session: str) -> str:
    if call in ("eval", "run"):
        return f"use `{session}.run(...)` in place of `.{call}()`"
    return f"pass `{session}` to `{call}`"


def wrong_graph(
    used_at: Location | None,
    created_at: Location | None,
    *,
    session_at: Location | None = None,
    other_at: Location | None = None,
    is_mixed: bool = False,
    reset_at: Location | None = None,
    evidence: Sequence[Note] = (),
) -> Finding:
    """A session refuses a tensor; or, with `other_at` or `is_mixed`, an op refuses its inputs."""
    if other_at or is_mixed:
        message = "an op combines tensors of two graphs"
        other = pointing("and this one to another", other_at)
        repair = "build both inside the same `graph.as_default()` block"
    else:
        message = "a tensor or op is run in a session of another graph"
        other = pointing("this session runs another", session_at)
        repair = (
            f"pass the op's graph as `graph=` to the session{near(session_at, used_at)}, or build"
            " the op inside `with` the session's `graph.as_default()`"
        )
    if reset_at:
        other += (Note("this replaced the default graph in between", reset_at),)
        repair = f"move the reset{near(reset_at, used_at)} before both, or build the op after it"
    return Finding(
        "wrong-graph",
        ERROR,
        message,
        used_at,
        "TensorFlow refuses this",
        (*pointing("this belongs to one graph", created_at), *other, *evidence),
        repair,
    )


def graph_finalized(
    built_at: Location | None,
    finalized_at: Location | None,
    *,
    finalizer: str | None = None,
    evidence: Sequence[Note] = (),
) -> Finding:
    subject = f"`{finalizer}`" if finalizer else "this"
    return Finding(
        "graph-finalized",
        ERROR,
        "an op is built after the graph was finalized",
        built_at,
        "TensorFlow raises `RuntimeError` here",
        (*pointing(f"{subject} finalizes the graph", finalized_at), *evidence),
        f"build it once, before the graph is finalized{near(finalized_at, built_at)}, and keep it;"
        " a hook builds its ops in `begin`",
    )
