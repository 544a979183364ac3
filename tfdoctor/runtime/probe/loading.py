"""Imports the user's file, without running its main block, and finds the function."""

from __future__ import annotations

import difflib
import importlib
import importlib.util
import inspect
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any, Callable

from tfdoctor.runtime.probe import BadRequest


def load(path: str, name: str) -> Callable[[], Any]:
    found = _import(Path(path).absolute())
    for part in name.split("."):
        if not hasattr(found, part):
            near = difflib.get_close_matches(part, dir(found), n=1)
            hint = f"; did you mean `{near[0]}`?" if near else ""
            raise BadRequest(f"{path} has no `{name}`{hint}")
        found = getattr(found, part)
    if not callable(found):
        raise BadRequest(f"`{name}` is a {type(found).__name__}, not a function")
    try:
        inspect.signature(found).bind()
    except TypeError as error:
        raise BadRequest(
            f"probe can't call `{name}` ({error}); wrap it in a function that takes no arguments"
        ) from None
    function: Callable[[], Any] = found
    return function


def _import(path: Path) -> Any:
    root, names = path.parent, [path.stem]
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root, names = root.parent, [root.name, *names]
    # Both, as a file in a package may import its neighbours either way.
    sys.path[:0] = dict.fromkeys([str(path.parent), str(root)])
    name = ".".join(names)
    loader = SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None  # it has a loader
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(name, module)  # never in the place of a library of the same name
    loader.exec_module(module)
    return module
