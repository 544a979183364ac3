"""Checkpoints that can't be restored, and GFiles in the wrong hands."""

from __future__ import annotations

import re

from tfdoctor.errors.messages.checkpoints import Checkpoint
from tfdoctor.errors.messages.files import Files
from tfdoctor.findings.advice import checkpoints, files
from tfdoctor.findings.advice.checkpoints import Cause
from tfdoctor.logs.failures import Failure
from tfdoctor.logs.frames import passes_through
from tfdoctor.logs.suspects import Suspect
from tfdoctor.logs.suspects.state import SLOT

_GFILE = r"/(?:file_io|_?gfile)\.py"
_ZIPFILE = r"zipfile(?:/__init__)?\.py"


def failed_restore(failure: Failure) -> list[Suspect]:
    place, symptom = failure.raised_at, failure.symptom
    if symptom is Checkpoint.OTHER_SHAPE:
        return [Suspect(checkpoints.mismatch_in_log("", Cause.SHAPE, place))]
    if symptom is Checkpoint.MISSING_KEY:
        cause = Cause.SLOTS if re.search(SLOT, failure.name) else Cause.ABSENT
        is_numbered = re.match(r"[^/]*_\d+(?:/|$)", failure.name)
        other = Cause.BUILT_TWICE if cause is Cause.ABSENT and is_numbered else None
        return [Suspect(checkpoints.mismatch_in_log(failure.name, cause, place, other))]
    if symptom in (Checkpoint.NO_PATH, Checkpoint.NO_STATE) or failure.name == "None.meta":
        return [Suspect(checkpoints.restore_from_none_in_log(place))]
    path = failure.name or failure.quote.partition("checkpoint: ")[2].strip()
    is_meta_graph = symptom is Checkpoint.NO_META_GRAPH
    return [Suspect(checkpoints.wrong_path_in_log(path, place, is_meta_graph=is_meta_graph))]


def misused_gfile(failure: Failure) -> list[Suspect]:
    """These errors are common outside TensorFlow: the frames decide, more than the words."""
    stack, kind, said = failure.stack, failure.event.kind, failure.said
    in_gfile, in_zipfile = passes_through(stack, _GFILE), passes_through(stack, _ZIPFILE)
    if failure.symptom is Files.NOT_UTF8 and passes_through(stack, _GFILE, "read$"):
        why = "a GFile decoded what it read; text in another encoding fails too"
        return [Suspect(files.gfile_text_mode(None, None), why)]
    if failure.symptom is Files.NEEDS_BYTES and re.search(
        r"(?i)gfile|ParseFromString\(\w+\.read\(", failure.source
    ):
        why = "a read gave `str` where bytes are needed"
        return [Suspect(files.gfile_text_mode(None, None), why)]
    if not in_zipfile:
        return []
    writing = failure.symptom is Files.NOT_OPEN_FOR_READING or "'truncate'" in said
    lacks_method = kind == "AttributeError" and re.match(r"'(?:\w*GFile|FileIO)' object", said)
    if lacks_method or (
        in_gfile and (writing or kind in ("OutOfRangeError", "InvalidArgumentError"))
    ):
        consumer = "np.load" if passes_through(stack, "npyio") and not writing else "zipfile"
        path = re.match(r"(.+?); Unknown error", said)
        finding = files.gfile_zip(
            consumer,
            failure.raised_at,
            None,
            writing=writing,
            failed=True,
            path=path[1] if path else None,
        )
        return [Suspect(finding)]
    return []
