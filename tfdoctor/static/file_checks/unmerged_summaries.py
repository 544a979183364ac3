"""TensorFlow 2 summaries are mixed with `merge_all`, which collects only those of 1.x."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfdoctor.findings import Finding
from tfdoctor.findings.advice.versions import unmerged_summaries
from tfdoctor.source.lowering import text
from tfdoctor.static.file_checks import FileCheck

_MERGE_ALL = "tensorflow.compat.v1.summary.merge_all"
_NEW_SUMMARY = r"tensorflow(\.compat\.v2)?\.summary\.(scalar|histogram|image|audio|text)"


class UnmergedSummaries(FileCheck):
    def suspects(self) -> bool:
        subject = self.subject
        return subject.target.starts_eager and _MERGE_ALL in subject.spelled.names()

    def confirm(self) -> Iterator[Finding]:
        from tfdoctor.static.api.guards import Guards
        from tfdoctor.static.api.references import References
        from tfdoctor.static.places import tensorflow_name

        subject = self.subject
        merges = References(subject.source, subject.spelled).to(_MERGE_ALL.__eq__)
        program = list(subject.program())
        # With a writer of their own, the new summaries are meant.
        if not merges or any(b"create_file_writer" in each.code for each in program):
            return
        merged_at = subject.source.locate(merges[0].nodes[-1])
        for source in program:
            if b"summary" not in source.code or source.problems:
                continue
            references, guards = References(source, subject.about(source).spelled), Guards(source)
            uses = [
                each
                for each in references.to(lambda name: re.fullmatch(_NEW_SUMMARY, name))
                if not each.is_import
                and not re.search(r"\bstep *=", text(each.nodes[-1].parent or each.nodes[-1]))
                and not guards.cover(each.nodes[-1])
            ]
            if uses:
                from tfdoctor.static.repairs.renames import old_summaries

                node, v1 = uses[0].nodes[-1], tensorflow_name(source)
                if v1 == uses[0].binding.alias:
                    v1 += ".compat.v1"
                finding = unmerged_summaries(source.locate(node), merged_at, text(node), v1)
                has_root = references.root_import() is not None
                repair = old_summaries(subject, source, uses, v1) if has_root else None
                yield finding._replace(repair=repair)
