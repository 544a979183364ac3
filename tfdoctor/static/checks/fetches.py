"""A run fetches something that isn't part of a graph: None, a number, or an earlier result."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfdoctor.findings import Finding, Note
from tfdoctor.findings.advice import sessions as advice
from tfdoctor.source.lowering import text
from tfdoctor.source.usual import compact_text
from tfdoctor.static.checks import Check
from tfdoctor.static.engine.calls import Site
from tfdoctor.static.engine.containers import Dict, Seq
from tfdoctor.static.engine.functions import Function, Partial
from tfdoctor.static.engine.values import ABSENT, Const, Native, Unknown, Value
from tfdoctor.static.library.registry import External
from tfdoctor.static.tensorflow.datasets import Dataset
from tfdoctor.static.tensorflow.datasets import Iterator as DatasetIterator
from tfdoctor.static.tensorflow.nodes import Node
from tfdoctor.static.tensorflow.optimizers import Optimizer
from tfdoctor.static.tensorflow.sessions import Fetched, Ran

_DEEPEST_NEST = 6


class Fetches(Check):
    def listen(self) -> None:
        self.m.listen(Ran, self._ran)

    def _ran(self, ran: Ran) -> None:
        if self.expects("TypeError"):
            return
        if _overwritten_names(ran.site):
            self.ask_for_second_pass()
        for position, value in self._nest(ran.fetches, "", _DEEPEST_NEST):
            options = [option for _, option in self.m.options(value)]
            results = [option for option in options if isinstance(option, Fetched)]
            if results and (len(results) == len(options) or self._recurs_here(results[0])):
                finding: Finding | None = _word_result(ran, position, results[0])
            elif len(options) == 1 and type(options[0]) is Const and not self.retries():
                finding = self._word_constant(ran, position, options[0])
            elif len(options) == 1 and type(options[0]) not in (Const, Node):
                finding = self._word_object(ran, position, options[0])
            else:
                continue
            if finding:
                self.findings.append(finding)
                return

    def _recurs_here(self, result: Fetched) -> bool:
        """Whether it comes from an earlier pass, by a run that every so many passes make."""
        loop = result.loop
        return bool(loop in self.m.loops and loop and loop.is_second_pass and result.recurs)

    def _nest(self, fetches: Value, position: str, depth: int) -> Iterator[tuple[str, Value]]:
        fetches = self.m.narrow(fetches)
        if isinstance(fetches, Seq) and fetches.exact and depth:
            for index, item in enumerate(fetches.items):
                yield from self._nest(item, f"{position}[{index}]", depth - 1)
        elif isinstance(fetches, Dict) and not fetches.is_open and depth:
            for key, item in fetches.pairs(self.m):
                label = repr(key.value) if type(key) is Const else "..."
                yield from self._nest(item, f"{position}[{label}]", depth - 1)
        elif fetches is not ABSENT:
            yield position, fetches

    def _word_object(self, ran: Ran, position: str, value: Value) -> Finding | None:
        run_at = ran.site.location
        if isinstance(value, Optimizer):
            kind = advice.Unfetchable.OPTIMIZER
        elif isinstance(value, Dataset):
            kind = advice.Unfetchable.DATASET
        elif isinstance(value, DatasetIterator):
            kind = advice.Unfetchable.ITERATOR
        elif _is_array(value):
            kind = advice.Unfetchable.ARRAY
        elif name := self._uncalled(value):
            return advice.fetch_of_function(run_at, f"the function `{name}`", position, name)
        else:
            return None
        return advice.fetch_of_object(run_at, position, kind)

    def _uncalled(self, value: Value) -> str | None:
        """The name of a function that is fetched in place of its result."""
        if isinstance(value, External):
            is_initializer = value.canonical.startswith("tf.") and "initialize" in value.name
            return value.name if is_initializer else None
        if isinstance(value, Native):
            is_get_next = getattr(value.model, "__name__", "") == "do_get_next"
            return "get_next" if is_get_next else None
        function = value.function if isinstance(value, Partial) else value
        # An unseen decorator may make a property of it, and unseen code may replace it.
        if not isinstance(function, Function) or self.m.unseen_calls:
            return None
        definition = function.code.at.parent
        return None if definition and definition.type == "decorated_definition" else function.name

    def _word_constant(self, ran: Ran, position: str, constant: Const) -> Finding | None:
        run_at, origin = ran.site.location, constant.origin
        function = origin.frame.function if origin else None
        if origin and origin.node.type == "call":
            return advice.fetch_of_no_summaries(run_at, position, origin.location)
        is_lone = "caller" in self.m.context  # then a subclass or a caller may have done more
        if origin and isinstance(function, Function) and not (is_lone and function.owner):
            name = origin.node.child_by_field_name("name") or origin.node
            defined_at = Site(origin.frame, name).location
            return advice.fetch_of_no_return(run_at, position, function.name, defined_at)
        if is_lone or isinstance(constant.value, (str, bytes)):
            return None
        return advice.invalid_fetch(run_at, f"`{constant.value!r}`", position)


def _is_array(value: Value) -> bool:
    is_data = type(value) is Unknown and value.plain and not value.receiver
    return is_data and getattr(value, "name", "") in ("array", "asarray", "zeros", "ones")


def _word_result(ran: Ran, position: str, result: Fetched) -> Finding:
    origin = result.site
    if names := _overwritten_names(origin):
        name = next((name for name in names if name in text(ran.site.node)), names[0])
        return advice.fetch_overwritten(name, origin.location, ran.site.location)
    returned = Note("this run returned it", origin.location)
    return advice.fetch_of_result(
        ran.site.location, "the result of an earlier run", position, returned
    )


def _overwritten_names(run: Site) -> list[str]:
    """The names that a run both mentions and assigns to."""
    calls = [run.node]
    # A helper that returns what it fetched stands for the run.
    while run.node.parent and run.node.parent.type == "return_statement" and run.frame.caller:
        run = run.frame.caller
        calls.append(run.node)
    parent = run.node.parent
    targets = parent.child_by_field_name("left") if parent and parent.type == "assignment" else None
    if targets is None:
        return []
    first, *callers = map(compact_text, calls)
    fetched = " ".join([first.partition("feed_dict")[0], *callers])
    mentioned = set(re.findall(r"[\w.]+", re.sub(r"\.(eval|run)\(", " ", fetched)))
    return [name for name in re.findall(r"[\w.]+", compact_text(targets)) if name in mentioned]
