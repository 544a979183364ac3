"""The files on disk: each is read once, and found the way Python would find it."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from functools import lru_cache

from tfdoctor.findings import Problem
from tfdoctor.source.file import SourceFile
from tfdoctor.source.folders import Folders
from tfdoctor.source.ledger import Ledger
from tfdoctor.source.reading import (
    MAX_NOTEBOOK_MB,
    MAX_SOURCE_MB,
    NOTEBOOK_SUFFIX,
    UnreadableError,
    read_bytes,
)

# These are modelled, so a copy that lies in the tree is not followed.
NEVER_LOCAL = {"tensorflow", "tensorflow_core", "tf_slim", "numpy", "absl", "six"}
_MOST_BYTES_PARSED = 1 << 20
_folder_of = lru_cache(maxsize=1 << 12)(os.path.dirname)


class Project:
    """A module is named by its path: a `.py` file, or the folder of a package."""

    def __init__(
        self, overlay: Iterable[tuple[str, bytes]] = (), ledger: Ledger | None = None
    ) -> None:
        """The overlay gives paths, and bytes that stand in for what is or isn't on disk there."""
        self._overlay = {os.path.realpath(path): raw for path, raw in overlay}
        self.ledger = ledger = ledger or Ledger()
        self.folders = Folders(ledger)
        self._in_use: dict[SourceFile, int] = {}  # with their sizes, the longest unused first
        self._bytes_parsed = 0
        self.bytes_held = 0  # of the source that has been read
        self._load = ledger.memoize(self._load_anew)
        self._ancestors = ledger.memoize(self._find_ancestors)
        self._finds_siblings_first: set[str] = set()
        self._candidates = ledger.memoize(self._find_candidates)
        self.submodule = self.folders.submodule
        self.is_package = self.folders.is_package

    def read(self, path: str) -> SourceFile:
        loaded = self._load(path)
        if isinstance(loaded, Problem):
            raise UnreadableError(path, loaded.message, loaded.location.line)
        return loaded

    def read_bytes(self, path: str, limit_mb: int) -> bytes:
        if self._overlay and (real := os.path.realpath(path)) in self._overlay:
            return self._overlay[real]
        try:
            raw = read_bytes(path, limit_mb)
        except UnreadableError as error:
            self.ledger.note_read(path, limit_mb, str(error))
            raise
        self.ledger.note_read(path, limit_mb, raw)
        return raw

    def _load_anew(self, path: str) -> SourceFile | Problem:
        limit_mb = MAX_NOTEBOOK_MB if path.lower().endswith(NOTEBOOK_SUFFIX) else MAX_SOURCE_MB
        try:
            source = SourceFile.read(path, self.read_bytes(path, limit_mb))
        except UnreadableError as error:
            return error.problem
        self.bytes_held += len(source.code)
        if b"absolute_import" not in source.code:
            self._finds_siblings_first.add(path)
        return source

    def keep_syntax(self, source: SourceFile) -> None:
        self._bytes_parsed += len(source.code) - self._in_use.pop(source, 0)
        self._in_use[source] = len(source.code)

    def release(self, checked: SourceFile) -> None:
        """After a file is checked, bound the memory that syntax takes."""
        if checked not in self._in_use:
            checked.drop_syntax()
        while self._bytes_parsed > _MOST_BYTES_PARSED:
            oldest = next(iter(self._in_use))
            self._bytes_parsed -= self._in_use.pop(oldest)
            oldest.drop_syntax()

    def source_of(self, module: str) -> SourceFile | None:
        """None for a file that can't be read, and for a package without `__init__.py`."""
        loaded = self._load(module if module.endswith(".py") else f"{module}{os.sep}__init__.py")
        return None if isinstance(loaded, Problem) else loaded

    def modules_of(self, origin: str, name: str, importer: str) -> list[str]:
        """Those that one name of an import statement brings in. A plain `import` has no origin."""
        chain = self.resolve(origin or name, importer)
        if not origin or not chain:
            return chain
        inner = self.submodule(chain[-1], name)
        return [*chain, inner] if inner else chain

    @staticmethod
    def may_be_local(package: str) -> bool:
        return package not in NEVER_LOCAL and package not in sys.stdlib_module_names

    def resolve(
        self,
        name: str,
        importer: str,
        script: str = "",
        first: tuple[str, ...] = (),
        search_path: tuple[str, ...] = (),
    ) -> list[str]:
        """The modules along a dotted name, outermost first. Empty if it isn't the user's.

        The caller has read the importer. To read it here would keep a folder's files from sharing
        one entry in the ledger.
        """
        folder = _folder_of(importer)
        ahead = (*first, _folder_of(script) if script else folder)
        is_old = importer in self._finds_siblings_first
        for chain in self._candidates(name, folder, ahead, search_path, is_old):
            if chain[-1] != importer or name.startswith("."):
                return chain
        return []

    def _find_candidates(
        self, name: str, folder: str, ahead: tuple[str, ...], behind: tuple[str, ...], is_old: bool
    ) -> list[list[str]]:
        """The best first. A module doesn't import itself, so there may be need of a second."""
        absolute = name.lstrip(".")
        parts = absolute.split(".") if absolute else []
        if dots := len(name) - len(absolute):
            for _ in range(dots - 1):
                folder = os.path.dirname(folder)
            chain = self._descend(folder, parts) if parts else [folder]
            return [chain] if chain else []
        if parts[0] in NEVER_LOCAL:
            return []
        if parts[0] in sys.stdlib_module_names:
            roots = [] if self.is_package(folder) else [folder]
        else:
            # In Python 2, a module of a package finds its siblings before anything on the path.
            roots = [folder] if is_old and self.is_package(folder) else []
            roots += [*ahead, folder, *behind, *self._ancestors(folder)[1:]]
        found: list[list[str]] = []
        bare: list[list[str]] = []
        for root in dict.fromkeys(roots):
            if not (chain := self._descend(root, parts)):
                continue
            if chain[-1].endswith(".py") or self.is_package(chain[-1]):
                found.append(chain)
                if _folder_of(chain[-1]) != folder:
                    return found
            # A bare folder counts last, and only if it holds code: `data/` seldom does.
            elif not bare and self.folders.has_code(chain[-1]):
                bare.append(chain)
        return found + bare

    def locate_folder(self, written: str, script: str) -> str | None:
        """The folder that a `sys.path` entry means. Authors often write their own absolute path."""
        ancestors = self._ancestors(os.path.dirname(script))
        candidates = [os.path.join(folder, written) for folder in ancestors]
        parts = written.replace("\\", "/").strip("/").split("/")
        for start in range(len(parts)) if os.path.isabs(written) else ():
            candidates += (os.path.join(folder, *parts[start:]) for folder in ancestors)
        return next(filter(self.folders.has_entries, map(os.path.normpath, candidates)), None)

    def _descend(self, root: str, parts: list[str]) -> list[str]:
        chain = [root]
        for part in parts:
            if not (found := self.submodule(chain[-1], part)):
                return []
            chain.append(found)
        return chain[1:]

    def _find_ancestors(self, folder: str) -> tuple[str, ...]:
        """Where the program may be started from: up to the top of its repository."""
        parent = os.path.dirname(folder)
        if parent == folder or (self.folders.has(folder, ".git") and not self.is_package(folder)):
            return (folder,)
        return (folder, *self._ancestors(parent))
