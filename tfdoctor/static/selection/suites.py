"""Picks, from the bytes alone, the tests of a large program that are worth following.

A suite makes a session in each of hundreds of tests, and most only evaluate an op or two.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from tfdoctor.source.file import SourceFile
from tfdoctor.source.outline import Holder, word_at
from tfdoctor.static.checks import RUNS
from tfdoctor.static.selection.relevance import Heat, Relevance
from tfdoctor.static.selection.search import Triggers
from tfdoctor.static.subject import Subject

_BY_HAND = (r"\.initializer\b", r"\.variables_initializer")
# What a run may need, and what a test that provides it says.
_NEEDS: list[tuple[Triggers, Triggers]] = [
    (
        (r"ariable\(", r"layers\.", r"slim\.", r"minimize\("),
        ("global_variables_init", "initialize_all_var", r"\.restore\(", *_BY_HAND),
    ),
    (
        (r"metrics\.\w+\(", "streaming_", "num_epochs", "filenames_once", "local_variable\\("),
        ("local_variables_init", "initialize_local_var", *_BY_HAND),
    ),
    (("able_from", r"HashTable\("), ("tables_init", "initialize_all_tab", r"\.init(?:ializer)?\b")),
    (("initializable_iterator", "from_structure"), (r"\.initializer\b", "make_initializer")),
    ((r"placeholder\(",), ("feed_dict", r"eval\(\{", r", \{")),
]
# With these, the order of calls decides, and a test may pass in spite of a fault.
_ALWAYS = (
    r"_producer\(",
    r"train\.(shuffle_)?batch",
    r"Provider\(",
    r"unners?\(",
    r"Coordinator\(",
    r"\.restore\(",
    r"\.close\(",
)
_FEW_TESTS = 4
_LOOP = (
    rb"\n([ \t]+)(?:for (?!.*(?:range\(\d\):|len\(| in [\[(]))|while ).*((?:\n\1[ \t].*|\n(?=\n))+)"
)
_MAY_BUILD = rb"(?<![\w.])(?!np\.|self\.assert)[\w.]*\b(?!(?:run|eval|append|len|x?range)\()\w+\("


def is_screened(subject: Subject, sessions: Heat) -> bool:
    code = subject.source.code
    is_a_suite = b"TestCase" in code or b" def test" in code
    return is_a_suite and (len(sessions.places) > _FEW_TESTS or not subject.is_small)


def suspect_tests(source: SourceFile, relevance: Callable[[Triggers], Relevance]) -> set[Holder]:
    """The holders, as the outline names them, that run something and show a sign of a fault."""

    holder = source.outline.holder

    def last_reaching(triggers: Triggers) -> dict[Holder, int]:
        return {holder(at): at for at in relevance(triggers).own_heat(source).places}

    signs = last_reaching(_ALWAYS) | last_reaching(_loops_that_build_and_run)
    for need, remedy in _NEEDS:
        needed = last_reaching(need)
        provided = last_reaching(remedy) if needed else {}
        own = relevance(need).offsets(source)
        signs |= {
            test: at
            for test, at in needed.items()
            if test not in provided or (at > provided[test] and at in own)
        }
    running = last_reaching(RUNS) if signs else {}
    # Of the tests whose sign is the call of one helper, the first stands for all.
    helpers = {name for test in signs for name in test[-1:]}
    first_by_sign: dict[object, Holder] = {}
    for test, at in signs.items():
        if test in running:
            name = word_at(source.code, at)
            first_by_sign.setdefault(name if name in helpers else at, test)
    return set(first_by_sign.values())


def _loops_that_build_and_run(source: SourceFile) -> Iterator[int]:
    for loop in re.finditer(_LOOP, source.code):
        if re.search(rb"\.(?:run|eval)\(", loop[2]) and re.search(_MAY_BUILD, loop[2]):
            yield loop.start(2)
