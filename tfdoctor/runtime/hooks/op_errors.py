"""Shows attached advice when a TensorFlow error is printed. Python has notes only from 3.11."""

from __future__ import annotations

from tfdoctor.runtime.hooks import Function, patch
from tfdoctor.runtime.reporting.advice_on_errors import attached


def install() -> None:
    from tensorflow.python.framework.errors_impl import OpError

    patch(OpError, "__str__", _str)


def _str(original: Function) -> Function:
    def __str__(error: BaseException) -> str:
        text: str = original(error)
        advice = attached(error)
        return f"{text.rstrip()}\n\n{advice}" if advice else text

    return __str__
