"""Color, through rich. Text goes in as `Text`, so nothing from a user is read as markup."""

from __future__ import annotations

from itertools import groupby
from typing import TextIO

from rich.console import Console
from rich.style import Style
from rich.text import Text

from tfdoctor.report.prose import Line

# Only the terminal's own palette, which its owner has made readable on their background.
_THEME = {
    "error": Style(color="red", bold=True),
    "warning": Style(color="yellow", bold=True),
    "note": Style(color="blue", bold=True),
    "help": Style(color="green", bold=True),
    "gutter": Style(color="blue"),
    "headline": Style(bold=True),
    "code": Style(color="cyan"),
}


class ColorConsole(Console):
    def __init__(self, stream: TextIO, width: int | None = None, has_color: bool = True) -> None:
        super().__init__(
            file=stream,
            width=width,
            color_system="standard" if has_color else None,
            force_terminal=True,
            force_jupyter=False,
            no_color=False,
        )

    def on_broken_pipe(self) -> None:
        """rich would exit here, which is not ours to do inside a user's program."""
        raise BrokenPipeError


def print_lines(lines: list[Line], stream: TextIO) -> None:
    text = Text()
    for line in lines:
        # One escape for each run of a style, so that a colored log can still be searched.
        for role, pieces in groupby(line, key=lambda piece: piece.role):
            style = sum((_THEME[name] for name in role.split()), Style())
            text.append("".join(piece.text for piece in pieces), style)
        text.append("\n")
    ColorConsole(stream).print(text, end="", soft_wrap=True)
