"""A statement as it lies on its page: how to put code beside it, and how to take it away."""

from __future__ import annotations

import re
from itertools import takewhile

from tree_sitter import Node

from tfdoctor.findings import Location
from tfdoctor.fixes.pages import DeclinedError, Page, Span, Splice, margin
from tfdoctor.source.nodes import BLOCKS, DEFINITIONS, last_token, lineage, parts

_LATER_CLAUSES = ("elif_clause", "except_clause")
_NOTHING_MORE = re.compile(r"[ \t\f]*;?[ \t\f]*(#.*)?")
# Comments that mark a cell or a region, and so belong to no statement.
_MARKER = re.compile(
    r"\s*#\s*(%%|In ?\[|@title|<codecell>|(end)?region\b|fmt:|yapf:|\[(START|END) )"
)


class Statement:
    def __init__(self, page: Page, node: Node) -> None:
        assert node.parent
        self.page = page
        self.node = node
        self._suite = node.parent
        self._siblings = parts(node.parent)
        self._index = self._siblings.index(node)
        self._row = node.start_point[0]
        self._last_row = last_token(node).end_point[0]
        self.span = Span(page, page.start(node), page.end(node))
        if page.is_magic(page.start(last_token(node))):
            while page.lines[self._last_row].endswith("\\") and page.lines[self._last_row + 1 :]:
                self._last_row += 1
            self.span = self.span._replace(end=page.line_end(self._last_row))
        # After a semicolon, its own line may be the tail of another statement.
        leader = next(filter(self._starts_line, self._siblings[self._index :: -1]), node)
        self.indent = margin(page.lines[leader.start_point[0]]).rpartition("\f")[2]

    @classmethod
    def at(cls, page: Page, place: Location) -> Statement:
        for node in lineage(page.find(place)[0]):
            if node.type in _LATER_CLAUSES:
                raise DeclinedError("no statement can stand beside an `elif` or `except` line")
            if node.parent and node.parent.type in BLOCKS and not node.is_extra:
                if page.lines[node.start_point[0]].lstrip().startswith((">>>", "... ")):
                    raise DeclinedError("the cell is pasted from a prompt")
                return cls(page, node)
        raise DeclinedError("there is no statement at the place to change")

    def add(self, code: str, after: bool) -> Splice:
        anchor, after = self._past_preamble(after)
        code = code.removesuffix("\n")
        bare = code.strip("\n")
        if not anchor._has_line_free(after):
            return anchor._add_inline(bare, after)
        lines = anchor.indent + bare
        if "\n" in bare:
            from tfdoctor.fixes import layout  # libcst takes longer to load than most repairs take

            lines = layout.indented(bare, anchor.indent, anchor._unit())
        return anchor._add_lines(code.replace(bare, lines), after)

    def move(self, to: Statement, after: bool, behind: Statement | None = None) -> list[Splice]:
        """`behind` has been moved already, and may have opened its paragraph."""
        if self.span.holds(to.span) or len(self._siblings) == 1:
            raise DeclinedError("the statement can't be taken out of its block")
        to, after = to._past_preamble(after)
        if self._has_line_free(after=False) and self._has_line_free(after=True):
            taken, gap = self._whole_lines(behind)
            code, indent = self.page.text[taken.start : taken.end], self.indent
        else:
            taken, gap = self.span, self._with_semicolon()
            code, indent = self.page.text[taken.start : taken.end], ""
        if to._has_line_free(after):
            added = to._add_lines(_reindented(code, indent, to.indent), after)
        else:
            added = to._add_inline(_reindented(code, indent, ""), after)
        return [Splice(gap, ""), added._replace(stands_for=taken)]

    def _past_preamble(self, after: bool) -> tuple[Statement, bool]:
        """Nothing may come before a docstring, a `__future__` import or a cell magic."""
        if self.page.lines[self._row].lstrip().startswith("%%"):
            return self, True
        preamble = _preamble_of(self._suite)
        if self._index < len(preamble):
            return Statement(self.page, preamble[-1]), True
        return self, after

    def _has_line_free(self, after: bool) -> bool:
        """Whether a new line on that side would be next to it, and in the same block."""
        if not after:
            return self._starts_line(self.node)
        rest = self.page.text[self.span.end : self.page.line_end(self._last_row)]
        is_one_line_suite = not self._starts_line(self._siblings[0])  # as in `if ready: run()`
        return not is_one_line_suite and bool(_NOTHING_MORE.fullmatch(rest))

    def _starts_line(self, node: Node) -> bool:
        row, column = node.start_point
        if column != len(margin(self.page.python_line(row))):
            return False
        above = self.page.python_line(row - 1) if row else ""
        is_continued = above.endswith("\\")
        return not is_continued or self.page.node_at(row - 1, len(above) - 1).type == "comment"

    def _add_lines(self, lines: str, after: bool) -> Splice:
        page = self.page
        gap = "\n"
        brings_gap = lines.startswith("\n") if after else lines.endswith("\n")
        if self.node.type in DEFINITIONS and not brings_gap:
            gap += "\n" if self.indent else "\n\n"
        if after:
            offset = page.line_end(self._bottom_row())
            return Splice(Span(page, offset, offset), gap + lines)
        offset = page.starts[self._top_row()]
        return Splice(Span(page, offset, offset), lines + gap)

    def _add_inline(self, code: str, after: bool) -> Splice:
        if self.page.lines[self._row] != self.page.python_line(self._row):
            raise DeclinedError("the code would have to share a line with a magic")
        from tfdoctor.fixes import layout

        line = layout.on_one_line(code)
        offset = self.span.end if after else self.span.start
        return Splice(Span(self.page, offset, offset), f"; {line}" if after else f"{line}; ")

    def _whole_lines(self, behind: Statement | None) -> tuple[Span, Span]:
        """Its lines with their comments, and the same with a line end."""
        page, top, bottom = self.page, self._top_row(), self._bottom_row()
        lines = Span(page, page.starts[top], page.line_end(bottom))
        if lines.end == len(page.text):
            return lines, lines._replace(start=len(page.text[: lines.start].rstrip("\n")))
        # A paragraph of its own takes the blank lines on one side with it.
        is_joined = behind and behind.page is page and behind._bottom_row() + 1 == top
        opening = behind._top_row() if behind and is_joined else top
        if opening and not page.lines[opening - 1].strip() and not page.lines[bottom + 1].strip():
            if self._index + 1 < len(self._siblings):
                bottom += 1
            elif not is_joined:
                top -= 1
        end = min(page.line_end(bottom) + 1, len(page.text))
        return lines, Span(page, page.starts[top], end)

    def _with_semicolon(self) -> Span:
        following = self._siblings[self._index + 1 : self._index + 2]
        if following and not self._starts_line(following[0]):
            return self.span._replace(end=self.page.start(following[0]))
        return self.span._replace(start=self.page.end(self._siblings[self._index - 1]))

    def _top_row(self) -> int:
        """That of the comment above it, unless this heads the file: a licence, a coding line."""
        row = self._row
        while row and self._is_comment(row - 1) and self._depth(row - 1) <= self._depth(self._row):
            row -= 1
        heads_file = self.page.cell is None and not "".join(self.page.lines[:row]).strip()
        return self._row if heads_file else row

    def _bottom_row(self) -> int:
        """Comments that are indented further than it still belong to it."""
        bottom = self._last_row
        for row in range(bottom + 1, len(self.page.lines)):
            if self._is_comment(row) and self._depth(row) > self._depth(self._row):
                bottom = row
            elif self.page.lines[row].strip():
                break
        return bottom

    def _depth(self, row: int) -> int:
        return len(margin(self.page.lines[row]).expandtabs())

    def _is_comment(self, row: int) -> bool:
        line = self.page.lines[row]
        first = self.page.node_at(row, len(margin(line)))
        return first.type == "comment" and not _MARKER.match(line)

    def _unit(self) -> str:
        """One level of indentation: that of its own block, or else of the page's first."""
        firsts = (child for top in parts(self.page.root) for child in top.children)
        for block in (*lineage(self._suite), *firsts):
            if block.type == "block" and block.parent and parts(block):
                rows = block.parent.start_point[0], parts(block)[0].start_point[0]
                outer, inner = (margin(self.page.lines[row]).lstrip("\f") for row in rows)
                if inner != outer and inner.startswith(outer):
                    return inner.removeprefix(outer)
        return "    "


def _reindented(lines: str, old: str, new: str) -> str:
    if old == new:
        return lines  # which also serves syntax that libcst doesn't read
    from tfdoctor.fixes import layout

    return layout.reindented(lines, old, new)


def _preamble_of(suite: Node) -> list[Node]:
    """The docstring and the `__future__` imports that open a block."""
    statements = parts(suite)
    owner = suite.parent
    has_docstring = (
        (owner is None or owner.type in DEFINITIONS)
        and bool(statements)
        and statements[0].type == "expression_statement"
        and [part.type for part in parts(statements[0])] in (["string"], ["concatenated_string"])
    )
    futures = takewhile(lambda n: n.type == "future_import_statement", statements[has_docstring:])
    return [*statements[:has_docstring], *futures]
