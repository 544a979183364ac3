"""Finds initialization and input-pipeline faults in TensorFlow graph programs.

PYTEST_DONT_REWRITE: or pytest warns wherever this is imported before its own start.
"""

TYPE_CHECKING = False  # importing `typing` would cost more than the rest of this file
if TYPE_CHECKING:
    from tfdoctor.plugins.ipython import load_ipython_extension, unload_ipython_extension
    from tfdoctor.runtime.entries.api import watch, watching
    from tfdoctor.runtime.entries.session_hook import Hook

__all__ = ["Hook", "load_ipython_extension", "unload_ipython_extension", "watch", "watching"]

_HOMES = {
    "Hook": "runtime.entries.session_hook",
    "load_ipython_extension": "plugins.ipython",
    "unload_ipython_extension": "plugins.ipython",
    "watch": "runtime.entries.api",
    "watching": "runtime.entries.api",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
