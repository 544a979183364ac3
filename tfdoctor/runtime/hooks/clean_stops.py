"""Observes errors that a coordinator takes for a clean stop, as it does the end of input."""

from __future__ import annotations

import weakref
from typing import Any

from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hooks import Function, patch
from tfdoctor.runtime.recording.records import Failure

absorbed: weakref.WeakSet[Failure] = weakref.WeakSet()


def install() -> None:
    from tensorflow.python.training.coordinator import Coordinator

    patch(Coordinator, "_filter_exception", _filter_exception)


def _filter_exception(original: Function) -> Function:
    def _filter_exception(coord: Any, ex: Any) -> Any:
        kept = original(coord, ex)
        if ex is not None and kept is None:
            _absorb(ex[1] if isinstance(ex, tuple) else ex)
        return kept

    return _filter_exception


@guarded
def _absorb(error: BaseException) -> None:
    absorbed.update(Failure.behind(error))
