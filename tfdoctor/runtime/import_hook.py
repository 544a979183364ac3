"""Waits for the program's own import of TensorFlow, which reads the environment as it loads."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable


def after_import(name: str, callback: Callable[[], object]) -> None:
    if name in sys.modules:
        callback()
    else:
        sys.meta_path.insert(0, _Finder(name, callback))


class _Finder:
    def __init__(self, name: str, callback: Callable[[], object]) -> None:
        self._name = name
        self._callback = callback

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != self._name:
            return None
        for finder in sys.meta_path:
            if finder is not self and hasattr(finder, "find_spec"):
                spec = finder.find_spec(name, path, target)
                if spec is not None:
                    if hasattr(spec.loader, "exec_module"):
                        self._follow(spec.loader)
                    return spec
        return None

    def _follow(self, loader: Any) -> None:
        # The loader keeps its class, because libraries find their data files by it.
        execute = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            is_awaited = module.__name__ == self._name
            execute(module)
            if is_awaited and self in sys.meta_path:
                sys.meta_path.remove(self)
                loader.exec_module = execute
                self._callback()

        loader.exec_module = exec_module
