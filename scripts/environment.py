"""Sets up `.venv` in the checkout, with nothing but the standard library and pip."""

from __future__ import annotations

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
OLDEST_PYTHON = (3, 10)


def install(extras: str) -> None:
    """Install the checkout, editable, with these extras. A second call takes a few seconds."""
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("This script needs Python 3.10 or newer, as `tfdoctor check` does.")
    print(f"Installing tfdoctor[{extras}] into {VENV}", flush=True)
    if not any(PROGRAMS.glob("pip*")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    pip = ["python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if run(*pip, "--editable", f".[{extras}]") != 0:
        sys.exit("The installation failed; pip says why above.")


def run(program: str, *arguments: str, cwd: Path = ROOT) -> int:
    """Run a program of the environment and return its exit status."""
    return subprocess.call([str(PROGRAMS / program), *arguments], cwd=cwd)
