"""What the cache gives must be what a new check would give."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tfdoctor.settings import Choices
from tfdoctor.settings.lookup import Lookup
from tfdoctor.source import project as project_module
from tfdoctor.static import Linter
from tfdoctor.static.cache import installation, store
from tfdoctor.static.cache.recorder import Recorder
from tfdoctor.static.driver import workers
from tfdoctor.static.driver.analysis import Analyzer

FIXTURES = Path(__file__).parents[2] / "fixtures"
RULE = "missing-local-init"
MAIN = """\
import tensorflow as tf
import inputs
number = inputs.numbers()
with tf.Session() as sess:
    tf.train.start_queue_runners(sess)
    sess.run(number)
"""
FAULTY = """\
import tensorflow as tf
def numbers():
    return tf.train.range_input_producer(4, num_epochs=1).dequeue()
"""
CORRECT = FAULTY.replace("num_epochs=1", "capacity=100")  # of the same size
PLAIN = {"main.py": MAIN, "inputs.py": FAULTY}
SESSION = "import tensorflow as tf\ntf.Session()\n"


def content(result):
    reports = {path: {**vars(each), "evidence": None} for path, each in result.reports.items()}
    # Unlike `==`, `repr` tells the kinds of record apart.
    return repr((result.findings, result.left_out, sorted(reports.items())))


def rules(result):
    return {finding.rule for finding in result.findings}


class Tree:
    def __init__(self, root, cache):
        self.root, self.cache = root, cache
        self.analyzed = set()

    def write(self, files):
        """None removes a file."""
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)

    def check(self, *paths, overlay=(), is_cached=True, wants_trails=False, **choices):
        folder = str(self.cache) if is_cached else None
        linter = Linter(Lookup(Choices(**choices)), wants_trails=wants_trails, cache_folder=folder)
        self.analyzed = set()
        return linter.check(paths or ["."], overlay)

    def agreed(self, *paths, **options):
        """The result through the cache, which must be that of a check without it."""
        expected = self.check(*paths, is_cached=False, **options)
        result = self.check(*paths, **options)
        assert content(result) == content(expected)
        return result

    @property
    def file(self):
        (path,) = self.cache.glob("tfdoctor-*")
        return path


@pytest.fixture
def tree(tmp_path, monkeypatch):
    tree = Tree(tmp_path / "project", tmp_path / "cache")
    (tree.root / ".git").mkdir(parents=True)
    monkeypatch.chdir(tree.root)
    monkeypatch.setattr(installation, "fingerprint", lambda: b"one")
    check_files = workers.check_files

    def noting(jobs, overlay):
        tree.analyzed |= {os.path.relpath(path) for path, _ in jobs}
        return check_files(jobs, overlay)

    monkeypatch.setattr(workers, "check_files", noting)
    return tree


def test_cached_uncached_parallel_and_file_by_file_checks_agree(tree, monkeypatch):
    shutil.copytree(FIXTURES, tree.root, dirs_exist_ok=True)
    options = {"wants_trails": True, "target_tf": "2"}
    monkeypatch.setattr(workers, "_cores", lambda: 1)
    serial = tree.check(is_cached=False, **options)
    assert len(rules(serial)) > 15 and any(finding.repair for finding in serial.findings)
    monkeypatch.setattr(workers, "_cores", lambda: 3)
    assert content(tree.check(**options)) == content(serial)
    assert content(tree.check(**options)) == content(serial)
    assert not tree.analyzed
    alone = {}
    for path in reversed(serial.reports):
        alone |= tree.check(path, is_cached=False, **options).reports
    assert content(serial._replace(reports=alone)) == content(serial)


def test_a_memo_hides_no_dependency(tree, monkeypatch):
    """A report rests on the same facts whether its file is checked first or after the others."""
    shutil.copytree(FIXTURES, tree.root, dirs_exist_ok=True)
    monkeypatch.setattr(workers, "_cores", lambda: 1)
    together = tree.check(target_tf="2").reports
    for path, report in together.items():
        shutil.rmtree(tree.cache)
        assert tree.check(path, target_tf="2").reports[path].evidence.key == report.evidence.key


CHANGES = {
    "the file": (PLAIN, {"main.py": "import inputs\n"}),
    "an import": (PLAIN, {"inputs.py": CORRECT}),
    "an import of an import": (
        {**PLAIN, "inputs.py": "from deep import numbers\n", "deep.py": FAULTY},
        {"deep.py": CORRECT},
    ),
    "an import that was only searched": (
        {"main.py": "import steps\nsteps.go()\n", "steps.py": "def go():\n    pass\n"},
        {
            "inputs.py": FAULTY,
            "steps.py": "def go():\n" + "".join(f"    {line}\n" for line in MAIN.splitlines()),
        },
    ),
    "a comment in an import": (
        PLAIN,
        {"inputs.py": FAULTY.replace("dequeue()", "dequeue()  # tfdoctor: ignore")},
    ),
    "a new module": ({"main.py": MAIN}, {"inputs.py": FAULTY}),
    "a removed module": (PLAIN, {"inputs.py": None}),
    "a module that is mended": ({**PLAIN, "inputs.py": "\0"}, {"inputs.py": FAULTY}),
    "a package that hides a module": (PLAIN, {"inputs/__init__.py": CORRECT}),
    "a nearer module": ({"app/main.py": MAIN, "inputs.py": FAULTY}, {"app/inputs.py": CORRECT}),
    "a new top of the repository": ({"app/main.py": MAIN, "inputs.py": FAULTY}, {"app/.git": ""}),
    "a folder on sys.path": (
        {"main.py": "import sys\nsys.path.append('lib')\n" + MAIN},
        {"lib/inputs.py": FAULTY},
    ),
    "a new pin": ({"main.py": SESSION}, {"requirements.txt": "tensorflow==2.16\n"}),
    "a changed pin": (
        {"app/main.py": SESSION, "requirements/base.txt": "tensorflow==1.15\n"},
        {"requirements/base.txt": "tensorflow==2.16\n"},
    ),
    "a new top of the project": (
        {"app/main.py": SESSION, "requirements.txt": "tensorflow==2.16\n"},
        {"app/setup.py": ""},
    ),
    "a requirement that makes a repair safe": (
        {
            "pyproject.toml": "[tool.tfdoctor]\ntarget-tf = '2'\n",
            "app/requirements.txt": "tensorflow==2.10\n",
            "app/main.py": "import tensorflow as tf\ntf.contrib.slim.conv2d(x, 3, 3)\n",
        },
        {"requirements.txt": "tf-slim\n"},
    ),
    "the __init__ of its package": (
        {
            "requirements.txt": "tensorflow==2.16\n",
            "app/__init__.py": "",
            "app/main.py": "import tensorflow.compat.v1 as tf\nx = tf.placeholder(tf.int32)\n"
            "tf.Session().run(x, {x: 1})\n",
        },
        {"app/__init__.py": "import tensorflow.compat.v1 as tf\ntf.disable_eager_execution()\n"},
    ),
    "the target": ({"main.py": SESSION}, {"pyproject.toml": "[tool.tfdoctor]\ntarget-tf = '2'\n"}),
    "the rules": (PLAIN, {"pyproject.toml": f"[tool.tfdoctor]\nignore = ['{RULE}']\n"}),
}


@pytest.mark.parametrize(("files", "change"), CHANGES.values(), ids=CHANGES)
def test_a_change_is_noticed_by_each_file_that_it_matters_to(tree, files, change):
    (main,) = (name for name in files if name.endswith("main.py"))
    twin = main.replace("main", "twin")  # it finds in memos all that the first has read
    tree.write({**files, twin: files[main]})
    tree.check(main, twin)
    before = tree.check(twin).findings
    assert not tree.analyzed
    tree.write({**change, twin: change.get(main, files[main])})
    assert tree.agreed(twin).findings != before
    tree.agreed(main)


def test_only_what_depended_on_a_change_is_checked_again(tree):
    tree.write({**PLAIN, "other.py": SESSION})
    tree.check()
    tree.write({"inputs.py": CORRECT})
    tree.check()
    assert tree.analyzed == {"main.py", "inputs.py"}
    tree.write({"new.py": SESSION, "notes.txt": "", "data/rows.csv": "", "other.py": SESSION})
    tree.check()
    assert tree.analyzed == {"new.py"}


def test_an_edit_that_keeps_size_and_time_is_noticed(tree):
    tree.write(PLAIN)
    status = os.stat("inputs.py")
    assert rules(tree.check()) == {RULE}
    tree.write({"inputs.py": CORRECT})
    os.utime("inputs.py", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert os.stat("inputs.py").st_size == status.st_size
    assert not tree.check().findings


def test_a_file_that_changes_during_the_check_is_checked_again(tree, monkeypatch):
    tree.write({**PLAIN, "inputs.py": CORRECT})
    read_bytes = project_module.read_bytes

    def read_then_edit(path, limit_mb):
        raw = read_bytes(path, limit_mb)
        if path.endswith("inputs.py"):
            tree.write({"inputs.py": FAULTY})
        return raw

    monkeypatch.setattr(project_module, "read_bytes", read_then_edit)
    assert not tree.check().findings
    assert rules(tree.check()) == {RULE}


def test_paths_follow_the_working_directory(tree, monkeypatch):
    tree.write({f"app/{name}": text for name, text in PLAIN.items()})
    assert tree.check().findings[0].location.path == os.path.join("app", "main.py")
    monkeypatch.chdir("app")
    assert tree.check().findings[0].location.path == "main.py"


def test_trails_are_not_taken_from_a_check_that_kept_none(tree):
    tree.write(PLAIN)
    tree.check()
    assert tree.agreed(wants_trails=True).trails


def test_other_code_checks_everything_again(tree, monkeypatch):
    tree.write(PLAIN)
    tree.check()
    monkeypatch.setattr(installation, "fingerprint", lambda: b"another")
    tree.check()
    assert tree.analyzed == set(PLAIN)


def test_the_fingerprint_covers_our_code_the_parser_and_python(tmp_path, monkeypatch):
    ours, grammar = tmp_path / "ours/static/rule.py", tmp_path / "tree_sitter_python/__init__.py"
    for path in ours, grammar:
        path.parent.mkdir(parents=True)
        path.write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(installation, "PACKAGE", str(tmp_path / "ours"))
    seen = {installation.fingerprint(), installation.fingerprint()}
    assert len(seen) == 1
    for change in (
        lambda: ours.write_text("new = 1"),
        lambda: grammar.write_text("new = 1"),
        lambda: monkeypatch.setattr(installation, "__version__", "99"),
        lambda: monkeypatch.setattr(sys, "version", "3.99"),
    ):
        change()
        seen.add(installation.fingerprint())
    assert len(seen) == 5


def test_an_overlay_neither_reads_nor_feeds_the_cache(tree):
    tree.write(PLAIN)
    overlay = ((os.path.abspath("inputs.py"), CORRECT.encode()),)
    for _ in range(2):
        assert not tree.check(overlay=overlay).findings
        assert rules(tree.check()) == {RULE}


def test_a_check_that_broke_off_is_not_kept(tree, monkeypatch):
    tree.write(PLAIN)
    with monkeypatch.context() as patch:
        patch.delenv("TFDOCTOR_DEBUG", raising=False)
        patch.setattr(Analyzer, "_check", lambda *_: 1 / 0)
        assert tree.check().has_crashed
    assert rules(tree.check()) == {RULE}


DAMAGE = {
    "empty": lambda path: path.write_bytes(b""),
    "cut off": lambda path: path.write_bytes(path.read_bytes()[:-20]),
    "noise": lambda path: path.write_bytes(bytes(range(256)) * 9),
    "altered": lambda path: path.write_bytes(path.read_bytes().replace(b"never", b"often")),
    "a folder": lambda path: (path.unlink(), path.mkdir()),
    "a pipe": lambda path: (path.unlink(), os.mkfifo(path)),
    "a loop": lambda path: (path.unlink(), path.symlink_to(path)),
    "writable by others": lambda path: path.chmod(0o666),
    "no seal": lambda path: (path.parent / "tfdoctor.seal").unlink(),
    "a file for a folder": lambda path: (shutil.rmtree(path.parent), path.parent.touch()),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_cache_counts_as_empty(tree, damage):
    tree.write(PLAIN)
    tree.check()
    damage(tree.file)
    assert rules(tree.agreed()) == {RULE}
    assert tree.analyzed == set(PLAIN)
    assert not list(tree.cache.glob("tfdoctor-*.*"))


def test_a_cache_that_was_made_elsewhere_is_not_believed(tree):
    """As one that came with a clone, even to the same paths and the same installation."""
    tree.write(PLAIN)
    tree.check()
    tree.cache = shutil.copytree(tree.cache, tree.root / ".cache")
    tree.check()
    assert tree.analyzed == set(PLAIN)
    tree.check()
    assert not tree.analyzed


def test_a_read_only_cache_is_still_read(tree, monkeypatch):
    def refuse(*_):
        raise PermissionError

    tree.write(PLAIN)
    tree.check()
    tree.write({"main.py": MAIN + "\n"})
    monkeypatch.setattr(store, "_open_privately", refuse)  # no mode would stop root
    for _ in range(2):
        assert rules(tree.agreed()) == {RULE}
        assert tree.analyzed == {"main.py"}


def test_the_cache_is_private_and_hidden_from_git(tree):
    tree.write(PLAIN)
    tree.check()
    assert [path.stat().st_mode & 0o777 for path in (tree.cache, tree.file)] == [0o700, 0o600]
    assert (tree.cache / ".gitignore").read_text() == "*\n"


def test_edits_and_removed_files_leave_nothing_behind(tree):
    tree.write(PLAIN)
    tree.check()
    size = tree.file.stat().st_size
    for turn in range(30):
        tree.write({"inputs.py": FAULTY + "\n" * turn, f"scratch{turn}.py": ""})
        tree.check()
        tree.write({f"scratch{turn}.py": None})
    assert tree.file.stat().st_size < 2 * size


def test_the_folder_is_bounded_and_other_files_in_it_are_spared(tree, monkeypatch):
    monkeypatch.setattr(store, "MAX_FILES", 2)
    tree.cache.mkdir()
    (tree.cache / "notes").touch()
    for name in "abcd":
        tree.write({f"{name}/main.py": ""})
        monkeypatch.chdir(tree.root / name)
        tree.check()
    assert len(list(tree.cache.glob("tfdoctor-*"))) == 2
    assert (tree.cache / "notes").exists() and not (tree.cache / ".gitignore").exists()


def test_the_size_follows_the_tree_where_every_file_depends_on_all_before_it():
    def size_with(count):
        recorder = Recorder()
        read = recorder.memoize(lambda number: recorder.note_read(f"m{number}.py", 8, b""))
        size = 0
        for last in range(count):
            for number in range(last + 1):
                read(number)
            size += sum(map(len, recorder.take_evidence().new_rows))
        return size

    # Shared parts make it n log n. To list each file's dependencies would give a ratio near 16.
    assert size_with(800) / size_with(200) < 5.5


def command(tree, *arguments, python_options=(), **variables):
    env = {key: value for key, value in os.environ.items() if not key.startswith("TFDOCTOR")}
    env |= {"HOME": str(tree.cache), "XDG_CACHE_HOME": "", **variables}
    line = [sys.executable, *python_options, "-m", "tfdoctor", "check", *arguments]
    pipe = subprocess.PIPE
    return subprocess.Popen(line, env=env, stdout=pipe, stderr=pipe, text=True)


def test_checks_that_run_at_once_agree(tree):
    tree.write(PLAIN)
    expected = command(tree, "--no-cache").communicate()
    assert RULE in expected[0]
    running = [command(tree) for _ in range(4)]
    assert [each.communicate() for each in running] == [expected] * 4
    assert command(tree).communicate() == expected


def test_a_cached_check_imports_neither_parser_nor_interpreter(tree):
    silenced = MAIN.replace("(sess)", "(sess)  # tfdoctor: ignore")
    tree.write({**PLAIN, "silenced.py": silenced})
    heavy = ("import 'tree_sitter", "import 'tfdoctor.static.engine")
    for is_first in True, False:
        out, log = command(tree, "main.py", "silenced.py", python_options=["-v"]).communicate()
        assert RULE in out and "Ignored 1 finding." in log
        assert [each in log for each in heavy] == [is_first] * 2


def test_a_repair_from_the_cache_is_made_and_then_seen(tree):
    tree.write(PLAIN)
    patch = command(tree, "--diff", "--no-cache").communicate()
    assert [command(tree, "--diff").communicate() for _ in range(2)] == [patch] * 2
    assert "Fixed 1 finding" in command(tree, "--fix").communicate()[1]
    assert "no faults" in command(tree).communicate()[1]


@pytest.mark.parametrize(
    ("key", "variables", "flags", "expected"),
    [
        ("", {}, [], ["cache/.cache/tfdoctor"] if sys.platform == "linux" else None),
        ("cache-dir = 'key'", {}, [], ["project/key"]),
        ("cache-dir = 'key'", {"TFDOCTOR_CACHE_DIR": "env"}, [], ["project/app/env"]),
        ("", {"TFDOCTOR_CACHE_DIR": "env"}, ["--cache-dir", "flag"], ["project/app/flag"]),
        ("no-cache = true", {}, [], []),
        ("", {"TFDOCTOR_NO_CACHE": "1"}, [], []),
        ("no-cache = true", {"TFDOCTOR_NO_CACHE": "0"}, ["--cache-dir", "x"], ["project/app/x"]),
        ("", {}, ["-n"], []),
    ],
)
def test_where_the_cache_goes(tree, monkeypatch, key, variables, flags, expected):
    if expected is None:
        pytest.skip("the default differs by system")
    tree.write({"app/main.py": "", "pyproject.toml": f"[tool.tfdoctor]\n{key}\n"})
    monkeypatch.chdir("app")
    assert "no faults" in command(tree, *flags, **variables).communicate()[1]
    top = tree.root.parent
    assert [path.parent for path in top.rglob("tfdoctor-*")] == [top / each for each in expected]


def test_a_module_depends_on_the_importers_that_guard_it(tree):
    guarded = "import tensorflow as tf\nif tf.__version__ < '1':\n    import old\n"
    tree.write({"old.py": "import tensorflow as tf\ntf.mul(1, 2)\n"})
    assert rules(tree.agreed("old.py")) == {"removed-api"}
    tree.write({"main.py": guarded})
    assert rules(tree.agreed("old.py")) == set()
    tree.write({"main.py": "import old\n"})
    assert rules(tree.agreed("old.py")) == {"removed-api"}
