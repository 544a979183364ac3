"""Where a check says what it learns from the disk, so that a result can be kept."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TypeVar, cast

F = TypeVar("F", bound=Callable[..., object])


class Ledger:
    """This one keeps no accounts, and costs nothing. The cache has one that does."""

    def memoize(self, function: F) -> F:
        """Use it instead of `functools.cache` if the function reads files or resolves imports.

        Whoever gets a remembered value then depends on all that went into it. A `SourceFile` that
        is passed in needs no accounting: the caller can only have got it through the ledger.
        """
        return cast(F, cache(function))

    def question(self, method: F) -> F:
        """The same for a method of `Folders`, which is asked again to see if a result holds."""
        return cast(F, cache(method))

    def note_read(self, path: str, limit_mb: int, outcome: bytes | str) -> None:
        """The outcome is the file's bytes, or why it couldn't be read."""
