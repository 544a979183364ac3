"""Turns the IPython of one cell into Python. What is kept stays at its line and column."""

from __future__ import annotations

import re

from tfdoctor.source.parsing import RESET_INDENT

ANYTHING_MAY_HAPPEN = 'exec("")'
UNKNOWN_VALUE = "get_ipython"  # not a call, which could reach the default session

_RUNS_ITS_ARGUMENT = ("time", "timeit", "prun")
_RUNS_ITS_CELL = (*_RUNS_ITS_ARGUMENT, "capture")
_RUNS_OTHER_CODE = ("run", "load", "loadpy", "rerun")

_REST = r"(?:\\\n|.)*"
_MAGIC = re.compile(
    r"(?P<indent>[ \t\f]*)(?P<target>[\w.,()\[\]][\w.,()\[\] ]*=[ \t]*)?"
    r"(?P<head>!|%(?P<whole_cell>%)?[ \t]*(?P<name>\w*)[ \t]*(?:-[nrplsTD] *\S+ +|-[\w-]+ *)*)"
    rf"(?P<argument>{_REST})"
)
_HELP = re.compile(r"(?P<indent>[ \t\f]*)(?:\?.*|[\w.*%\[\]()]+ ?\?\??[ \t]*)$", re.M)
# In a cell of one line, IPython takes a magic without its `%`.
_AUTOMAGIC = re.compile(
    r"\s*(pip|conda|cd|ls|cat|cp|mv|rm|mkdir|env|run|matplotlib|pylab|load_ext) +[\w/~.\"'-].*\s*"
)
_PROMPT = re.compile(r"^(?:>>>|\.\.\.)(?: |$)", re.M)
_FIRST_CODE = re.compile(r"^([ \t]*)[^\s#].*", re.M)
_TOKEN = re.compile(
    r"""\#.* | \\\n | [\n()\[\]{}]
    | (\"\"\"|''') (?:\\[\s\S]|[\s\S])*? (?:\1|\Z)
    | (["']) (?:\\[\s\S]|.)*? (?:\2|$)""",
    re.VERBOSE | re.MULTILINE,
)


def to_python(cell: str) -> str:
    """It has no more lines than the cell. A cell in another language comes out empty."""
    if automagic := _AUTOMAGIC.fullmatch(cell):
        return ANYTHING_MAY_HAPPEN if automagic[1] in _RUNS_OTHER_CODE else ""
    cell = _without_margin(cell)
    pieces = []
    start = 0
    while start < len(cell):
        if magic := _MAGIC.match(cell, start):
            if magic["whole_cell"] and magic["name"] not in _RUNS_ITS_CELL:
                break
            code, end = _translate(magic)
        elif query := _HELP.match(cell, start):
            code, end = query["indent"] + "pass", query.end()
        else:
            end = _end_of_statement(cell, start)
            code = cell[start:end]
        pieces.append(code)
        start = end + 1
    return "\n".join(pieces)


def _without_margin(cell: str) -> str:
    """IPython drops pasted prompts, and from all lines the indent of the first."""
    first = _FIRST_CODE.search(cell)
    if first and first[0].startswith(">>>"):
        return _PROMPT.sub(lambda prompt: RESET_INDENT * len(prompt[0]), cell)
    if first and first[1]:
        return re.sub(f"(?m)^{first[1]}", RESET_INDENT * len(first[1]), cell)
    return cell


def _translate(magic: re.Match[str]) -> tuple[str, int]:
    """The code for a magic, and where the text that it replaces ends."""
    indent, target, name = magic["indent"], magic["target"], magic["name"]
    if name in _RUNS_ITS_ARGUMENT and magic["argument"][:1] not in ("", "#", "!", "%"):
        width = len(magic["head"])
        lead = indent + target + " " * width if target else RESET_INDENT * width + indent
        end = _end_of_statement(magic.string, magic.end("head"))
        return lead + magic.string[magic.end("head") : end], end
    if name in _RUNS_OTHER_CODE or (name == "time" and magic["argument"].startswith("%run")):
        code = ANYTHING_MAY_HAPPEN
    elif name == "pylab":
        code = "from pylab import *"
    else:
        code = target + UNKNOWN_VALUE if target else "pass"
    return indent + code + "\n" * magic[0].count("\n"), magic.end()


def _end_of_statement(cell: str, start: int) -> int:
    """The first line end outside brackets and strings: within them, `%` and `!` are Python."""
    depth = 0
    for token in _TOKEN.finditer(cell, start):
        if token[0] == "\n" and depth <= 0:
            return token.start()
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
    return len(cell)
