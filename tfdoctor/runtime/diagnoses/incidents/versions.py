"""The program was written for another version of TensorFlow, or for graph mode."""

from __future__ import annotations

import os
import re
import sys
import traceback
from typing import Any, Iterator

from tfdoctor.errors.literals import may_match
from tfdoctor.errors.messages.versions import MESSAGES, Versions
from tfdoctor.findings import Location, Note
from tfdoctor.runtime.diagnoses import Diagnosis, examines
from tfdoctor.runtime.recording.history import tick
from tfdoctor.runtime.recording.records import Failure
from tfdoctor.runtime.user_code import cells, tracebacks
from tfdoctor.runtime.user_code.locations import locate
from tfdoctor.runtime.user_code.spelling import spell
from tfdoctor.runtime.user_code.stack import Site, Stack
from tfdoctor.runtime.user_code.syntax import text_of

_EAGER_IN_A_GRAPH = "Attempting to capture an EagerTensor without building a function"
_CONFLICT_ERRORS = (RuntimeError, ValueError, TypeError, AttributeError)


@examines(BaseException)
def missing_name(error: BaseException) -> Iterator[Diagnosis]:
    version = getattr(sys.modules.get("tensorflow"), "__version__", None)
    if not version or not isinstance(error, (AttributeError, ImportError)):
        return
    from tfdoctor.findings.advice.versions import Cause, removed_api
    from tfdoctor.versions.failures import missing_use
    from tfdoctor.versions.names import is_graph_code
    from tfdoctor.versions.targets import Target

    has_tf_keras = os.environ.get("TF_USE_LEGACY_KERAS") in ("1", "true", "True")
    target = Target.of_version(version)._replace(
        has_tf_keras=has_tf_keras and "tf_keras" in sys.modules
    )
    found = missing_use(str(error), _line_of(error), target)
    if found:
        use, imports = found
        is_graph = use.missing.cause is Cause.MOVED and is_graph_code(use.missing.name)
        option = "2" if target.starts_eager else "1.15"
        notes = [
            Note(f"TensorFlow {version} raised `{type(error).__name__}`"),
            Note(f"`tfdoctor check --target-tf {option}` lists every such name in one pass"),
        ]
        finding = removed_api(
            [use], imports, needs_graph_mode=is_graph and _is_eager(), evidence=notes
        )
        yield Diagnosis(finding, tick(), is_last_resort=True)


@examines(BaseException)
def eager_mode(error: BaseException) -> Iterator[Diagnosis]:
    if not isinstance(error, _CONFLICT_ERRORS) or "tensorflow" not in sys.modules:
        return
    message = str(error)
    is_refused = any(
        symptom is Versions.NEEDS_GRAPH_MODE
        and may_match(pattern, message)
        and re.search(pattern, message)
        for symptom, pattern in MESSAGES
    )
    is_fetch = not is_refused and _fetches_eager_value(error)
    if not (is_refused or is_fetch or _EAGER_IN_A_GRAPH in message) or not _is_eager():
        return
    from tfdoctor.findings.advice import versions as advice

    stack = tracebacks.of_error(error)
    place, v1 = locate(stack), spell(stack).tf
    what = "fetching a tensor from a session" if is_fetch else _callee(place)
    if "tf.gradients is not supported" in message:
        finding = advice.eager_gradients(place, what, v1)
    else:
        raised = Note(f"TensorFlow raised `{type(error).__name__}`")
        finding = advice.eager_mode_conflict(
            place,
            what,
            v1,
            enabled_at=_enabled_at(stack),
            starts_eager=not sys.modules["tensorflow"].__version__.startswith("1."),
            needs_eager=_needs_eager(stack, error),
            evidence=[raised],
        )
    yield Diagnosis(finding, tick(), tuple(Failure.behind(error)), is_last_resort=True)


def _sources(stack: Stack) -> dict[str, str]:
    paths = (path for site in stack for path in cells.sharing_names_with(site.path))
    return {path: text_of(path) for path in paths}


def _enabled_at(stack: Stack) -> Location | None:
    for path, source in _sources(stack).items():
        call = re.search(r"(?m)^[ \t]*[\w.]*enable_eager_execution\(", source)
        if call:
            return locate((Site(path, source.count("\n", 0, call.start()) + 1),))
    return None


def _needs_eager(stack: Stack, error: BaseException) -> bool:
    """Asking an eager tensor for its `name` or `op` is a slip that any program can make."""
    from tfdoctor.versions.names import is_eager_code

    source = "".join(_sources(stack).values())
    has_session = re.search(r"Session\(|Supervisor\(", source)
    return not has_session and (isinstance(error, AttributeError) or is_eager_code(source))


def _is_eager() -> bool:
    return bool(sys.modules["tensorflow"].executing_eagerly())


def _line_of(error: BaseException) -> Location | None:
    """The whole line, as the missing name need not be in a call."""
    place = locate(tracebacks.of_error(error))
    return place and place._replace(column=None, end_line=None, end_column=None)


def _callee(place: Location | None) -> str:
    called = (
        place and place.column and re.match(r"[\w.]+(?=\()", place.source_line[place.column - 1 :])
    )
    return f"`{called[0]}`" if called else "this line"


def _fetches_eager_value(error: BaseException) -> bool:
    """What the session says of that (an empty graph, a bad type) has other causes too."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        in_session = frame.f_globals.get("__name__") == "tensorflow.python.client.session"
        if in_session and frame.f_code.co_name == "run":
            fetches = _leaves(frame.f_locals.get("fetches"))
            # With eager execution on, initializers and training steps come out as None.
            is_empty = "The Session graph is empty" in str(error)
            return any(
                type(each).__name__ == "EagerTensor"
                or getattr(each, "_in_graph_mode", True) is False
                or (is_empty and each is None)
                for each in fetches
            )
    return False


def _leaves(fetches: Any) -> list[Any]:
    """`tf.nest.flatten` would sort the keys of a dict, which may be any objects."""
    if not isinstance(fetches, (dict, list, tuple)):
        return [fetches]
    items = fetches.values() if isinstance(fetches, dict) else fetches
    return [leaf for item in items for leaf in _leaves(item)]
