"""A progress bar on stderr, for a terminal only. It leaves nothing on the screen when it ends.

The caller's thread draws it, and no stream is redirected. So a process that forks meanwhile
inherits no held lock, and the watchdog sees no thread that might yet fill a queue.
"""

from __future__ import annotations

import contextlib
import sys
import time
from typing import Callable, Iterable, Iterator, TypeVar

Item = TypeVar("Item")

LONG_S = 1.0  # anything shorter is over before a bar could be read
_REDRAW_S = 0.1


def tracked(
    items: Iterable[Item], total: int, color: str = "auto", unit: str = "files"
) -> Iterator[Item]:
    """Yields `items`, under a bar from the moment that they turn out to take long."""
    began = time.monotonic()
    numbered = enumerate(items, 1)
    for done, item in numbered:
        yield item
        if done < total and time.monotonic() - began >= LONG_S:
            with bar(total, unit, color, done) as advance:
                for _, later in numbered:
                    advance()
                    yield later


@contextlib.contextmanager
def bar(
    total: int | None, unit: str, color: str = "auto", done: int = 0
) -> Iterator[Callable[[], None]]:
    """Yields what to call after each step."""
    from tfdoctor.report import terminal

    if not terminal.is_interactive(sys.stderr):
        yield lambda: None
        return
    from rich import progress

    from tfdoctor.report.colored import ColorConsole

    console = ColorConsole(sys.stderr, has_color=terminal.wants_color(sys.stderr, color))
    out_of = f"/{total:,}" if total else ""
    display = progress.Progress(
        progress.BarColumn(style="bright_black", complete_style="blue", pulse_style="blue"),
        progress.TextColumn(f"{{task.completed:,}}{out_of} {unit}"),
        progress.TimeRemainingColumn(compact=True) if total else progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = display.add_task("", total=total, completed=done)
    drawn = 0.0

    def advance() -> None:
        nonlocal drawn
        display.advance(task)
        if time.monotonic() - drawn > _REDRAW_S:
            drawn = time.monotonic()
            display.refresh()

    with display:
        console.show_cursor()  # a hang or a signal ends the process, with no chance to do it then
        yield advance
