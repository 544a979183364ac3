"""A file uses names that the target version of TensorFlow doesn't have."""

from __future__ import annotations

from collections.abc import Iterator

from tfdoctor.findings import Finding
from tfdoctor.findings.advice.versions import Cause, Use, removed_api
from tfdoctor.static.checks import FileCheck
from tfdoctor.versions.names import is_graph_code, missing_from, turns_eager_off


class RemovedApi(FileCheck):
    def suspects(self) -> bool:
        target = self.subject.target
        return any(missing_from(target, name) for name in self.subject.spelled.names())

    def confirm(self) -> Iterator[Finding]:
        from tfdoctor.static.api.absent import AbsentNames

        subject = self.subject
        absent = AbsentNames(subject)
        needs_graph_mode = (
            any(is_graph_code(each.missing.name) for each in absent.occurrences)
            and not absent.is_eager_code
            and not turns_eager_off(subject.source.code.decode())
        )
        for cause in Cause:
            if found := [each for each in absent.occurrences if each.missing.cause is cause]:
                yield removed_api(
                    [Use(o.missing, o.written, subject.source.locate(o.node)) for o in found],
                    absent.imports(found[0].reference.binding),
                    needs_graph_mode=needs_graph_mode,
                    evidence=subject.pin_notes(),
                )
