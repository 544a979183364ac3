"""Lines made of styled pieces, and the wrapping of a message into them."""

from __future__ import annotations

import re
from typing import List, NamedTuple

from tfdoctor.report.text import display_width, one_line

_CODE = re.compile(r"(`[^`]*`)")
_WORD = re.compile(r" *(?:`[^`]*`|[^ ])+")  # code in backticks stays whole, so it can be copied


class Piece(NamedTuple):
    text: str
    role: str = ""  # names in the theme, separated by spaces; none for ordinary text


Line = List[Piece]


def paragraph(
    lead: Line, message: str, width: int | None, indent: int, role: str = ""
) -> list[Line]:
    """`lead` and then `message`, wrapped with a hanging indent unless `width` is None."""
    lines = [list(lead)]
    used = line_width(lead)
    for word in _WORD.findall(one_line(message)):
        if width is not None and used > indent and used + display_width(word) > width:
            lines.append([Piece(" " * indent)])
            used = indent
            word = word.lstrip()
        for index, text in enumerate(_CODE.split(word)):
            lines[-1].append(Piece(text, f"{role} code" if index % 2 else role))
        used += display_width(word)
    return lines


def line_width(line: Line) -> int:
    return sum(display_width(piece.text) for piece in line)


def unstyled(lines: list[Line]) -> str:
    return "\n".join("".join(piece.text for piece in line).rstrip() for line in lines)
