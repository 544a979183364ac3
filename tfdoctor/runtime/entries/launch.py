"""Runs a script or a module in this process the way `python` would."""

from __future__ import annotations

import atexit
import builtins
import os
import pkgutil
import runpy
import sys
import threading
from importlib.machinery import SourceFileLoader
from types import ModuleType, TracebackType
from typing import Sequence

from tfdoctor.runtime.user_code import stack, tracebacks


def execute(target: str, arguments: Sequence[str], *, is_module: bool) -> BaseException | None:
    """Returns the exception that ended the program."""
    main = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    sys.modules["__main__"] = main
    sys.argv[:] = ["-m" if is_module else target, *arguments]
    # From Python 3.9, a script knows its absolute path.
    path = os.path.join(os.getcwd(), target) if sys.version_info >= (3, 9) else target
    run_as_main = runpy._run_module_as_main  # type: ignore[attr-defined]  # what `python -m` calls
    try:
        if is_module:
            _search_first(os.getcwd())
            run_as_main(target)
        elif pkgutil.get_importer(path) is not None:  # a folder or a zip with a `__main__.py`
            _search_first(path)
            run_as_main("__main__", alter_argv=False)
        else:
            _search_first(os.path.dirname(os.path.realpath(path)))
            loader = SourceFileLoader("__main__", path)
            vars(main).update(__file__=path, __cached__=None, __loader__=loader)
            exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), vars(main))
    except BaseException as error:
        return error
    return None


def report_ending(error: BaseException | None) -> int:
    """Prints what Python prints for this ending, and returns its exit status."""
    if error is None:
        return 0
    if isinstance(error, SystemExit):
        if error.code is None or isinstance(error.code, int):
            return error.code or 0
        print(error.code, file=sys.stderr)
        return 1
    _hide_our_frames(error)
    sys.last_type, sys.last_value, sys.last_traceback = type(error), error, error.__traceback__
    sys.excepthook(type(error), error, error.__traceback__)
    return 1


def wind_down() -> None:
    """What Python does after the main thread ends. The program can still fail or hang in it."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()


def _search_first(folder: str) -> None:
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path[0] = folder


def _hide_our_frames(last: BaseException) -> None:
    for error in tracebacks.chain(last):
        entries = []
        entry = error.__traceback__
        while entry is not None:
            entries.append(entry)
            entry = entry.tb_next
        kept = None
        for entry in reversed(entries):
            if not stack.is_ours(entry.tb_frame.f_code.co_filename):
                kept = TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
        error.__traceback__ = kept
