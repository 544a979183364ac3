"""Compares what a restore op asks for with what a checkpoint holds. No value is read."""

from __future__ import annotations

import difflib
import functools
import itertools
import operator
import re
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

from tfdoctor.findings import MOST_TABLE_ROWS
from tfdoctor.findings.advice.checkpoints import Cause, Difference
from tfdoctor.runtime.graphs import resources, weights
from tfdoctor.runtime.graphs.graph import Op, origin, users

_OBJECT_GRAPH = "_CHECKPOINTABLE_OBJECT_GRAPH"
_NUMBER = re.compile(r"_\d+(?=/|$)")
_SLOT = re.compile(
    r"(/(Adam\w*|Adagrad\w*|Adadelta|Ftrl|Momentum|RMSProp|Proximal\w+)|(^|/)beta[12]_power)(_\d+)?$"
)


class Entry(NamedTuple):
    shape: tuple[int | None, ...] | None  # None where any will do
    dtype: str


class Wanted(NamedTuple):
    name: str
    entry: Entry
    variable: Op | None  # tables and iterators are saved too
    is_reshaped: bool


def wanted_by(restore: Op) -> list[Wanted]:
    """Read from the ops, as the `Saver` of an imported graph has no list of its variables."""
    found: dict[tuple[str, Op], Wanted] = {}
    variables = resources.collected(restore.graph, "variables")
    for reader in _readers(restore):
        names, slices = (_strings(tensor.op) for tensor in list(reader.inputs)[1:])
        for name, part, output in zip(names, slices, reader.outputs):
            variable, is_reshaped = _destination(output)
            is_free = not getattr(variables.get(variable), "_validate_shape", True)
            shape = None if variable is None or is_free else _shape_of(variable)
            if part:  # the whole variable's sizes, then this part's extent
                shape = tuple(map(int, part.split()[:-1]))
            entry = Entry(shape, output.dtype.base_dtype.name)
            found[name, variable] = Wanted(name, entry, variable, is_reshaped)
    return sorted(found.values(), key=lambda each: each.variable._id if each.variable else 0)


def entries_of(prefix: str) -> dict[str, Entry] | None:
    """None if the path is no checkpoint."""
    import tensorflow as tf

    try:
        reader = tf.compat.v1.train.NewCheckpointReader(prefix)
        shapes, dtypes = reader.get_variable_to_shape_map(), reader.get_variable_to_dtype_map()
    except (tf.errors.OpError, ValueError, RuntimeError):
        return None
    return {name: Entry(tuple(shape), dtypes[name].name) for name, shape in shapes.items()}


def compare(wanted: Sequence[Wanted], saved: Mapping[str, Entry]) -> list[Difference]:
    """The model's own variables come first, as an optimizer's only follow them."""
    if _OBJECT_GRAPH in saved:
        return []  # TensorFlow maps these names itself
    asked = {each.name: each for each in wanted}
    unfit = [each for name, each in asked.items() if not _fits(each, saved.get(name))]
    if not unfit:
        return []
    unfit.sort(key=lambda each: bool(_SLOT.search(each.name)))
    names = _Names(asked, saved)
    return [
        names.explain(each, is_shown=index < MOST_TABLE_ROWS) for index, each in enumerate(unfit)
    ]


def stem(name: str) -> str:
    """Without the numbers that TensorFlow adds to a name that is taken."""
    return _NUMBER.sub("", name)


class _Names:
    def __init__(self, asked: Mapping[str, Wanted], saved: Mapping[str, Entry]) -> None:
        self.asked = asked
        self.saved = saved
        self.unused = sorted(set(saved) - set(asked))
        self.by_stem: dict[str, list[str]] = {}
        self.by_leaf: dict[str, list[str]] = {}
        for name in sorted(saved):
            self.by_stem.setdefault(stem(name), []).append(name)
        for name in self.unused:
            self.by_leaf.setdefault(name.rpartition("/")[2], []).append(name)
        graph = next((each.variable.graph for each in asked.values() if each.variable), None)
        self.in_graph = {op.name for op in resources.collected(graph, "variables")} if graph else ()

    def explain(self, wanted: Wanted, *, is_shown: bool) -> Difference:
        name, entry = wanted.name, wanted.entry
        ours = theirs = ""
        if name in self.saved:
            if self.saved[name].dtype != entry.dtype:
                typed = (f"{e.dtype} {_text(e)}" for e in (entry, self.saved[name]))
                return Difference(name, next(typed), name, next(typed), Cause.DTYPE)
            nearest, cause = name, Cause.SHAPE
        else:
            twins = self._of_same_shape(wanted, self.by_stem.get(stem(name), []))
            moved = self._of_same_shape(wanted, self.by_leaf.get(name.rpartition("/")[2], []))
            nearest = max(moved, key=lambda other: len(_shared_tail(name, other)), default="")
            if twins and self._is_renumbered(name, twins):
                nearest = twins[0]
                cause = Cause.BUILT_TWICE if nearest in self.in_graph else Cause.SAVED_TWICE
            elif nearest:
                tail = len(_shared_tail(name, nearest))
                ours, theirs = ("/".join(each.split("/")[:-tail]) for each in (name, nearest))
                cause = Cause.SCOPE
            elif _SLOT.search(name):
                cause = Cause.SLOTS
            else:
                cause = Cause.ABSENT
                if is_shown:  # too slow for thousands of names
                    close = difflib.get_close_matches(name, self.unused or self.saved, n=1)
                    nearest = close[0] if close else ""
        saved_shape = _text(self.saved[nearest]) if nearest else ""
        return Difference(name, _text(entry), nearest, saved_shape, cause, ours, theirs)

    def _of_same_shape(self, wanted: Wanted, names: list[str]) -> list[str]:
        return [name for name in names if _fits(wanted, self.saved[name])]

    def _is_renumbered(self, name: str, twins: list[str]) -> bool:
        """A second copy doubles the names of a stem. One more layer like the others doesn't."""
        if any(twin not in self.asked for twin in twins):
            return True
        return 2 * sum(name in self.saved for name in self.asked) <= len(self.asked)


def _readers(restore: Op) -> Iterator[Op]:
    pending = list(weights.grouped([restore]))
    seen = set(pending)
    while pending:
        op = pending.pop()
        if op.type == "RestoreV2":
            yield op
        elif not resources.is_resource(op):
            new = {tensor.op for tensor in op.inputs} - seen
            seen.update(new)
            pending.extend(new)


def _strings(constant: Op) -> list[str]:
    if constant.type != "Const":
        return []
    tensor = constant.get_attr("value").string_val
    texts: list[str] = [text.decode(errors="replace") for text in tensor] or [""]
    # A constant may leave out the repeats of its last element.
    size: int = constant.outputs[0].shape.num_elements()
    return texts + texts[-1:] * (size - len(texts))


def _destination(output: Any) -> tuple[Op | None, bool]:
    """The variable that a restored tensor goes to, and whether it is reshaped on the way."""
    pending = [(op, False) for op in output.consumers()]
    while pending:
        op, is_reshaped = pending.pop()
        if op.type in ("Assign", "AssignVariableOp"):
            variable = origin(op.inputs[0].op)
            return (variable if resources.is_variable(variable) else None), is_reshaped
        if op.type in ("Identity", "Reshape", "Cast"):
            pending.extend((user, is_reshaped or op.type == "Reshape") for user in users(op))
    return None, False


def _shape_of(variable: Op) -> tuple[int | None, ...] | None:
    shape = variable.get_attr("shape")
    return None if shape.unknown_rank else tuple(d.size if d.size >= 0 else None for d in shape.dim)


def _fits(wanted: Wanted, saved: Entry | None) -> bool:
    if saved is None or saved.dtype != wanted.entry.dtype:
        return False
    ours, theirs = wanted.entry.shape, saved.shape
    if ours is None or theirs is None:
        return True
    if wanted.is_reshaped:
        return None in ours or _size(ours) == _size(theirs)
    return len(ours) == len(theirs) and all(a in (None, b) for a, b in zip(ours, theirs))


def _size(shape: Sequence[Any]) -> Any:
    return functools.reduce(operator.mul, shape, 1)


def _shared_tail(one: str, other: str) -> Sequence[str]:
    pairs = zip(reversed(one.split("/")), reversed(other.split("/")))
    return [part for part, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)]


def _text(entry: Entry) -> str:
    return "any" if entry.shape is None else str(list(entry.shape))
