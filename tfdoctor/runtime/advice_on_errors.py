"""Adds advice to an exception, which keeps its class, traceback, `args` and `message`."""

from __future__ import annotations

from typing import Sequence

from tfdoctor.findings import Finding

_ADVICE = "_tfdoctor_advice"


def attach(error: BaseException, findings: Sequence[Finding]) -> None:
    from tfdoctor.report.plain import render

    if not findings or attached(error):
        return
    text = "\n".join(f"tfdoctor: {render(finding).rstrip()}" for finding in findings)
    if hasattr(error, "error_code"):  # an OpError, whose patched `__str__` shows it
        vars(error)[_ADVICE] = text
    elif hasattr(error, "add_note"):  # Python 3.11
        vars(error)[_ADVICE] = text
        error.add_note(text)


def attached(error: BaseException | None) -> str:
    return "" if error is None else str(vars(error).get(_ADVICE, ""))
