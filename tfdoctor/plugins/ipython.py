"""`%load_ext tfdoctor`: reports under each cell what is new in it."""

from __future__ import annotations

import linecache
import os
import sys
from typing import Any, Sequence

from tfdoctor.runtime.diagnoses import Diagnosis
from tfdoctor.runtime.entries.episodes import Episodes
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hangs.watchdog import watchdog
from tfdoctor.runtime.reporting import notices
from tfdoctor.runtime.user_code import cells

_loaded: dict[Any, _Extension] = {}  # by shell


def load_ipython_extension(shell: Any) -> None:
    if shell not in _loaded:
        _loaded[shell] = _Extension(shell)
        _loaded[shell].load()


def unload_ipython_extension(shell: Any) -> None:
    if shell in _loaded:
        _loaded.pop(shell).unload()


class _Extension:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._episodes = Episodes(self._hung)
        self._compiler_class = type(shell.compile)
        self._callbacks = {"pre_run_cell": self._before, "post_run_cell": self._after}
        self._running: list[str] = []  # cells, outermost first: `%%capture` runs one in another
        self._number = 0
        self._last_error = getattr(sys, "last_value", None)

    def load(self) -> None:
        self._episodes.open()
        self._add_earlier_cells()
        self._shell.compile.__class__ = _telling(self._compiler_class, self)
        for event, callback in self._callbacks.items():
            self._shell.events.register(event, callback)
        watchdog.hear_interrupts()  # for the rest of this cell

    def unload(self) -> None:
        for event, callback in self._callbacks.items():
            self._shell.events.unregister(event, callback)
        self._shell.compile.__class__ = self._compiler_class
        self._report()
        self._episodes.close()

    @guarded
    def compiled(self, path: str, code: str | None) -> None:
        if self._running:
            cells.add(path, self._number, self._running[0], code or self._running[-1])

    @guarded
    def name_timed_code(self) -> str | None:
        """`%%time` keeps no source, and gives the code of every cell the same file name."""
        magic, _, body = self._running[-1].lstrip().partition("\n") if self._running else [""] * 3
        if magic.split()[:1] != ["%%time"]:
            return None
        path = f"<timed cell {self._number}>"
        cells.remember_source(path, self._shell.transform_cell(body))
        self.compiled(path, body)
        return path

    @guarded
    def _add_earlier_cells(self) -> None:
        """They may have built the graph. IPython has their code, by file name and by number."""
        history = self._shell.history_manager
        numbers = {code.strip(): n for n, code in enumerate(history.input_hist_parsed) if code}
        found = [
            (numbers.get("".join(linecache.getlines(path)).strip()), path)
            for path in list(linecache.cache)
            if not os.path.isfile(path) or "ipykernel_" in path
        ]
        for number, path in sorted((n, path) for n, path in found if n):
            typed = history.input_hist_raw[number]
            cells.add(path, number, typed, typed)

    @guarded
    def _before(self, info: Any) -> None:
        if not self._running:
            # IPython 9 counts a cell before it runs, and its history does so only afterwards.
            self._number = len(self._shell.history_manager.input_hist_raw)
            self._episodes.begin()
            watchdog.hear_interrupts()
        self._running.append(info.raw_cell)

    @guarded
    def _after(self, result: Any) -> None:
        del self._running[-1:]
        # A magic such as `%run` shows its error, and lets the cell succeed.
        shown = getattr(sys, "last_value", None)
        error = getattr(result, "error_in_exec", None)
        if error is None and shown is not self._last_error:
            error = shown
        self._last_error = shown
        if error is not None:
            self._episodes.failed(error)
        if not self._running:
            self._report()

    @guarded
    def _report(self) -> None:
        watchdog.ignore_interrupts()
        _show(self._episodes.news(is_final=False))

    def _hung(self, causes: Sequence[Diagnosis]) -> bool:
        _show(causes)
        if causes and watchdog.frees_on_interrupt:
            notices.say("interrupt the kernel to close the blocked session and end this cell")
        return False


def _telling(compiler_class: Any, extension: _Extension) -> type:
    """No event gives the file name that a cell's code gets."""

    class Compiler(compiler_class):  # type: ignore[misc]
        def cache(self, code: str, *args: Any, **kwargs: Any) -> str:
            path: str = super().cache(code, *args, **kwargs)
            extension.compiled(path, kwargs.get("raw_code"))
            return path

        def __call__(self, source: Any, filename: str, *args: Any, **kwargs: Any) -> Any:
            if filename in ("<timed exec>", "<timed eval>"):
                filename = extension.name_timed_code() or filename
            return super().__call__(source, filename, *args, **kwargs)

    return Compiler


def _show(found: Sequence[Diagnosis]) -> None:
    if found:
        from tfdoctor.report.terminal import print_findings

        sys.stdout.flush()
        print_findings([each.finding for each in found], sys.stderr)
