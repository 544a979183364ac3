"""`tfdoctor.Hook`, for MonitoredSession and Estimator."""

from __future__ import annotations

import functools
from typing import Any

from tfdoctor.runtime.entries import api
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hooks import sessions


class Hook:
    """A `SessionRunHook` that watches the sessions of its MonitoredSession or Estimator.

    It asks for no fetch and runs nothing, so other hooks see what they saw without it. The options
    are those of `tfdoctor.watch`.
    """

    def __new__(cls: Any, *args: Any, **kwargs: Any) -> Hook:
        return object.__new__(_as_session_run_hook(cls))

    def __init__(self, *, end_hangs: bool = False, stall_timeout: float | None = None) -> None:
        self._options = api.HangOptions(end_hangs, stall_timeout)

    def begin(self) -> None:
        """Initializers run and queue runners start before a hook is shown the session."""
        api.prepare()
        self._options.apply()
        _await_sessions_of_default_graph()

    def after_create_session(self, session: Any, coord: Any) -> None:
        api.pin(session, is_managed=True)  # one that a custom creator had made earlier

    def end(self, session: Any) -> None:
        sessions.hooked_graphs.discard(session.graph)


@guarded
def _await_sessions_of_default_graph() -> None:
    from tensorflow.python.framework.ops import get_default_graph

    sessions.hooked_graphs.add(get_default_graph())


@functools.lru_cache(maxsize=None)
def _as_session_run_hook(kind: Any) -> type[Hook]:
    """Estimator insists on this base class, which can't be named without importing TensorFlow."""
    import tensorflow  # noqa: F401
    from tensorflow.python.training.session_run_hook import SessionRunHook

    bases = (kind, SessionRunHook)
    namespace = {"__module__": kind.__module__}
    return kind if issubclass(kind, SessionRunHook) else type(kind.__name__, bases, namespace)
