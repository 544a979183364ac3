import zipfile

import pytest

SETUP = """
    import io, zipfile
    import numpy as np
    from zipfile import is_zipfile
    with zipfile.ZipFile("old.zip", "w") as archive:
        archive.writestr("a.txt", "alpha" * 40)
    zipfile.ZipFile("empty.zip", "w").close()
    np.savez("none.npz")
    with open("short", "w") as file:
        file.write("1.0")
    def add(file, mode):
        with zipfile.ZipFile(file, mode) as archive:  # add
            archive.writestr("b.txt", "beta")
"""


def use(path, mode, statement):
    return f"with tf.io.gfile.GFile({path!r}, {mode!r}) as f:  # open\n    {statement}  # use"


@pytest.mark.parametrize(
    ("path", "mode", "statement", "message"),
    [
        ("short", "rb", "is_zipfile(f)", "`zipfile.is_zipfile` reads `short`"),
        ("empty.zip", "rb", "zipfile.ZipFile(f)", "`zipfile.ZipFile` reads `empty.zip`"),
        ("none.npz", "rb", "np.load(f)", "`np.load` reads `none.npz`"),
        ("new.zip", "wb", "zipfile.ZipFile(f, 'w')", "`zipfile.ZipFile` writes `new.zip`"),
        ("new.zip", "w+b", "zipfile.ZipFile(file=f, mode='w')", "writes `new.zip`"),
        ("old.zip", "ab", "zipfile.ZipFile(f, 'a')", "writes `old.zip`"),
        ("new.npz", "wb", "np.savez(f, x=[1])", "`np.savez` writes `new.npz`"),
        ("new.npz", "w", "np.savez_compressed(f, x=[1])", "`np.savez_compressed` writes"),
    ],
)
def test_failure(lab, path, mode, statement, message):
    outcome = lab.run(SETUP, use(path, mode, statement))
    finding = outcome.only("gfile-zip")
    assert message in finding["message"]
    assert finding["line"] == outcome.line("use")
    assert "opened" in outcome.note_at("open")


@pytest.mark.parametrize(("mode", "zip_mode"), [("w+b", "w"), ("r+b", "a"), ("a+b", "a")])
def test_ruined_archive(lab, mode, zip_mode):
    outcome = lab.run(SETUP, use("old.zip", mode, f"add(f, {zip_mode!r})"))
    assert outcome.only("gfile-zip")["line"] == outcome.line("add")

    expected = {"b.txt": b"beta", **({"a.txt": b"alpha" * 40} if zip_mode == "a" else {})}
    try:
        with zipfile.ZipFile(lab.folder / "old.zip") as archive:
            contents = {name: archive.read(name) for name in archive.namelist()}
    except (zipfile.BadZipFile, OSError):
        contents = None
    assert contents != expected


@pytest.mark.parametrize(
    ("path", "mode", "statement"),
    [
        ("old.zip", "rb", "zipfile.ZipFile(f).read('a.txt')"),
        ("new.zip", "wb", "b = io.BytesIO(); add(b, 'w'); f.write(b.getvalue())"),
        ("new.npy", "wb", "np.save(f, [1])"),
        ("short", "rb", "try: is_zipfile(f)\n    except Exception: print('skipped')"),
    ],
)
def test_use_that_works(lab, path, mode, statement):
    assert lab.run(SETUP, use(path, mode, statement)).is_clean


@pytest.mark.parametrize(
    ("path", "mode"), [("absent.zip", "rb"), ("main.py", "rb"), ("old.zip", "r")]
)
def test_failure_with_another_cause(lab, path, mode):
    outcome = lab.run(SETUP, use(path, mode, "zipfile.ZipFile(f).read('a.txt')"))
    assert outcome.status == 1
    assert "gfile-zip" not in outcome.rules
