"""Writes docs/check.svg: what `tfdoctor check` prints on the demo. It needs tfdoctor installed."""

import os
import subprocess
import sys
from html import escape
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

ROOT = Path(__file__).resolve().parent.parent
PICTURE = ROOT / "docs" / "check.svg"
ARGUMENTS = ("check", "train.py")

# rich's own export links to a font on the web, and spends much of its height on a window frame.
FONTS = "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace"
FONT_SIZE, CELL_WIDTH, LINE_HEIGHT, MARGIN = 14, 8.4, 20, 16
PALETTE = ("484f58", "ff7b72", "56d364", "e3b341", "79b8ff", "d2a8ff", "56d4dd", "e6edf3")
THEME = TerminalTheme((22, 27, 34), (230, 237, 243), [tuple(bytes.fromhex(c)) for c in PALETTE])


def screen() -> Text:
    printed = subprocess.run(
        [sys.executable, "-m", "tfdoctor", *ARGUMENTS, "--color", "always"],
        cwd=ROOT / "fixtures" / "demo",
        env={**os.environ, "PYTHONIOENCODING": "utf-8"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    return Text.from_ansi(f"$ tfdoctor {' '.join(ARGUMENTS)}\n{printed.stdout.rstrip()}")


def svg(text: Text) -> str:
    lines = text.split(allow_blank=True)
    width = round(max(map(len, lines)) * CELL_WIDTH) + 2 * MARGIN
    height = len(lines) * LINE_HEIGHT + 2 * MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
            f' viewBox="0 0 {width} {height}" font-family="{FONTS}" font-size="{FONT_SIZE}"'
            f' fill="{THEME.foreground_color.hex}">',
            f'<rect width="100%" height="100%" rx="8" fill="{THEME.background_color.hex}"/>',
            *(text_element(line, row) for row, line in enumerate(lines) if line),
            "</svg>\n",
        ]
    )


def text_element(line: Text, row: int) -> str:
    spans = []
    for text, style, _ in line.render(Console()):
        looks = ' font-weight="bold"' if style and style.bold else ""
        if style and style.color:
            looks += f' fill="{style.color.get_truecolor(THEME).hex}"'
        spans.append(f"<tspan{looks}>{escape(text)}</tspan>")
    y = MARGIN + row * LINE_HEIGHT + FONT_SIZE
    return f'<text x="{MARGIN}" y="{y}" xml:space="preserve">{"".join(spans)}</text>'


if __name__ == "__main__":
    PICTURE.write_bytes(svg(screen()).encode())
