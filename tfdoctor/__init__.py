"""Finds initialization and input-pipeline faults in TensorFlow graph programs."""

TYPE_CHECKING = False  # importing `typing` would cost more than the rest of this file
if TYPE_CHECKING:
    from tfdoctor.runtime.api import watch, watching
    from tfdoctor.runtime.session_hook import Hook

__all__ = ["Hook", "watch", "watching"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tfdoctor.runtime import api, session_hook

    return getattr(session_hook if name == "Hook" else api, name)
