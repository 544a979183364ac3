"""The checks that need no interpreter. Every subclass of `FileCheck` in this folder is run."""

from __future__ import annotations

from collections.abc import Iterable

from tfdoctor.findings import Finding
from tfdoctor.static.subject import Subject


class FileCheck:
    """Reads the text of one file. It sees every file, so it rules most out by their bytes."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject

    def suspects(self) -> bool:
        """Whether there may be a finding. This must not touch the file's syntax."""
        raise NotImplementedError

    def confirm(self) -> Iterable[Finding]:
        raise NotImplementedError
