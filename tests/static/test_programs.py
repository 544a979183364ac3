from operator import attrgetter

import pytest
from programs import load_programs

PROGRAMS = list(load_programs())
TITLE = attrgetter("title")


@pytest.mark.parametrize("program", PROGRAMS, ids=TITLE)
def test_findings_are_exactly_the_marked_ones(check, program):
    result = check(program.files)
    found = {(f.location.path, f.location.line, f.rule): f for f in result.findings}
    assert sorted(found) == sorted(program.expected)
    assert result.problems == []
    for place, phrases in program.expected.items():
        finding = found[place]
        words = "\n".join([finding.message, *(n.message for n in finding.notes), finding.help])
        assert [phrase for phrase in phrases if phrase not in words] == [], words


@pytest.mark.parametrize(
    "program", [each for each in PROGRAMS if each.title.startswith("decorators:")], ids=TITLE
)
def test_decorators_count_in_a_large_program(check, program):
    padded = {path: code + "#" * 50_000 for path, code in program.files.items()}
    found = [(f.location.path, f.location.line, f.rule) for f in check(padded).findings]
    assert sorted(found) == sorted(program.expected)
