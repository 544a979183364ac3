"""A file uses names that the target version of TensorFlow doesn't have."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from tfdoctor.findings import Finding
from tfdoctor.findings.advice.versions import Cause, Use, removed_api
from tfdoctor.static.file_checks import FileCheck
from tfdoctor.versions.names import missing_from


class RemovedApi(FileCheck):
    def suspects(self) -> bool:
        return self.subject.spelled.uses_any(partial(missing_from, self.subject.target))

    def confirm(self) -> Iterator[Finding]:
        from tfdoctor.static.api.absent import AbsentNames
        from tfdoctor.static.repairs.porting import Port

        subject = self.subject
        absent = AbsentNames(subject)
        port = Port(subject, absent)
        for cause in Cause:
            if found := [each for each in absent.occurrences if each.missing.cause is cause]:
                imports = absent.imports(found[0].reference.binding)
                repair = port.repair_for(cause)
                if repair:
                    imports = imports._replace(can_switch=port.switches, is_switched=port.switches)
                yield removed_api(
                    [Use(o.missing, o.written, subject.source.locate(o.node)) for o in found],
                    imports,
                    needs_graph_mode=port.needs_graph_mode,
                    is_entry=not repair or port.calls_here,
                    evidence=subject.pin_notes(),
                )._replace(repair=repair)
