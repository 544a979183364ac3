"""Adds advice to an exception, which keeps its class, traceback, `args` and `message`."""

from __future__ import annotations

import contextlib
from typing import Sequence

from tfdoctor.findings import Finding

_ADVICE = "_tfdoctor_advice"


def attach(error: BaseException, findings: Sequence[Finding]) -> None:
    if not findings or attached(error):
        return
    from tfdoctor.report.plain import render

    text = "\n".join(f"tfdoctor: {render(finding).rstrip()}" for finding in findings)
    if hasattr(error, "error_code"):  # an OpError, whose patched `__str__` shows it
        vars(error)[_ADVICE] = text
    elif hasattr(error, "add_note"):  # Python 3.11
        vars(error)[_ADVICE] = text
        error.add_note(text)
    # Python prints the whole chain, as when `coord.join` raises during another error.
    earlier = error.__context__
    if earlier is not None and attached(earlier) and attached(error):
        _detach_if_repeated(earlier, text)


def _detach_if_repeated(error: BaseException, text: str) -> None:
    advice = attached(error)
    if advice.partition("\n")[0] in text.splitlines():  # the same headline
        del vars(error)[_ADVICE]
        with contextlib.suppress(KeyError, ValueError):
            vars(error)["__notes__"].remove(advice)


def attached(error: BaseException | None) -> str:
    return "" if error is None else str(vars(error).get(_ADVICE, ""))
