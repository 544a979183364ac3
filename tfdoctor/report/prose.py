"""Lines made of styled pieces, and the wrapping of a message into them."""

from __future__ import annotations

import re
from typing import Iterator, List, NamedTuple

from tfdoctor.report.text import display_width, one_line

_CODE = re.compile(r"(`[^`]*`)")
_WORD = re.compile(r" *(?:`[^`]*`|[^ ])+")
_GAP = re.compile(r"(?<! )(?= )")


class Piece(NamedTuple):
    text: str
    role: str = ""  # names in the theme, separated by spaces; none for ordinary text


Line = List[Piece]


def paragraph(
    lead: Line,
    message: str,
    width: int | None,
    indent: int,
    role: str = "",
    *,
    is_for_copying: bool = False,
) -> list[Line]:
    """`lead` and then `message`, wrapped with a hanging indent unless `width` is None.

    Code in backticks is broken only if no line could hold it, and it is not for copying.
    """
    lines = [list(lead)]
    used = line_width(lead)
    longest = None if width is None or is_for_copying else width - indent
    for word in _words(one_line(message), role, longest):
        if width is not None and used > indent and used + line_width(word) > width:
            word[0] = word[0]._replace(text=word[0].text.lstrip())
            spare = width - line_width(word)
            used = min(indent, spare) if spare >= 0 else indent  # less indent, if it then fits
            lines.append([Piece(" " * used)])
        lines[-1] += word
        used += line_width(word)
    return lines


def _words(message: str, role: str, longest: int | None) -> Iterator[Line]:
    """The parts between which a line may end, each with the spaces before it."""
    for whole in _WORD.findall(message):
        must_break = longest is not None and display_width(whole.lstrip()) > longest
        word: Line = []
        for index, text in enumerate(_CODE.split(whole)):
            is_code = index % 2
            for count, part in enumerate(_GAP.split(text) if is_code and must_break else [text]):
                if count:
                    yield word
                    word = []
                word.append(Piece(part, f"{role} code" if is_code else role))
        yield word


def line_width(line: Line) -> int:
    return sum(display_width(piece.text) for piece in line)


def unstyled(lines: list[Line]) -> str:
    return "\n".join("".join(piece.text for piece in line).rstrip() for line in lines)
