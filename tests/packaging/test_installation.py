import os
import sys
import venv

import pytest


@pytest.fixture(scope="module", params=["wheel", "git URL"])
def programs(request, run, repository, tmp_path_factory):
    """The scripts folder of a new environment that holds only tfdoctor and what it requires."""
    folder = tmp_path_factory.mktemp("installed")
    if request.param == "wheel":
        # `build` makes the wheel from the source archive, and so tests both.
        run(sys.executable, "-m", "build", "--outdir", "dist", repository, cwd=folder)
        (requirement,) = folder.glob("dist/*.whl")
    else:
        requirement = f"git+{repository.as_uri()}"
    venv.create(folder / "venv", symlinks=os.name != "nt")
    pip = (sys.executable, "-m", "pip", "--python", folder / "venv")
    run(*pip, "install", "--no-compile", requirement, cwd=folder)
    return folder / "venv" / ("Scripts" if os.name == "nt" else "bin")


def test_every_rule_page_is_installed(run, programs, repository, tmp_path):
    pages = {page.stem: page for page in (repository / "rules").glob("[a-z]*.md")}
    listing = run(programs / "tfdoctor", "rule", cwd=tmp_path)
    assert [line.split()[0] for line in listing.splitlines()] == sorted(pages)
    shown = run(programs / "tfdoctor", "rule", "missing-local-init", cwd=tmp_path)
    assert shown == pages["missing-local-init"].read_text(encoding="utf-8")


def test_check_works_without_tensorflow(run, programs, demo):
    look_up = "import importlib.util; print(importlib.util.find_spec('tensorflow'))"
    assert run(programs / "python", "-c", look_up, cwd=demo) == "None\n"
    report = run(programs / "tfdoctor", "check", "--color=always", cwd=demo, status=1)
    assert "error[missing-local-init]" in report


def test_run_works_without_tensorflow(run, programs, tmp_path):
    (tmp_path / "echo.py").write_text("import sys; print(sys.argv); sys.exit(3)")
    printed = run(programs / "tfdoctor", "run", "echo.py", "--help", cwd=tmp_path, status=3)
    assert printed == "['echo.py', '--help']\n"
