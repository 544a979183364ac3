import pytest

from tfdoctor.settings.comments import directives_in

A, B = "removed-api", "gfile-zip"


@pytest.mark.parametrize(
    ("comment", "rules"),
    [
        (f"# tfdoctor: ignore[{A}]", (A,)),
        (f"#tfdoctor:ignore [ {A} ,{B}, ] we know", (A, B)),
        (f"# tfdoctor: ignore {A}, {B}", (A, B)),
        (f"# tfdoctor: ignore {A} {B} as we know", (A, B)),
        (f"# tfdoctor: ignore: {A}", (A,)),
        (f"# tfdoctor: ignore({A})", (A,)),
        (f"# noqa: E501  # tfdoctor: ignore[{A}]  # see {B}", (A,)),
        ("# tfdoctor: ignore", ("ALL",)),
        ("# tfdoctor: ignore -- the chief does it", ("ALL",)),
        ("# tfdoctor: ignore  # the chief does it", ("ALL",)),
    ],
)
def test_forms(comment, rules):
    (directive,) = directives_in(f"run()  {comment}\n")
    assert (directive.rules, directive.mistakes) == (rules, ())


@pytest.mark.parametrize(
    ("comment", "advice"),
    [
        ("ignore[removed_api]", f"did you mean `{A}`?"),
        ("ignore because I say so", "no rule is named `because`"),
        ("ignore[]", "names no rule"),
        (f"ignore `{A}`", "names no rule"),
        (f"disable={A}", "did you mean `# tfdoctor: ignore[RULE]`?"),
        ("ignore-file", "means nothing here"),
    ],
)
def test_a_mistake_gets_advice_and_hides_nothing(comment, advice):
    (directive,) = directives_in(f"run()  # tfdoctor: {comment}")
    (mistake,) = directive.mistakes
    assert advice in mistake
    assert not {"ALL", A} & set(directive.rules)


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("a\nb @\nc", [2]),
        ("a\nb( @\n  c,\n)\nd", [2, 3, 4]),
        ("b(\n  @\n  c,\n)\nd", [1, 2, 3, 4]),
        ("b = 1 + \\\n  c @\nd", [1, 2]),
        ("b = '''\n(\n''' @\nd", [1, 2, 3]),
        ("with a: @\n  b\n", [1]),
        ("a\n@\n# why\n\nb(\n)\nc", [5, 6]),
        ("print `a`, 0777, ur'(' @\nb", [1]),
        ("!echo it's :(\n%time b() @\nc", [2]),
        ("if (a !=\n  b): @\n  c", [1, 2]),
        ("print(f'{a!r}', (\n)) @\nc", [1, 2]),
        ("a = '@'", []),
        ('a = "\\" @"', []),
        ('"""\nb @\n"""', []),
        ("a  # tfdoctor: a linter", []),
    ],
)
def test_the_lines_that_a_comment_covers(source, lines):
    directives = directives_in(source.replace("@", "# tfdoctor: ignore"))
    assert [line for each in directives for line in each.covers] == lines
