"""A file's text with the usual names for libraries, whatever it imports them as.

After `import tensorflow as t` and `from numpy import load as ld`, it has `tf` for each `t` and
`np.load` for each `ld`. Searches of the bytes then need to know only one spelling.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable

from tree_sitter import Node

from tfdoctor.source.outline import Imported

_USUAL_ROOTS = {
    b"tensorflow": b"tf",
    b"numpy": b"np",
    **{name: name for name in (b"zipfile", b"pickle", b"gzip", b"tarfile", b"struct", b"io")},
}
_VERSIONS = (b".compat.v1", b".compat.v2")


class UsualText:
    def __init__(self, code: bytes, imports: Iterable[Imported]) -> None:
        self.text = code
        self._ends: list[int] = []  # of each replacement, in `text`
        self._shifts = [0]
        usual = _unusual_names(code, imports)
        if usual or is_wrapped_at_a_dot(code):
            self._respell(code, usual)

    def offset_in_file(self, offset: int) -> int:
        """A place inside a longer name that was put in may fall a few bytes after the real one."""
        return offset - self._shifts[bisect_right(self._ends, offset)]

    def _respell(self, code: bytes, usual: dict[bytes, bytes]) -> None:
        def replace(match: re.Match[bytes]) -> bytes:
            new, shift = usual.get(match[0], b"."), self._shifts[-1]
            self._ends.append(match.start() + shift + len(new))
            self._shifts.append(shift + len(new) - len(match[0]))
            return new

        # With each name before its look-behind, the search can skip to their first letters.
        names = [rb"%b(?<![\w.]%b)\b" % (name, name) for name in map(re.escape, usual)]
        self.text = re.sub(b"|".join([*names, rb"\.\\\n[ \t]*"]), replace, code)


def is_wrapped_at_a_dot(code: bytes) -> bool:
    return b"\\" in code and b".\\\n" in code  # a search for one byte is far quicker


def _unusual_names(code: bytes, imports: Iterable[Imported]) -> dict[bytes, bytes]:
    found = {}
    for origin, name, alias in imports:
        root, dot, rest = (origin + b"." + name if origin else name).partition(b".")
        if root not in _USUAL_ROOTS or name == b"*":
            continue
        if not origin and not alias:
            found.update({root + version: _USUAL_ROOTS[root] for version in _VERSIONS})
            found[root] = _USUAL_ROOTS[root]
            continue
        path = (dot + rest).removeprefix(_VERSIONS[0]).removeprefix(_VERSIONS[1])
        # A module from deep inside goes by its own name, as `array_ops` does.
        is_deep = path.count(b".") > 1
        found[alias or name] = path.rpartition(b".")[2] if is_deep else _USUAL_ROOTS[root] + path
    if found:
        found.update(dict.fromkeys(_shorthands(code), b"tf"))
    return {
        written: usual
        for written, usual in found.items()
        if written != usual and (b"." not in written or usual == b"tf")
    }


def _shorthands(code: bytes) -> Iterable[bytes]:
    """As in `v1 = tf.compat.v1`."""
    for match in re.finditer(rb"\.compat\.v[12] *(?:#|\n)", code):
        line = code[max(match.start() - 80, 0) : match.start()].rpartition(b"\n")[2]
        if assignment := re.fullmatch(rb"\s*(\w+) *= *\w+", line):
            yield assignment[1]


def compact_text(node: Node, up_to: Node | None = None) -> str:
    """Its code on one line, with no comments, and spaces only between words."""
    code = (node.text or b"")[: up_to.start_byte - node.start_byte if up_to else None].decode()
    words = re.sub(r"""("[^"\n]*"|'[^'\n]*')|#.*|\\\n""", r"\1 ", code).split()
    return re.sub(r" (?!\w)|(?<!\w) ", "", " ".join(words))
