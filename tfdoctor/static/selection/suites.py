"""Picks, from the bytes alone, the tests of a long suite that are worth following.

A suite makes a session in each of hundreds of tests, and most only evaluate an op or two.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from tfdoctor.source.file import SourceFile
from tfdoctor.source.outline import Holder
from tfdoctor.source.syntax import fact
from tfdoctor.static.selection.relevance import Relevance
from tfdoctor.static.selection.search import Triggers, holds
from tfdoctor.static.selection.topics import RUNS
from tfdoctor.static.subject import Subject

_MAKES_A_VARIABLE = (r"ariable\(",)
_INITIALIZES_ALL = ("global_variables_init", "initialize_all_var")
_BY_HAND = (r"\.initializer\b", r"\.variables_initializer")
# What a run may need, and what a test that provides it says.
_NEEDS: list[tuple[Triggers, Triggers]] = [
    (
        (*_MAKES_A_VARIABLE, r"layers(?<!_layers)\.", r"slim\.", r"minimize\("),
        (*_INITIALIZES_ALL, r"\.restore\(", *_BY_HAND),
    ),
    (
        (r"metrics\.\w+\(", "streaming_", "num_epochs", "filenames_once", r"local_variable\("),
        ("local_variables_init", "initialize_local_var", *_BY_HAND),
    ),
    (("able_from", r"HashTable\("), ("tables_init", "initialize_all_tab", r"\.init(?:ializer)?\b")),
    (("initializable_iterator", "from_structure"), (r"\.initializer\b", "make_initializer")),
    ((r"placeholder\(",), ("feed_dict", r"eval\(\{", r", \{")),
]
# With these, the order of calls decides, and a test may pass in spite of a fault.
_ALWAYS = (
    *(r"_producer\(", r"train\.(shuffle_)?batch", r"Provider\(", r"unners?\(", r"Coordinator\("),
    *(r"\.restore\(", r"\.close\("),
)
_TEST_CLASS = rb"class (?:\w+\([\w\s.,]*TestCase|\w+Tests?\(|Test[A-Z])"
_SHORT_SUITE = 3 << 10  # bytes
_LOOP = (
    rb"\n([ \t]+)(?:for (?!.*(?:range\(\d\):|len\(| in [\[(]))|while ).*((?:\n\1[ \t].*|\n(?=\n))+)"
)
_MAY_BUILD = rb"(?<![\w.])(?!np\.|self\.assert)[\w.]*\b(?!(?:run|eval|append|len|x?range)\()\w+\("


@fact
def is_a_suite(source: SourceFile) -> bool:
    """A model's own `test` method, or a script's `test_model`, doesn't make it one."""
    return holds(source, (r"def _?test\w",)) and bool(re.search(_TEST_CLASS, source.code))


def is_screened(subject: Subject) -> bool:
    source = subject.source
    return is_a_suite(source) and (len(source.code) > _SHORT_SUITE or not subject.is_small)


def suspect_tests(source: SourceFile, relevance: Callable[[Triggers], Relevance]) -> set[Holder]:
    """The holders, as the outline names them, that run something and show a sign of a fault."""
    holder = source.outline.holder

    def last_holding(triggers: Triggers) -> dict[Holder, int]:
        return {holder(at): at for at in sorted(relevance(triggers).offsets(source))}

    def reaching(triggers: Triggers) -> set[Holder]:
        return set(map(holder, relevance(triggers).own_heat(source).places))

    suspects = {*last_holding(_ALWAYS), *last_holding(_loops_that_build_and_run)}
    for need, remedy in _NEEDS:
        if needy := last_holding(need).keys() - suspects:
            suspects |= needy - reaching(remedy)
    if variables := last_holding(_MAKES_A_VARIABLE):
        initializers = last_holding(_INITIALIZES_ALL)
        suspects.update(test for test, at in variables.items() if at > initializers.get(test, at))
    # A helper gets its arguments from the first test that calls it.
    callers = [source.outline.uses(name)[:1] for each in suspects for name in each[-1:]]
    suspects.update(holder(at) for places in callers for at in places)
    return suspects and suspects & reaching(RUNS)


def _loops_that_build_and_run(source: SourceFile) -> Iterator[int]:
    for loop in re.finditer(_LOOP, source.code):
        if re.search(rb"\.(?:run|eval)\(", loop[2]) and re.search(_MAY_BUILD, loop[2]):
            yield loop.start(2)
