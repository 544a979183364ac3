"""What stands in for one use of a missing name, where the arguments can stay as they are."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tree_sitter import Node

from tfdoctor.findings.advice.versions import Cause
from tfdoctor.findings.repairs import Repair, Replace
from tfdoctor.source.file import SourceFile
from tfdoctor.source.lowering import text
from tfdoctor.static.api.absent import Occurrence
from tfdoctor.static.api.references import Reference
from tfdoctor.static.repairs import usage
from tfdoctor.static.subject import Subject
from tfdoctor.versions.names import V1

# Plain renames too, as long as the keywords that changed aren't passed.
_UNLESS_BY_KEYWORD = {
    "batch_matmul": f"{V1}.matmul",
    "image_summary": f"{V1}.summary.image",
}
_KEPT_KEYWORDS = {
    **dict.fromkeys(("mul", "sub", "neg", "inv", "complex_abs"), "x y name"),
    "select": "condition name",
    **dict.fromkeys(("pack", "concat_v2"), "values axis name"),
    "unpack": "value num axis name",
    **dict.fromkeys(("scalar_summary", "histogram_summary", "image_summary"), "collections"),
    "merge_summary": "inputs collections name",
    "merge_all_summaries": "key",
    "train.SummaryWriter": "logdir graph graph_def max_queue flush_secs",
}
_OLD_SUMMARY = re.compile(rf"{V1}\.summary\.(scalar|histogram|image|audio|text)")
_KEYWORDS_OF_OLD_SUMMARIES = {"name", "tensor", "values", "max_outputs", "collections", "family"}
# With these, the file still fails on 1.0, and the names are all that shows how old it is.
_OLD_ARGUMENTS = re.compile(
    rb"(?m)^[^#\n]*(tf\.concat\(\s*(-?\d+\s*,|concat_dim)|tf\.split\(\s*(-?\d+\s*,|split_dim)"
    rb"|_cross_entropy_with_logits\((?!\s*(\w+\s*=|\*|#)))"
)


def has_old_arguments(source: SourceFile) -> bool:
    return bool(_OLD_ARGUMENTS.search(source.code))


def stand_in(use: Occurrence) -> str:
    """A full name, or "" if more than the name must change."""
    missing = use.missing
    if missing.cause is not Cause.BEFORE_1:
        return missing.rename
    rename = missing.rename or _UNLESS_BY_KEYWORD.get(missing.name, "")
    call = usage.call_of(use.node)
    if call is None:  # its arguments can't be seen
        return "" if "summary" in missing.name else missing.rename
    if not usage.keywords(call) <= set(_KEPT_KEYWORDS.get(missing.name, "name").split()):
        return ""
    is_tagged = missing.name in ("scalar_summary", "histogram_summary", "image_summary")
    return "" if is_tagged and not _has_one_tag(call, missing.name) else rename


def _has_one_tag(call: Node, name: str) -> bool:
    """0.x took lists and tensors of tags, and a `name` as the last argument."""
    given = [each for each in usage.arguments(call) if each.type != "keyword_argument"]
    if not 2 <= len(given) <= 3 + (name == "image_summary"):
        return False
    return not text(given[0]).startswith(("[", "tf.")) and given[0].type != "tuple"


def old_summaries(
    subject: Subject, source: SourceFile, uses: Sequence[Reference], v1: str
) -> Repair | None:
    """Turns summaries into those that `merge_all` collects."""
    edits = []
    for node in (each.nodes[-1] for each in uses):
        call = usage.call_of(node)
        if not call or not usage.keywords(call) <= _KEYWORDS_OF_OLD_SUMMARIES:
            return None
        if usage.argument(call, 2):  # a step
            return None
        edits.append(Replace(source.locate(node), f"{v1}.summary.{text(node.children[-1])}"))
    names = (name for each in subject.program() for name in subject.about(each).spelled.names())
    # With nothing to collect, `merge_all` returns None, which no session can fetch.
    return Repair(tuple(edits), is_safe=not any(map(_OLD_SUMMARY.fullmatch, names)))
