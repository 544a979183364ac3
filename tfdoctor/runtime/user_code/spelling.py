"""What the user's code calls TensorFlow and its session."""

from __future__ import annotations

import ast
import sys
from typing import Iterator

from tfdoctor.findings.advice import Spelling
from tfdoctor.runtime.user_code import cells
from tfdoctor.runtime.user_code.locations import RUNS, STARTS
from tfdoctor.runtime.user_code.stack import Site, Stack
from tfdoctor.runtime.user_code.syntax import (
    DEFINITIONS,
    FUNCTIONS,
    call_at,
    dotted,
    enclosing,
    last_name,
    lines_of,
    tree_of,
)


def spell(stack: Stack) -> Spelling:
    """What the user calls TensorFlow and the session, at a line that runs or starts something."""
    if not stack:
        return Spelling(_v1_api("tf", "tensorflow"))
    tf = _tf_alias(stack[0].path)
    return Spelling(tf, _session_at(stack[0], tf))


def gfile_module(stack: Stack) -> str:
    alias = next(_imports(stack[0].path), ("tf", ""))[0] if stack else "tf"
    return f"{alias}.io.gfile"


def passes_new_session(stack: Stack) -> bool:
    """Whether the line reads `watch(tf.Session())`, so that the session has run nothing yet."""
    call = call_at(stack[0], ["watch"]) if stack else None
    if call is None or last_name(call.func) != "watch" or not call.args:
        return False
    made = call.args[0]
    return isinstance(made, ast.Call) and last_name(made.func) in ("Session", "InteractiveSession")


def session_opened_before(site: Site) -> str | None:
    # A lambda opens no session, and uses that of the code around it.
    functions = [node for node in enclosing(site) if isinstance(node, DEFINITIONS)]
    pending = list(ast.iter_child_nodes(functions[0] if functions else tree_of(site.path)))
    opened = []
    while pending:
        node = pending.pop()
        if not isinstance(node, FUNCTIONS):
            pending.extend(ast.iter_child_nodes(node))
        if isinstance(node, ast.withitem):
            name, value = dotted(node.optional_vars), node.context_expr
        elif isinstance(node, ast.Assign):
            name, value = dotted(node.targets[0]), node.value
        else:
            continue
        callees = (last_name(part.func) for part in ast.walk(value) if isinstance(part, ast.Call))
        if name and value.lineno <= site.line and any(c.endswith("Session") for c in callees):
            opened.append((value.lineno, name))
    return max(opened)[1] if opened else None


def _session_at(site: Site, tf: str) -> str:
    call = call_at(site, RUNS + STARTS)
    if call is None:
        return session_opened_before(site) or "sess"
    callee = last_name(call.func)
    given = [word.value for word in call.keywords if word.arg in ("sess", "session")]
    if given:
        return dotted(given[0]) or "sess"
    if call.args and callee in ("restore", *STARTS):
        return dotted(call.args[0]) or "sess"
    # `sess.run(fetches)` has a first argument, and so has `op.run({feeds})`.
    fetches = [*call.args[:1], *(word.value for word in call.keywords if word.arg == "fetches")]
    if fetches and callee in ("run", "partial_run") and isinstance(call.func, ast.Attribute):
        receiver = dotted(call.func.value)
        opened = session_opened_before(site)
        maker = call.func.value
        if isinstance(maker, ast.Call) and "session" in last_name(maker.func).lower():
            is_getter = last_name(maker.func).islower() and not (maker.args or maker.keywords)
            return f"{dotted(maker.func)}()" if is_getter and dotted(maker.func) else "sess"
        if receiver and ("sess" in receiver.lower() or receiver == opened):
            return receiver
        if receiver and not opened and not isinstance(fetches[0], ast.Dict):
            return receiver
    uses_default = callee in ("run", "eval", "start_queue_runners")
    return session_opened_before(site) or (
        f"{tf}.get_default_session()" if uses_default else "sess"
    )


def _imports(path: str) -> Iterator[tuple[str, str]]:
    """Each name for TensorFlow in a file, with the module that it stands for."""
    roots = ("tensorflow", "tensorflow.compat.v1", "tensorflow.compat.v2")
    sources = (each for each in cells.sharing_names_with(path) if _names_tensorflow(each))
    for node in (node for each in sources for node in ast.walk(tree_of(each))):
        if isinstance(node, ast.Import):
            for alias in node.names:
                if alias.name in roots:
                    yield alias.asname or alias.name, alias.name
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                if f"{node.module}.{alias.name}" in roots:
                    yield alias.asname or alias.name, f"{node.module}.{alias.name}"
        elif isinstance(node, ast.Assign) and (dotted(node.value) or "").endswith(".compat.v1"):
            yield dotted(node.targets[0]) or "tf", "tensorflow.compat.v1"


def _names_tensorflow(path: str) -> bool:
    return any("tensorflow" in line or "compat" in line for line in lines_of(path))


def _tf_alias(path: str) -> str:
    spellings = [_v1_api(*found) for found in _imports(path)]
    return min(spellings, key=len, default=_v1_api("tf", "tensorflow"))


def _v1_api(alias: str, module: str) -> str:
    is_tf1 = getattr(sys.modules.get("tensorflow"), "__version__", "").startswith("1.")
    direct = module.endswith(".v1") or (module == "tensorflow" and is_tf1)
    return alias if direct else f"{alias}.compat.v1"
