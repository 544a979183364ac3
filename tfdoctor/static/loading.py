"""Loads the modules of a folder. They register themselves, so none is listed."""

from __future__ import annotations

import importlib
import os


def load_folder(name: str) -> None:
    for entry in sorted(os.listdir(os.path.join(os.path.dirname(__file__), name))):
        if entry.endswith(".py") and not entry.startswith(("_", ".")):
            importlib.import_module(f"{__package__}.{name}.{entry[:-3]}")
