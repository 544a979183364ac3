"""Whether a name exists in a version of TensorFlow, and if not, why."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from typing import Container

from tfdoctor.findings.advice.versions import Cause, Missing
from tfdoctor.versions import replacements
from tfdoctor.versions.targets import Release, Target

V1 = "tensorflow.compat.v1"
# In the table, each is the column of `tf`, and the next that of `tf.compat.v1`.
_COLUMNS = {Release.ONE: 0, Release.EARLY_TWO: 2, Release.TWO: 4}
_WITH_TF_KERAS = 6
_NOWHERE = "-" * 8
TURNS_EAGER_OFF = ("disable_eager_execution", "disable_v2_behavior")
_EAGER_CODE = r"(?m)^[^#\n]*(?:GradientTape|tf\.function|\.numpy\(\)|enable_eager_execution)"
_GRAPH_CODE = (
    r"(Interactive)?Session|(sparse_)?placeholder\w*|get_variable|variable_scope|\w+_default_graph"
    r"|\w+_variables_initializer|initialize_\w+|\w+Reader|summary\.(merge\w*|FileWriter)"
    r"|train\.(Saver|Supervisor|\w*Monitored\w+|\w+_producer|\w*batch\w*|start_queue_runners)"
)


@lru_cache(maxsize=None)
def _table() -> dict[str, str]:
    with open(os.path.join(os.path.dirname(__file__), "names.txt"), encoding="ascii") as file:
        words = file.read().split("\n", 2)[2].split()
    old = [*replacements.RENAMED_IN_1, *replacements.CHANGED_IN_1]
    return {**dict.fromkeys(old, _NOWHERE), **dict(zip(words[::2], words[1::2]))}


def split_root(dotted: str) -> tuple[str, str]:
    """The API that a full name goes through ("v1", "v2" or ""), and the rest of the name."""
    api, name = "", dotted.partition(".")[2]
    while name[:10] in ("compat.v1", "compat.v2", "compat.v1.", "compat.v2."):
        api, name = name[7:9], name[10:]
    return api, name


def is_graph_code(name: str) -> bool:
    return bool(re.fullmatch(_GRAPH_CODE, name))


def is_eager_code(source: str) -> bool:
    """Whether a file seems to rely on eager execution."""
    return bool(re.search(_EAGER_CODE, source))


def turns_eager_off(source: str) -> bool:
    return bool(re.search(rf"(?m)^[^#\n]*(?:{'|'.join(TURNS_EAGER_OFF)})", source))


def is_only_in_2(dotted: str) -> bool:
    """Whether importing `compat.v1` in the place of `tensorflow` would lose this name."""
    api, name = split_root(dotted)
    row = _table().get(_longest_prefix(name, _table()), "")
    return not api and row[4:6] == "y-"


@lru_cache(maxsize=None)
def _find_missing(dotted: str, releases: frozenset[Release], has_tf_keras: bool) -> Missing | None:
    """For a full name, such as "tensorflow.train.Saver.restore", that all these releases lack."""
    api, full_name = split_root(dotted)
    name = _longest_prefix(full_name, _table())
    if not name or Release.ZERO in releases or (api == "v2" and Release.ONE in releases):
        return None
    row, through_v1 = _table()[name], api == "v1"
    columns = {**_COLUMNS, Release.TWO: _WITH_TF_KERAS} if has_tf_keras else _COLUMNS
    if any(row[columns[release] + through_v1] == "y" for release in releases):
        return None
    newest = max(releases)
    column = columns[newest]
    # The table has only 2.15 for the early releases, and these came and went between them.
    is_fleeting = "experimental" in name or (name.startswith("keras") and row[2:4] == "--")
    if Release.EARLY_TWO in releases and is_fleeting:
        return None
    if row == _NOWHERE:
        rename = replacements.RENAMED_IN_1.get(name)
        hint = replacements.CHANGED_IN_1.get(name, "")
        # TensorFlow 2 has another `where` and other summaries under the same names.
        differs = rename in _table() or (rename or "").startswith(("summary.", "where"))
        root = V1 if through_v1 or (differs and newest > Release.ONE) else "tensorflow"
        return Missing(Cause.BEFORE_1, name, f"{root}.{rename}" if rename else "", hint)
    if name == "contrib":
        return _from_contrib(full_name)
    if not through_v1 and row[column + 1] == "y":
        return Missing(Cause.MOVED, name, f"{V1}.{name}")
    if newest is Release.TWO and name.endswith("estimator"):
        return Missing(Cause.ESTIMATOR, name)
    if newest is Release.TWO and "y" in (row[_WITH_TF_KERAS + through_v1], row[-1]):
        is_in_place = row[_WITH_TF_KERAS + through_v1] == "y"
        return Missing(Cause.KERAS_3, name, "" if is_in_place else f"{V1}.{name}")
    if row[_COLUMNS[Release.TWO]] == "y" and (through_v1 or newest is Release.ONE):
        return Missing(Cause.ONLY_IN_2, name)
    return Missing(Cause.GONE, name, hint=replacements.GONE.get(name, ""))


def missing_from(target: Target, dotted: str) -> Missing | None:
    return _find_missing(dotted, target.releases, target.has_tf_keras)


def _from_contrib(name: str) -> Missing:
    inner = name.partition(".")[2]
    known = _longest_prefix(inner, replacements.CONTRIB_CHANGED)
    if known:
        return Missing(Cause.CONTRIB, f"contrib.{known}", hint=replacements.CONTRIB_CHANGED[known])
    known = _longest_prefix(inner, replacements.CONTRIB_RENAMED)
    if known:
        return Missing(Cause.CONTRIB, f"contrib.{known}", replacements.CONTRIB_RENAMED[known])
    hint = replacements.CONTRIB_MODULES.get(inner, "")
    return Missing(Cause.CONTRIB, ".".join(name.split(".")[:3]), hint=hint)


def _longest_prefix(name: str, among: Container[str]) -> str:
    while name and name not in among:
        name = name.rpartition(".")[0]
    return name
