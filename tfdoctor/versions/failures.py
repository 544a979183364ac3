"""Works out which name was missing, from the error that Python raised."""

from __future__ import annotations

import re

from tfdoctor.errors.messages.versions import MESSAGES, Versions
from tfdoctor.findings import Location
from tfdoctor.findings.advice.versions import Imports, Use
from tfdoctor.versions.names import V1, missing_from, split_root
from tfdoctor.versions.targets import Target

_PUBLIC_NAMES = (
    (r"^tensorflow(_core)?(\._api\.v\d)?", "tensorflow"),
    (r"^keras\.(_tf_keras|api\._v2)", "tensorflow"),
    (r"^tensorflow\.python\.training\.training", "tensorflow.train"),
)


def missing_use(message: str, place: Location | None, target: Target) -> tuple[Use, Imports] | None:
    """The line at `place` tells the rest of the name, and the user's alias."""
    line = place.source_line if place else ""
    for symptom, pattern in MESSAGES:
        match = None if symptom is Versions.NEEDS_GRAPH_MODE else re.search(pattern, message)
        if not match:
            continue
        last = match["names"].rpartition(".")[2]
        chain = re.search(rf"((?:\w+\.)+){last}\b((?:\.\w+)*)", line)
        for failed in _candidates(match, symptom is Versions.NOT_IN_KERAS_3):
            dotted = failed + (chain[2] if chain else "")
            missing = missing_from(target, dotted)
            if missing:
                api, name = split_root(dotted)
                written = chain[0] if chain else dotted
                is_whole = written.endswith(f".{name}")
                root = written[: -len(name) - 1] if is_whole else "tf"
                alias = root.partition(".")[0]
                is_import = alias == "tensorflow"
                is_compat = api == "v1" and root == alias
                imports = Imports(alias, is_compat, can_switch=not is_import and not is_compat)
                return Use(missing, f"{root}.{missing.name}", place), imports
    return None


def _candidates(match: re.Match[str], is_from_keras: bool) -> list[str]:
    name = match["names"]
    if is_from_keras:
        return [f"{V1}.layers.{name}", f"{V1}.nn.rnn_cell.{name}"]
    module = match.groupdict().get("module")
    dotted = f"{module}.{name}" if module else name
    for pattern, public in _PUBLIC_NAMES:
        dotted = re.sub(pattern, public, dotted)
    return [dotted]
