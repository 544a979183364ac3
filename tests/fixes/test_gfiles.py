from pathlib import Path

import pytest
from changes import cases

LOCAL_COPY = '''\
+def _local_copy(stream):
+    """Copy a GFile into a temporary file, as a zip archive needs a real one."""
+    local = tempfile.TemporaryFile()
+    stream.seek(0)
+    shutil.copyfileobj(stream, local)
+    local.seek(0)
+    return local
+
+'''
WRITE_ONLY = '''\
+class _WriteOnly(io.RawIOBase):
+    """Hides a GFile's `seek`, so that a zip archive is written in one pass."""
+
+    def __init__(self, stream):
+        self._stream = stream
+
+    def write(self, data):
+        self._stream.write(bytes(data))
+        return len(data)
+
+    def flush(self):
+        self._stream.flush()
+
+'''

CHANGES = cases(f"""
#### no mode, in the file's quotes
import pickle
import tensorflow as tf
-labels = pickle.loads(tf.io.gfile.GFile('labels.pkl').read())
+labels = pickle.loads(tf.io.gfile.GFile('labels.pkl', 'rb').read())
#### a backslash among the arguments
import pickle
import tensorflow as tf
def load(path):
-    return pickle.load(tf.gfile.GFile(path \\
+    return pickle.load(tf.gfile.GFile(path, "rb" \\
    ))
#### the mode by keyword
import pickle
from tensorflow import gfile
def load(path):
-    with gfile.Open(path, mode="r") as f:
+    with gfile.Open(path, mode="rb") as f:
        return pickle.load(f)
#### the path by keyword, with a trailing comma
import os, pickle
import tensorflow as tf
def load(folder):
    f = tf.gfile.GFile(
-        name=os.path.join(folder, "a"),  # the labels
+        name=os.path.join(folder, "a"), mode="rb",  # the labels
    )
    return pickle.load(f)
#### the same name holds a text file later
import pickle
import tensorflow as tf
def load(a, b):
-    with tf.gfile.GFile(a) as f:
+    with tf.gfile.GFile(a, "rb") as f:
        model = pickle.load(f)
    with tf.gfile.GFile(b) as f:
        return model, f.readlines()
#### a reader in another module
import pickle
import tensorflow as tf
import store
with tf.Session():
    pickle.loads(store.read("a"))
== store.py
import tensorflow as tf
def read(path):
-    return tf.gfile.GFile(path).read()
+    return tf.gfile.GFile(path, "rb").read()
#### a local archive that ends with its block
import os, zipfile
import tensorflow as tf
FOLDER = "data"
-with tf.io.gfile.GFile(os.path.join(FOLDER, "a.zip"), "rb") as f:
+with open(os.path.join(FOLDER, "a.zip"), "rb") as f:
    archive = zipfile.ZipFile(f)
    print(archive.namelist())
#### appending to a local archive
import zipfile
import tensorflow as tf
-with tf.io.gfile.GFile("a.zip", "r+b") as f, zipfile.ZipFile(f, "a") as archive:
+with open("a.zip", "r+b") as f, zipfile.ZipFile(f, "a") as archive:
    archive.writestr("a", "b")
#### local arrays that are used after the block
import os
+import shutil
+import tempfile

import numpy as np
import tensorflow as tf


{LOCAL_COPY}
def load():
    with tf.io.gfile.GFile("a.npz", "rb") as f:
-        arrays = np.load(f)
+        arrays = np.load(_local_copy(f))
    return arrays["x"]
#### any path, in text mode, and two findings with one helper
+import shutil
+import tempfile
import zipfile

import tensorflow as tf


{LOCAL_COPY}
def names(path):
-    return zipfile.ZipFile(tf.io.gfile.GFile(path)).namelist()
+    return zipfile.ZipFile(_local_copy(tf.io.gfile.GFile(path, "rb"))).namelist()


def is_archive(path):
    with tf.io.gfile.GFile(path, "rb") as f:
-        return zipfile.is_zipfile(f)
+        return zipfile.is_zipfile(_local_copy(f))
#### arrays go through a buffer
+import io
import sys

import numpy as np
import tensorflow as tf

with tf.io.gfile.GFile(sys.argv[1], "wb") as out:
-    np.savez(out, x=[1])
+    buffer = io.BytesIO()
+    np.savez(buffer, x=[1])
+    out.write(buffer.getvalue())
#### an archive is streamed
+import io
import zipfile

import tensorflow as tf


{WRITE_ONLY}
def save(path):
-    with tf.io.gfile.GFile(path, "wb") as out, zipfile.ZipFile(out, "w") as archive:
+    with tf.io.gfile.GFile(path, "wb") as out, zipfile.ZipFile(_WriteOnly(out), "w") as archive:
        archive.writestr("a", "b")
""")

HEAD = "import pickle, zipfile\nimport tensorflow as tf\nGFile = tf.io.gfile.GFile\n"
REFUSALS = {
    "lines are read too": """
def load(path):
    with GFile(path) as f:
        return f.readline().strip(), pickle.load(f)""",
    "the contents are searched as text": """
def load(path):
    data = GFile(path).read()
    return data.split(",") if data.startswith("#") else pickle.loads(data)""",
    "the reader serves text too": """
def read(path):
    return GFile(path).read()
def labels():
    return read("labels").split()
with tf.Session():
    pickle.loads(read("model"))""",
    "the mode is a parameter": """
def load(path, mode="r"):
    return pickle.load(GFile(path, mode))
with tf.Session():
    load("a")""",
    "appending to what may be remote": """
def add(path):
    with GFile(path, "r+b") as f, zipfile.ZipFile(f, "a") as archive:
        archive.writestr("a", "b")""",
    "the archive is never closed": """
def save(path):
    with GFile(path, "wb") as f:
        zipfile.ZipFile(f, "w").writestr("a", "b")""",
    "the archive is closed after its file": """
def save(path):
    with GFile(path, "wb") as f:
        archive = zipfile.ZipFile(f, "w")
    archive.close()""",
    "Python 2 can't stream an archive": """
def save(path):
    print "saving"
    with GFile(path, "wb") as f, zipfile.ZipFile(f, "w") as archive:
        archive.writestr("a", "b")""",
    "a module's name is taken": """
def names(tempfile):
    return zipfile.ZipFile(GFile(tempfile, "rb")).namelist()""",
}


@pytest.mark.parametrize("name", CHANGES)
def test_repair(fix, name):
    before, after = CHANGES[name]
    assert fix(before, "--unsafe-fixes").files == after


@pytest.mark.parametrize("name", REFUSALS)
def test_refusal(fix, name):
    program = f"{HEAD}{REFUSALS[name]}\n"
    fixed = fix(program, "--unsafe-fixes")
    assert fixed.text == program
    assert "gfile-" in fixed.stdout


def test_a_read_that_works_today_changes_only_on_request(fix):
    before, _ = CHANGES["local arrays that are used after the block"]
    assert fix(before).files == before


@pytest.mark.parametrize(
    "opening",
    [
        'GFile("gs://bucket/a.zip", "rb")',
        'GFile("file:///a.zip", "rb")',
        'GFile("%s/a.zip" % root, "rb")',
        'GFile(os.path.join(root, "a.zip"), "rb")',
    ],
)
def test_a_path_that_may_be_remote_keeps_its_gfile(fix, opening):
    body = f"def names(root='data'):\n    with {opening} as f:\n        zipfile.is_zipfile(f)\n"
    text = fix(f"import os\n{HEAD}{body}", "--unsafe-fixes").text
    assert opening in text and "is_zipfile(_local_copy(f))" in text


def test_remote_archives_are_written_and_read(fix_and_run):
    main = """
        import contextlib
        import zipfile

        import numpy as np
        import tensorflow.compat.v1 as tf

        import bundles

        gfile = tf.io.gfile


        @contextlib.contextmanager
        def opened(path, mode):
            with gfile.GFile(path, mode) as stream:
                yield stream


        class Writer:
            def __init__(self, path):
                self.file = gfile.GFile(path, "wb")
                self.archive = zipfile.ZipFile(self.file, "w", zipfile.ZIP_DEFLATED)

            def close(self):
                self.archive.close()
                self.file.close()


        def main():
            writer = Writer("ram://a.zip")
            writer.archive.writestr("a", "one")
            writer.close()
            with opened("ram://b.zip", "wb") as out, zipfile.ZipFile(out, "w") as archive:
                archive.writestr("b", "two")
            with gfile.GFile("ram://c.npz", "wb") as out:
                np.savez(out, x=[3])
            np.savez_compressed(gfile.GFile("ram://d.npz", "wb"), x=[4])
            with gfile.GFile("ram://short", "wb") as out:
                out.write(b"1.0")

            with opened("ram://a.zip", "rb") as stream:
                late = zipfile.ZipFile(stream)
            with gfile.GFile("ram://c.npz") as stream:
                arrays = np.load(stream)
            with zipfile.ZipFile("e.zip", "w") as archive:
                archive.writestr("e", "")
            print(late.read("a"), arrays["x"], np.load(gfile.GFile("ram://d.npz", "rb"))["x"])
            for name in ("b.zip", "short"):
                print(bundles.names(gfile.GFile("ram://" + name, "rb")))
            print(bundles.names("e.zip"))


        if __name__ == "__main__":
            with tf.Session():
                main()
    """
    bundles = """
        import zipfile


        def names(source):
            return zipfile.is_zipfile(source) and zipfile.ZipFile(source).namelist()
    """
    outcome = fix_and_run({"main.py": main, "bundles.py": bundles}, "--unsafe-fixes")
    assert outcome.stdout.splitlines() == ["b'one' [3] [4]", "['b']", "False", "['e']"]


FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.mark.parametrize("case", sorted(FIXTURES.glob("gfile-*/*")), ids=lambda case: case.name)
def test_a_repaired_fixture_prints_what_its_correct_twin_does(fix_and_run, lab, case):
    repaired = fix_and_run((case / "bad/main.py").read_text(), "--unsafe-fixes")
    Path("main.py").write_text((case / "good/main.py").read_text())
    assert repaired.stdout == lab.python().stdout != ""


def test_a_file_that_is_read_as_text_too_keeps_its_mode_when_an_importer_is_checked(fix):
    reader = """
        import pickle
        import tensorflow as tf
        def load(path):
            with tf.gfile.GFile(path) as f:
                return f.readline(), pickle.load(f)
    """
    main = "import tensorflow as tf\nimport data\nwith tf.Session():\n    data.load('a')\n"
    fixed = fix({"data.py": reader, "main.py": main}, "--no-cache")
    assert "gfile-text-mode" in fixed.stdout
    assert "GFile(path)" in fixed.files["data.py"]
