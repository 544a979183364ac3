"""Notes which ops came from a saved graph, whose devices no line of the program names."""

from __future__ import annotations

import sys
import weakref
from typing import Any, NamedTuple

from tfdoctor.runtime.graphs.graph import Op
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hooks import Function, patch
from tfdoctor.runtime.user_code import stack
from tfdoctor.runtime.user_code.stack import Stack


class Import(NamedTuple):
    after: int  # the graph's version before and after
    until: int
    function: str
    stack: Stack


_imports: weakref.WeakKeyDictionary[Any, list[Import]] = weakref.WeakKeyDictionary()


def import_of(op: Op) -> Import | None:
    found = (each for each in _imports.get(op.graph, ()) if each.after < op._id <= each.until)
    return next(found, None)


def install() -> None:
    from tensorflow.python.framework import importer

    patch(importer, "_ProcessNewOps", _process_new_ops)


def _process_new_ops(original: Function) -> Function:
    def _ProcessNewOps(graph: Any) -> Any:
        after = graph.version
        result = original(graph)
        _imported(graph, after)
        return result

    return _ProcessNewOps


@guarded
def _imported(graph: Any, after: int) -> None:
    callers = {frame.f_code.co_name for frame in stack.frames(sys._getframe())}
    function = "import_meta_graph" if "import_meta_graph" in callers else "import_graph_def"
    _imports.setdefault(graph, []).append(Import(after, graph.version, function, stack.current()))
