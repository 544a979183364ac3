import pytest
from programs import load_programs


@pytest.mark.parametrize("program", list(load_programs()), ids=lambda program: program.title)
def test_findings_are_exactly_the_marked_ones(check, program):
    result = check(program.files)
    found = {(f.location.path, f.location.line, f.rule): f for f in result.findings}
    assert sorted(found) == sorted(program.expected)
    assert result.problems == []
    for place, phrases in program.expected.items():
        finding = found[place]
        words = "\n".join([finding.message, *(n.message for n in finding.notes), finding.help])
        assert [phrase for phrase in phrases if phrase not in words] == [], words
