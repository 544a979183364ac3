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
