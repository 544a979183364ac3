"""Code that was written for another version of TensorFlow."""

from __future__ import annotations

import re

from tfdoctor.errors.messages.versions import Versions
from tfdoctor.findings import Finding
from tfdoctor.findings.advice import versions as advice
from tfdoctor.logs.failures import Failure
from tfdoctor.logs.suspects import Suspect
from tfdoctor.versions.failures import missing_use
from tfdoctor.versions.names import is_graph_code
from tfdoctor.versions.targets import Target


def other_version(failure: Failure) -> list[Suspect]:
    if failure.symptom is Versions.NEEDS_GRAPH_MODE:
        return [Suspect(eager_conflict(failure))]
    return _missing_name(failure, failure.quote)


def python2_attribute(failure: Failure) -> list[Suspect]:
    """Python 2 doesn't name the module, so the source line has to."""
    said = re.match(r"'module' object has no attribute '(\w+)'", failure.said)
    used = said and re.search(rf"\b(?:tf|tensorflow)((?:\.\w+)*)\.{said[1]}\b", failure.source)
    if not (said and used):
        return []
    return _missing_name(failure, f"module 'tensorflow{used[1]}' has no attribute '{said[1]}'")


def eager_conflict(failure: Failure) -> Finding:
    if "tf.gradients" in failure.said:
        return advice.eager_gradients(failure.raised_at, "`tf.gradients`", "tf.compat.v1")
    return advice.eager_mode_conflict(failure.raised_at, "this code", "tf.compat.v1")


def _missing_name(failure: Failure, message: str) -> list[Suspect]:
    """A name that no version has is a typing error or a broken installation: not ours to name."""
    for version in ("2", "1.15") if failure.run.is_tf2 else ("1.15", "2"):
        found = missing_use(message, failure.raised_at, Target.of_version(version))
        if found:
            use, imports = found
            is_graph = use.missing.cause is advice.Cause.MOVED and is_graph_code(use.missing.name)
            return [Suspect(advice.removed_api([use], imports, needs_graph_mode=is_graph))]
    return []
