"""Typesets a rule's page, in the colors of a finding."""

from __future__ import annotations

from typing import ClassVar

from rich import markdown
from rich.console import Console, ConsoleOptions, RenderResult
from rich.padding import Padding
from rich.syntax import Syntax
from rich.table import Table
from rich.theme import Theme

# rich's own would put code on black, whatever the terminal's background.
_THEME = Theme(
    {
        "markdown.h1": "bold underline",
        "markdown.h2": "bold blue",
        "markdown.code": "cyan",
        "markdown.table.header": "bold",
        "markdown.table.border": "blue",
    }
)


class _Heading(markdown.Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Code(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = Syntax(str(self.text).rstrip(), self.lexer_name, theme="ansi_dark", word_wrap=True)
        yield Padding.indent(code, 2)


class _Table(markdown.TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                table.show_edge = False
                for column in table.columns:
                    column.overflow = "fold"  # an ellipsis would cut the name of an error short
            yield table


class _Page(markdown.Markdown):
    elements: ClassVar[dict[str, type[markdown.MarkdownElement]]] = {
        **markdown.Markdown.elements,
        "heading_open": _Heading,
        "fence": _Code,
        "table_open": _Table,
    }


def print_markdown(text: str, console: Console) -> None:
    with console.use_theme(_THEME):
        console.print(_Page(text, hyperlinks=False))
