"""The file being checked, and what is known of it before any interpreting."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property

from tfdoctor.findings import Note
from tfdoctor.source.file import SourceFile
from tfdoctor.source.import_graph import ImportGraph
from tfdoctor.static.api.spelled import Spelled
from tfdoctor.versions.targets import Target

_SMALL_PROGRAM = 48 << 10  # bytes of a file, with all of the user's code that it imports
_LARGE_PROGRAM = 256 << 10


class Subject:
    def __init__(self, source: SourceFile, target: Target, imports: ImportGraph) -> None:
        self.source = source
        self.imports = imports
        asks_for_tf_keras = target.starts_eager and any(
            _sets_legacy_keras(each.code) for each in self.nearby
        )
        self.target = target._replace(has_tf_keras=True) if asks_for_tf_keras else target

    @property
    def nearby(self) -> list[SourceFile]:
        """The file, and then those that it imports itself."""
        return [self.source, *self.imports.imported_by(self.source)]

    @cached_property
    def spelled(self) -> Spelled:
        return Spelled(self.source.code, self.source.outline)

    @cached_property
    def is_small(self) -> bool:
        return not self.imports.reaches_more_than(self.source, _SMALL_PROGRAM)

    @cached_property
    def is_large(self) -> bool:
        return self.imports.reaches_more_than(self.source, _LARGE_PROGRAM)

    @property
    def is_module(self) -> bool:
        """Whether it belongs to a package, and has no main guard."""
        in_package = self.imports.project.is_package(os.path.dirname(self.source.path))
        return in_package and b"__main__" not in self.source.code

    @cached_property
    def is_small_script(self) -> bool:
        """Such a program is followed whether or not it has a trigger, however it is split up."""
        return (
            not self.is_module
            and self.is_small
            and any(b"tensorflow" in each.code for each in self.program())
        )

    def about(self, source: SourceFile) -> Subject:
        """Another file of the same program."""
        return self if source is self.source else Subject(source, self.target, self.imports)

    def program(self) -> Iterator[SourceFile]:
        """The file, and all that it imports by any chain."""
        return self.imports.program_of(self.source)

    def pin_notes(self) -> list[Note]:
        place = self.target.pinned_at
        return [Note("this pins the version of TensorFlow", place)] if place else []


def _sets_legacy_keras(code: bytes) -> bool:
    setting = (
        rb"""(?m)^[^#\n]*environ.*\s*["']TF_USE_LEGACY_KERAS["'][\]\s\\,=]+["'](?:1|[Tt]rue)"""
    )
    return b"TF_USE_LEGACY_KERAS" in code and bool(re.search(setting, code))
