"""Tells, from the bytes alone, whether a function or class only builds a model or handles data."""

from __future__ import annotations

import re
from collections.abc import Callable

from tfdoctor.source.file import SourceFile
from tfdoctor.source.outline import Span
from tfdoctor.static.selection.gfile_uses import handed_on, text_handed_on
from tfdoctor.static.selection.relevance import Heat
from tfdoctor.static.selection.search import find, matches
from tfdoctor.static.selection.topics import USES_THE_DEFAULT_SESSION

_MAKES_INPUT = (
    *(r"_producer\(", r"train\.(shuffle_)?batch", r"Provider\(", r"Queue\("),
    r"placeholder\(",
)
_HANDLES_STATE = (
    *(r"sess(ion)?\b", r"Session\(", "Supervisor", r"Saver\(", *USES_THE_DEFAULT_SESSION),
    *("ueue", "_producer", r"batch(?<!to_batch)(?<!\.batch)(_join)?\(", r"Provider\("),
    *("num_epochs", "filenames_once", r"\.metrics\.[a-z]", "streaming_", "able_from", "HashTable"),
    *(r"_iterator\(", "ZipFile", r"sys\.path"),
)
_MAY_BE_AT_FAULT = (r"batch_norm", r"if tf\.", r"Graph\(", "_default_graph", r"tf\.function")
_SHORT_HELPER = 200  # bytes; to follow one costs little more than to judge it
_CALLED = re.compile(rb"(\w+) *\(")


def inputs_made(source: SourceFile) -> list[int]:
    return find(source, _MAKES_INPUT) + handed_on(source) + text_handed_on(source)


class ModelCode:
    """As seen from the check of one file."""

    def __init__(
        self, own: SourceFile, own_heat: Heat | None, input_heat: Callable[[SourceFile], Heat]
    ) -> None:
        self._own = own
        self._own_heat = own_heat
        self._input_heat = input_heat
        self._verdicts: dict[tuple[SourceFile, Span], bool] = {}

    def is_at(self, source: SourceFile, span: Span) -> bool:
        if (source, span) not in self._verdicts:
            self._verdicts[source, span] = not (
                _holds(source, span, _HANDLES_STATE)
                or self._input_heat(source).is_between(*span)
                or (source is self._own and self._own_code_matters(span))
            )
        return self._verdicts[source, span]

    def _own_code_matters(self, span: Span) -> bool:
        """The file that is being checked is judged through all the calls within it."""
        if span[1] - span[0] < _SHORT_HELPER:
            return True
        source, pending, seen = self._own, [span], {span}
        while pending:
            inner = pending.pop()
            if (
                (self._own_heat and self._own_heat.is_between(*inner))
                or self._input_heat(source).is_between(*inner)
                or _holds(source, inner, _HANDLES_STATE + _MAY_BE_AT_FAULT)
            ):
                return True
            for name in set(_CALLED.findall(source.code, *inner)):
                pending += (new := source.outline.spans_within(name) - seen)
                seen |= new
        return False


def _holds(source: SourceFile, span: Span, patterns: tuple[str, ...]) -> bool:
    start, end = span
    found = matches(source.code[start:end], patterns)
    return not all(source.outline.is_prose(start + at) for at in found)
