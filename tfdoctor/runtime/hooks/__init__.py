"""Patches on the real classes. A proxy would break `Saver` and miss the queue threads.

Every module here has `install()`, called once after TensorFlow is imported. A patch calls the
original with the same arguments, returns or raises what it does, and records through `guarded`
functions. Patches are never removed: with nothing watched they only pass the call on.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import pkgutil
from typing import Any, Callable

from tfdoctor.runtime import import_hook
from tfdoctor.runtime.guard import guarded

Function = Callable[..., Any]


@functools.lru_cache(maxsize=None)
def install_with_tensorflow() -> None:
    import_hook.after_import("tensorflow", _install)


@guarded
def _install() -> None:
    for module in pkgutil.iter_modules(__path__):
        _install_module(module.name)


@guarded
def _install_module(name: str) -> None:
    importlib.import_module(f"{__name__}.{name}").install()


def patch(owner: Any, name: str, wrap: Callable[[Function], Function]) -> None:
    original = getattr(owner, name)
    wrapper = wrap(original)
    # Most of these are private. Under a version that changed one, see less but break nothing.
    ours, theirs = inspect.getargs(wrapper.__code__), inspect.getfullargspec(original)
    skipped = int(isinstance(owner, type))  # `self`
    compared = len(ours.args) if ours.varargs else None
    if ours.args[skipped:] != theirs.args[skipped:compared]:
        raise TypeError(f"{owner.__name__}.{name} takes {theirs.args}")
    setattr(owner, name, functools.wraps(original)(wrapper))
