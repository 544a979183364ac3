"""These tests install the project for real, so they need git and a package index."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHIPPED_FILES = ("pyproject.toml", "README.md", ".gitignore", ".pre-commit-hooks.yaml")
SHIPPED_FOLDERS = ("tfdoctor", "rules")


@pytest.fixture(scope="session")
def run():
    """Runs a command where neither the checkout nor the user's git settings can reach it."""
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") and name not in ("PYTHONPATH", "FORCE_COLOR")
    }
    env.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")

    def run(*command, cwd, status=0, **variables):
        done = subprocess.run(
            list(map(str, command)),
            cwd=cwd,
            env={**env, **variables},
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def repository(run, tmp_path_factory):
    """The working tree, uncommitted changes included, as a git repository of its own."""
    if not shutil.which("git"):
        pytest.skip("needs git")
    folder = tmp_path_factory.mktemp("repository")
    for name in SHIPPED_FILES:
        shutil.copy(ROOT / name, folder)
    for name in SHIPPED_FOLDERS:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    author = ("-c", "user.name=tests", "-c", "user.email=tests@example.invalid")
    run("git", *author, "commit", "--message=Snapshot", cwd=folder)
    return folder


@pytest.fixture
def demo(tmp_path):
    return shutil.copytree(ROOT / "fixtures" / "demo", tmp_path / "demo")
