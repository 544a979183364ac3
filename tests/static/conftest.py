import os

import pytest

from tfdoctor.static import Options, check_paths


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Writes files, given as a dict or as the text of main.py, and checks their folder."""
    monkeypatch.chdir(tmp_path)
    os.mkdir(".git")  # imports are looked for up to the top of a repository

    def write_and_check(files, *paths, **options):
        for name, content in ({"main.py": files} if isinstance(files, str) else files).items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return check_paths(paths or ["."], Options(**options))

    return write_and_check
