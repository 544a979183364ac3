"""Which repairs are kept. A toy rule set stands for the real one, to make each situation."""

import os
from types import SimpleNamespace

import pytest

from tfdoctor.findings import Finding, Location
from tfdoctor.findings.repairs import Insert, Repair, Replace
from tfdoctor.fixes import Fixes


class Toy:
    """A rule is a function from a file's words to findings. Each word is a line of its own."""

    def __init__(self, project, files, rule):
        self.project, self.rule, self.rechecked = project, rule, []
        for name, text in files.items():
            (project / name).write_text(text)
        self.paths = [str(project / name) for name in files]

    def fixes(self, unsafe=False):
        first = self.recheck(SimpleNamespace(reports={}), self.paths, ())
        self.rechecked.clear()
        return Fixes(first, self.recheck, ["."], unsafe=unsafe)

    def recheck(self, earlier, paths, overlay):
        self.rechecked.append([os.path.basename(path) for path in paths])
        reports = dict(earlier.reports)
        for path in paths:
            text = dict(overlay).get(path, (self.project / path).read_bytes()).decode()
            words = [
                Location(path, number, 1, number, len(line) + 1, source_line=line)
                for number, line in enumerate(text.splitlines(), 1)
            ]
            failure = "crash" if "crash" in text else ""
            ran_out = text.count("costly")
            found = [] if failure or "too costly" in text else list(self.rule(words))
            reports[path] = SimpleNamespace(findings=found, failure=failure, out_of_budget=ran_out)
        findings = [each for report in reports.values() for each in report.findings]
        return SimpleNamespace(findings=findings, reports=reports)

    def texts(self):
        return [(self.project / path).read_text() for path in self.paths]


def finding(rule, place, *edits, is_safe=True):
    return Finding(rule, "error", "", place, repair=Repair(edits, is_safe) if edits else None)


def renames(**new_names):
    def rule(words):
        for word in words:
            if word.source_line in new_names:
                new = new_names[word.source_line]
                yield finding(word.source_line, word, *([Replace(word, new)] if new else []))

    return rule


@pytest.fixture
def outcome(project):
    def run(text, rule, **options):
        toy = Toy(project, {"main.py": text}, rule)
        fixes = toy.fixes(**options)
        fixes.save()
        return toy.texts()[0], fixes.count, list(fixes.declined.values())

    return run


def test_many_replacements_take_one_check_of_the_files_that_matter(project):
    files = {
        "lib.py": "old\n" * 50,
        "user.py": "import lib\n",
        "far.py": "from user import x\n",
        "other.py": "import os\n",
    }
    toy = Toy(project, files, renames(old="new"))
    assert toy.fixes().count == 50
    assert toy.rechecked == [["far.py", "lib.py", "user.py"]]


def test_a_repair_that_causes_a_fault_is_left_out_and_the_others_are_made(outcome):
    rule = renames(old="new", risky="fault", fault=None)
    reasons = ["the repair would cause fault"]
    assert outcome("old\nrisky\nold\n", rule) == ("new\nrisky\nnew\n", 2, reasons)


def test_a_declined_repair_costs_no_second_check_of_other_programs(project):
    files = {"a.py": "old\n", "b.py": "old\n", "c.py": "risky\n"}
    toy = Toy(project, files, renames(old="new", risky="fault", fault=None))
    assert toy.fixes().count == 2
    assert toy.rechecked == [["a.py", "b.py", "c.py"], ["c.py"], ["c.py"]]


def test_a_repair_that_breaks_the_syntax_is_left_out_and_the_others_are_made(outcome):
    reasons = ["the result would not be valid Python"]
    assert outcome("old\nbad\n", renames(old="new", bad="(")) == ("new\nbad\n", 1, reasons)


def test_a_repair_that_needs_another_is_made_with_it_or_not_at_all(outcome):
    assert outcome("a\n", renames(a="b", b="c"))[0] == "c\n"
    assert outcome("a\n", renames(a="b", b="c", c=None))[0] == "a\n"
    assert outcome("a\n", renames(a="b", b="a"))[0] == "a\n"


def test_a_repair_that_cures_nothing_is_not_made(outcome):
    def rule(words):
        yield finding("stubborn", words[-1], Insert(words[-1], "help"))

    assert outcome("a\n", rule) == ("a\n", 0, ["the fault would remain"])


def test_what_a_repair_uncovers_is_repaired_or_reported(outcome):
    def only_the_first(words):
        return list(renames(a="x", b="y", c=None)(words))[:1]

    assert outcome("a\nb\nc\n", only_the_first) == ("x\ny\nc\n", 2, [])


def test_one_new_statement_that_cures_two_findings_is_added_once(outcome):
    def rule(words):
        for word in words:
            if word.source_line == "init":
                return
            yield finding("unready", word, Insert(word, "init"))

    assert outcome("a\nb\n", rule) == ("init\na\nb\n", 2, [])


def test_an_edit_that_two_repairs_share_is_made_once(outcome):
    def rule(words):
        for word in words:
            if word.source_line == "old":
                yield finding("old", word, Replace(word, "new"), Insert(words[0], "helper"))

    assert outcome("a\nold\nold\n", rule) == ("helper\na\nnew\nnew\n", 2, [])


def test_an_unsafe_repair_is_made_on_request_only(outcome):
    def rule(words):
        if words[0].source_line == "a":
            yield finding("a", words[0], Replace(words[0], "b"), is_safe=False)

    assert outcome("a\n", rule) == ("a\n", 0, [])
    assert outcome("a\n", rule, unsafe=True) == ("b\n", 1, [])


@pytest.fixture
def across_files(project):
    """One repair in a.py and b.py, and one in c.py."""

    def rule(words):
        if words[0].source_line == "both":
            other = Location(str(project / "b.py"), 1, 1, 1, 2)
            yield finding("both", words[0], Replace(words[0], "A"), Replace(other, "B"))
        yield from renames(c="C")(words)

    return Toy(project, {"a.py": "both\n", "b.py": "b\n", "c.py": "c\n"}, rule)


def test_a_repair_in_two_files(across_files):
    across_files.fixes().save()
    assert across_files.texts() == ["A\n", "B\n", "C\n"]


def test_a_file_that_changed_meanwhile_is_left_alone_with_its_partner(across_files, project):
    fixes = across_files.fixes()
    (project / "b.py").write_text("edited\n")
    fixes.save()
    assert across_files.texts() == ["both\n", "edited\n", "C\n"]
    assert (fixes.count, list(fixes.declined.values())) == (1, ["b.py changed since it was read"])
    assert sorted(os.listdir(project)) == [".git", "a.py", "b.py", "c.py"]


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_between_two_files_puts_the_first_back(across_files, project, monkeypatch, error):
    def replace(draft, path, real=os.replace):
        if path.endswith("b.py"):
            raise error
        real(draft, path)

    fixes = across_files.fixes()
    monkeypatch.setattr(os, "replace", replace)
    if isinstance(error, OSError):
        fixes.save()
        assert list(fixes.declined.values()) == ["b.py can't be written: no space left on device"]
    else:
        with pytest.raises(KeyboardInterrupt):
            fixes.save()
    assert across_files.texts()[:2] == ["both\n", "b\n"]
    assert sorted(os.listdir(project)) == [".git", "a.py", "b.py", "c.py"]


def test_a_file_that_a_repair_leaves_as_it_was_is_not_written(project):
    def rule(words):
        if words[0].source_line == "a":
            other = Location(str(project / "b.py"), 1, 1, 1, 2)
            yield finding("a", words[0], Replace(words[0], "A"), Replace(other, "b"))

    toy = Toy(project, {"a.py": "a\n", "b.py": "b\n"}, rule)
    inode = (project / "b.py").stat().st_ino
    toy.fixes().save()
    assert toy.texts() == ["A\n", "b\n"]
    assert (project / "b.py").stat().st_ino == inode


def test_code_that_was_followed_only_in_part_before_bars_no_repair(outcome):
    assert outcome("old\ncostly\n", renames(old="new")) == ("new\ncostly\n", 1, [])


@pytest.mark.parametrize("new", ["crash", "'too costly'"])
def test_a_check_that_broke_off_is_no_cure(project, new):
    toy = Toy(project, {"a.py": "old\n"}, renames(old=new))
    fixes = toy.fixes()
    fixes.save()
    assert toy.texts() == ["old\n"]
    assert list(fixes.declined.values()) == ["a.py can't be checked with the repair in place"]
