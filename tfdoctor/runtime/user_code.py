"""Recovers the user's span, names and control flow around a line, from its source."""

from __future__ import annotations

import ast
import enum
import functools
import linecache
import os
import re
import sys
import warnings
from typing import Collection, Iterable, Iterator, NamedTuple

from tfdoctor.findings import Location
from tfdoctor.findings.advice import Spelling
from tfdoctor.runtime import cells
from tfdoctor.runtime.stack import START_FOLDER, Site, Stack

RUNS = ("run", "eval", "partial_run", "restore")
STARTS = ("start_queue_runners", "create_threads", "QueueRunners", "start")

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
FUNCTIONS = (*_DEFINITIONS, ast.Lambda)
_LOOPS = (ast.For, ast.While)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_CATCH_ALL = {"BaseException", "Exception", "OpError"}
_REPORTS = {"print", "print_exc", "exception", "error", "warning", "info", "request_stop"}
_EXPECTS_ERROR = re.compile(r"(assert_?)?raises", re.IGNORECASE)


class Handler(enum.Enum):
    """The first `except` clause on the user's stack that takes an error."""

    NONE = enum.auto()
    CATCH_ALL = enum.auto()
    SPECIFIC = enum.auto()


class _Catch(NamedTuple):
    handler: Handler
    abandons_loop: bool = False
    answers_no: bool = False


def locate(stack: Stack, callees: Collection[str] = ()) -> Location | None:
    """The innermost line, narrowed to the call of one of `callees`, or to its only call."""
    if not stack:
        return None
    site = stack[0]
    call = call_at(site, callees)
    line = call.lineno if call else site.line
    path, text = _shown(site.path), _line(site.path, line)
    cell = cells.at(site.path)
    if cell is not None:
        path, line, compiled = cell.name, line + cell.skipped, text
        text = _line(path, line)
        if text != compiled:  # a magic, which IPython rewrote
            call = None
    if call is None:
        return Location(path, line, source_line=text)
    start = len(text.encode()[: call.col_offset].decode(errors="ignore"))  # ast counts bytes
    end = _end_of(call, text, start)
    return Location(path, line, start + 1, line, end + 1, source_line=text)


def spell(stack: Stack) -> Spelling:
    """What the user calls TensorFlow and the session, at a line that runs or starts something."""
    if not stack:
        return Spelling(_v1_api("tf", "tensorflow"))
    tf = _tf_alias(stack[0].path)
    return Spelling(tf, _session_at(stack[0], tf))


def gfile_module(stack: Stack) -> str:
    alias = next(_imports(stack[0].path), ("tf", ""))[0] if stack else "tf"
    return f"{alias}.io.gfile"


def hoist(stack: Stack, created: Stack, *, out_of_branches: bool = False) -> Stack:
    """Moves a line up out of its loops, as far as the session and what `created` made exist."""
    if not stack:
        return stack
    site = stack[0]
    session = spell(stack).session
    line = site.line
    for node in enclosing(site):
        if isinstance(node, FUNCTIONS):
            break
        if isinstance(node, _LOOPS) or (out_of_branches and isinstance(node, ast.If)):
            creates = any(made.path == site.path and spans(node, made.line) for made in created)
            if creates or _binds(node, session):
                break
            line = node.lineno
    return (Site(site.path, line), *stack[1:])


def is_called_in_loop(stack: Stack) -> bool:
    """Whether a loop in some caller repeats the innermost line with the same session."""
    if not stack:
        return False
    session = spell(stack).session
    function = next((n for n in enclosing(stack[0]) if isinstance(n, FUNCTIONS)), None)
    if function is None or _binds(function, session):
        return False
    repeating = _LOOPS + _COMPREHENSIONS
    return any(isinstance(node, repeating) for site in stack[1:] for node in enclosing(site))


def handler_for(stack: Stack, classes: Collection[str]) -> Handler:
    """`classes` names the error's class and its bases."""
    return _catch(stack, tuple(classes)).handler


@functools.lru_cache(maxsize=256)
def expects_error(stack: Stack, classes: tuple[str, ...] | None = None) -> bool:
    """Whether the line runs under `pytest.raises` or its kin, for one of `classes` if given."""
    for site in stack:
        for node in enclosing(site):
            if isinstance(node, FUNCTIONS):
                break
            for call in _guards(node):
                callee = last_name(call.func)
                named = {"OpError"} if callee == "assertRaisesOpError" else _names(call.args[:1])
                if _EXPECTS_ERROR.match(callee) and (not classes or named.intersection(classes)):
                    return True
    return False


def _guards(node: ast.AST) -> list[ast.Call]:
    """The calls that may take an error from the code in this node."""
    found = [item.context_expr for item in node.items] if isinstance(node, ast.With) else [node]
    return [each for each in found if isinstance(each, ast.Call)]


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    return {last_name(part) for node in nodes for part in ast.walk(node)}


def abandons_loop(stack: Stack, classes: Collection[str]) -> bool:
    """Whether the error ends a loop, in a catch-all clause that does no more than report it."""
    return _catch(stack, tuple(classes)).abandons_loop


def answers_no(stack: Stack, classes: Collection[str]) -> bool:
    """Whether a catch-all clause takes the error, and only returns or assigns `False`."""
    return _catch(stack, tuple(classes)).answers_no


@functools.lru_cache(maxsize=256)
def _catch(stack: Stack, classes: tuple[str, ...]) -> _Catch:
    leaves_loop = False
    for site in stack:
        for node in enclosing(site):
            if isinstance(node, FUNCTIONS):
                break
            leaves_loop = leaves_loop or isinstance(node, _LOOPS)
            if isinstance(node, ast.Try) and any(spans(part, site.line) for part in node.body):
                for clause in node.handlers:
                    named = _names([clause.type]) if clause.type else {"BaseException"}
                    caught = named.intersection(classes)
                    if caught - _CATCH_ALL:
                        return _Catch(Handler.SPECIFIC)
                    if caught:
                        abandons = leaves_loop and _only_reports(clause)
                        return _Catch(Handler.CATCH_ALL, abandons, _gives_false(clause))
            for call in _guards(node):
                caught = _names(call.args).intersection(classes)
                if caught and last_name(call.func) == "suppress":
                    return _Catch(Handler.SPECIFIC if caught - _CATCH_ALL else Handler.CATCH_ALL)
    return _Catch(Handler.NONE)


def _gives_false(clause: ast.ExceptHandler) -> bool:
    return all(
        isinstance(part, (ast.Return, ast.Assign)) and getattr(part.value, "value", None) is False
        for part in clause.body
    )


def _only_reports(clause: ast.ExceptHandler) -> bool:
    return all(
        isinstance(part, ast.Expr)
        and isinstance(part.value, ast.Call)
        and last_name(part.value.func) in _REPORTS
        for part in clause.body
    )


def loop_around(stack: Stack) -> Stack:
    """The innermost loop that repeats a line, in its function or in a caller."""
    for depth, site in enumerate(stack):
        for node in enclosing(site):
            if isinstance(node, FUNCTIONS):
                break
            if isinstance(node, _LOOPS + _COMPREHENSIONS):
                return (Site(site.path, node.lineno), *stack[depth + 1 :])
    return ()


def is_in_handler(stack: Stack) -> bool:
    """Whether the line, or one of its callers, is in an `except` clause."""
    return any(isinstance(node, ast.ExceptHandler) for site in stack for node in enclosing(site))


def passes_new_session(stack: Stack) -> bool:
    """Whether the line reads `watch(tf.Session())`, so that the session has run nothing yet."""
    call = call_at(stack[0], ["watch"]) if stack else None
    if call is None or last_name(call.func) != "watch" or not call.args:
        return False
    made = call.args[0]
    return isinstance(made, ast.Call) and last_name(made.func) in ("Session", "InteractiveSession")


def _lines(path: str) -> list[str]:
    return linecache.getlines(os.path.join(START_FOLDER, path)) or linecache.getlines(path)


def _line(path: str, number: int) -> str:
    return "".join(_lines(path)[number - 1 : number]).rstrip("\r\n")


def _shown(path: str) -> str:
    if path.startswith("<"):
        return path
    full = os.path.normpath(os.path.join(START_FOLDER, path))
    inside = os.path.join(START_FOLDER, "")
    return full[len(inside) :] if full.startswith(inside) else full


@functools.lru_cache(maxsize=16)
def _parse(source: str) -> ast.AST:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python gave them once already
            return ast.parse(source)
    except (SyntaxError, ValueError):  # a notebook's magics, or a file edited since
        return ast.parse("")


def tree_of(path: str) -> ast.AST:
    return _parse("".join(_lines(path)))


def spans(node: ast.AST, line: int) -> bool:
    first = getattr(node, "lineno", None)
    if first is None or line < first:
        return False
    # Python 3.7 records no ends.
    last = getattr(node, "end_lineno", None) or max(getattr(n, "lineno", 0) for n in ast.walk(node))
    return line <= last


def enclosing(site: Site) -> list[ast.AST]:
    """The nodes that span a line, innermost first."""

    def under(parent: ast.AST) -> Iterator[ast.AST]:
        for child in ast.iter_child_nodes(parent):
            is_around = spans(child, site.line)
            if is_around or not hasattr(child, "lineno"):
                yield from under(child)
            if is_around:
                yield child

    return list(under(tree_of(site.path)))


def call_at(site: Site, callees: Collection[str]) -> ast.Call | None:
    calls = [node for node in enclosing(site) if isinstance(node, ast.Call)]
    named = [call for call in calls if last_name(call.func) in callees]
    candidates = named or calls
    return candidates[0] if len(candidates) == 1 else None


def _end_of(call: ast.Call, text: str, start: int) -> int:
    """Where a call ends on its first line. Found by parsing, as Python 3.7 records no ends."""
    wanted = ast.dump(call)
    for end in range(start + 1, len(text) + 1):
        if text[end - 1] == ")":
            try:
                if ast.dump(ast.parse(text[start:end], mode="eval").body) == wanted:
                    return end
            except SyntaxError:
                continue
    return len(text.rstrip())


def last_name(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def dotted(node: ast.AST | None) -> str | None:
    if isinstance(node, ast.Attribute):
        owner = dotted(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def _binds(node: ast.AST, name: str) -> bool:
    return any(
        isinstance(getattr(part, "ctx", None), ast.Store) and dotted(part) == name
        for part in ast.walk(node)
    )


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


def session_opened_before(site: Site) -> str | None:
    # A lambda opens no session, and uses that of the code around it.
    functions = [node for node in enclosing(site) if isinstance(node, _DEFINITIONS)]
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
    return any("tensorflow" in line or "compat" in line for line in _lines(path))


def _tf_alias(path: str) -> str:
    spellings = [_v1_api(*found) for found in _imports(path)]
    return min(spellings, key=len, default=_v1_api("tf", "tensorflow"))


def _v1_api(alias: str, module: str) -> str:
    is_tf1 = getattr(sys.modules.get("tensorflow"), "__version__", "").startswith("1.")
    direct = module.endswith(".v1") or (module == "tensorflow" and is_tf1)
    return alias if direct else f"{alias}.compat.v1"
