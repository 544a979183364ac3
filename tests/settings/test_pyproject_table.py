import os

import pytest

from tfdoctor.settings import Choices, SettingsError
from tfdoctor.settings.globs import Globs
from tfdoctor.settings.lookup import Lookup

A, B = "removed-api", "gfile-zip"


@pytest.fixture
def read(tmp_path):
    def settings(text, **flags):
        (tmp_path / "pyproject.toml").write_bytes(text.encode())
        return Lookup(Choices(**flags)).for_folder(str(tmp_path))

    return settings


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff[tool.tfdoctor]\r\ntarget-tf = "2"\r\n',
        '[ "tool" . "tfdoctor" ]\ntarget-tf = "2"',
        '[tool]\ntfdoctor.target-tf = "2"',
        'tool = { tfdoctor = { target-tf = "2" } }',
    ],
)
def test_each_way_to_write_the_table(read, text):
    assert read(text).chosen.target_tf == "2"


@pytest.mark.parametrize("text", ["[broken", "# [tool.tfdoctor]\n[broken", "a = '[tool.tfdoctor]'"])
def test_a_file_without_the_table_is_passed_over(read, text):
    assert read(text).root is None


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("ignor = []", "no key is named `ignor`; did you mean `ignore`?"),
        ("per_file_ignores = {}", "did you mean `per-file-ignores`?"),
        ("zzz = 1", "the keys are select, "),
        ("lint.select = []", "put its keys directly in"),
        ("fix = true", "pass `--fix` on the command line"),
        ("select = ['removed-apis']", f"did you mean `{A}`?"),
        ("select = ['all']", "did you mean `ALL`?"),
        (f"ignore = '{A}, {B}'", f'such as `["{A}", "{B}"]`'),
        ("exclude = [1]", "needs a list of strings"),
        ("exclude = ['!a']", "can't be negated"),
        (f"exclude = ['{'{a,b}' * 40}']", "too many alternatives"),
        ("target-tf = 1.15", 'did you mean `"1.15"`?'),
        ("target-tf = 2", 'did you mean `"2"`?'),
        ("output-format = 'jsn'", 'did you mean `"json"`?'),
        ("quiet = 'true'", "with no quotes"),
        ("per-file-ignores = []", "needs a table"),
        ("per-file-ignores.old.py = []", "in quotes"),
        ("per-file-ignores.old = ['gfile']", "did you mean `gfile-"),
        ("ignore = [\n}", "not valid TOML: Invalid value (at line 3"),
    ],
)
def test_a_mistake_gets_advice(read, line, advice):
    with pytest.raises(SettingsError, match=r"pyproject\.toml: ") as raised:
        read(f"[tool.tfdoctor]\n{line}")
    assert advice in str(raised.value)


@pytest.mark.parametrize(
    ("table", "flags", "reported"),
    [
        ("", {}, [A, B]),
        (f"select = ['{A}']", {}, [A]),
        ("select = []", {}, []),
        (f"select = ['{A}']", {"select": (B,)}, [B]),
        (f"select = ['{A}']", {"extend_select": (B,)}, [A, B]),
        (f"select = ['ALL']\nignore = ['{A}']", {}, [B]),
        (f"select = ['{A}']\nignore = ['ALL']", {}, [A]),
        (f"ignore = ['{A}']", {"ignore": (B,)}, []),
        (f"ignore = ['{A}']", {"select": (A,)}, [A]),
        (f"ignore = ['{A}']", {"extend_select": (A,)}, [A, B]),
        ("", {"select": (A, B), "ignore": (A,)}, [B]),
        (f"per-file-ignores.'a.py' = ['{A}']", {"select": (A, B)}, [B]),
        ("per-file-ignores.'b.py' = ['ALL']", {}, [A, B]),
    ],
)
def test_flags_lie_over_the_table(read, tmp_path, table, flags, reported):
    settings = read(f"[tool.tfdoctor]\n{table}", **flags)
    assert [rule for rule in (A, B) if settings.reports(rule, str(tmp_path / "a.py"))] == reported


@pytest.mark.parametrize(
    ("pattern", "covered", "spared"),
    [
        ("old", "a/old/b.py", "a/older/b.py"),
        ("old/", "a/old/b.py", "a/old.py"),
        ("./old", "old/b.py", "a/old/b.py"),
        ("a/old", "a/old/b/c.py", "b/a/old/c.py"),
        ("test_*.py", "a/test_b.py", "test_data/b.py"),
        ("tests/*", "tests/a/b.py", "a/tests/b.py"),
        ("**/gen/*.py", "gen/a.py", "regen/a.py"),
        ("a/**/b.py", "a/b.py", "a/xb.py"),
        ("{docs,tests}/**", "tests/a.py", "src/a.py"),
        ("../other/*", "../other/a.py", "other/a.py"),
        ("home", "home/a.py", "a.py"),
    ],
)
def test_patterns(pattern, covered, spared):
    root = os.path.abspath("/home/pro[ject]")
    globs = Globs([pattern], root)
    assert globs.cover(os.path.normpath(os.path.join(root, covered)))
    assert not globs.cover(os.path.join(root, spared))
