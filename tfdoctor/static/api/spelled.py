"""The full TensorFlow names that a file seems to use. Bytes only, so some may be in a comment."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from tfdoctor.source.outline import Imported, Outline, occurrences
from tfdoctor.source.usual import is_wrapped_at_a_dot

_WRAPPED_CHAIN = rb"((?:\.(?:\\\n[ \t]*)?\w*)+)"
_ASSIGNED = re.compile(rb"(?:^|\s)(\w+) *$")


def binding_of(imported: Imported) -> tuple[str, str, str]:
    """The name that an import binds, what that means, and what it loads."""
    origin, name, alias = (each.decode() for each in imported)
    loaded = f"{origin}.{name}" if origin else name
    if origin or alias:
        return alias or name, loaded, loaded
    package = name.partition(".")[0]
    return package, package, loaded


class Spelled:
    def __init__(self, code: bytes, outline: Outline) -> None:
        self._code = code
        self._outline = outline
        self.imported: set[str] = set()
        self.aliases: dict[str, set[str]] = {}
        # What follows each alias, such as ".train.Saver": as written, and on one line.
        self.chains: dict[str, dict[bytes, str]] = {}
        if b"tensorflow" not in code:
            return
        for each in outline.imports:
            if (each.origin or each.name).partition(b".")[0] == b"tensorflow":
                alias, meaning, loaded = binding_of(each)
                self.imported.add(loaded)
                if alias != "*" and not meaning.startswith("tensorflow.python."):
                    self.aliases.setdefault(alias, set()).add(meaning)
        for alias in list(self.aliases):
            self._add_shorthands(code, alias)
        chain = _WRAPPED_CHAIN if is_wrapped_at_a_dot(code) else rb"(\.[\w.]+)"
        for alias in self.aliases:
            written = set(re.findall(re.escape(alias).encode() + chain, code))
            self.chains[alias] = {
                each: each.translate(None, b"\\\n \t").decode() for each in written
            }

    def _add_shorthands(self, code: bytes, alias: str) -> None:
        """As in `v1 = tf.compat.v1`."""
        meanings = list(self.aliases[alias])
        for match in re.finditer(
            rb"=[\s\\]*%b(\.[\w.]+) *(?:#|\n)" % re.escape(alias).encode(), code
        ):
            start = code.rfind(b"\n", 0, match.start()) + 1
            if name := _ASSIGNED.search(code[start : match.start()]):
                longer = (each + match[1].decode() for each in meanings)
                self.aliases.setdefault(name[1].decode(), set()).update(longer)

    def uses_any(self, is_wanted: Callable[[str], object]) -> bool:
        """Whether a wanted name stands anywhere but in a docstring or a comment line."""
        return any(map(is_wanted, self.imported)) or any(
            not all(map(self._outline.is_prose, occurrences(self._code, alias.encode() + written)))
            for alias, chains in self.chains.items()
            for meaning in self.aliases[alias]
            for written, chain in chains.items()
            if is_wanted(meaning + chain)
        )

    def names(self) -> Iterator[str]:
        yield from self.imported
        for alias, chains in self.chains.items():
            for meaning in self.aliases[alias]:
                yield from (meaning + chain for chain in chains.values())
