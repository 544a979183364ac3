"""Finds the leaf of a run's fetches that TensorFlow refused, and the line that it came from."""

from __future__ import annotations

import ast
import inspect
from typing import Any, Mapping, Sequence

from tfdoctor.findings import Finding, Location, Note
from tfdoctor.findings.advice import sessions as advice
from tfdoctor.runtime.causes.raised import Raised
from tfdoctor.runtime.user_code import bindings, cells
from tfdoctor.runtime.user_code.bindings import Binding
from tfdoctor.runtime.user_code.locations import RUNS, locate
from tfdoctor.runtime.user_code.loops import loop_around
from tfdoctor.runtime.user_code.stack import Site
from tfdoctor.runtime.user_code.syntax import call_at, dotted, spans, tree_of

_MOST_HOPS = 8
_GRADIENTS = ("gradients", "compute_gradients")


def explain(raised: Raised, nests: Sequence[Any]) -> Finding:
    """`nests` are the fetches, then each part of them down to the leaf."""
    leaf = nests[-1]
    keys = [_key(outer, inner) for outer, inner in zip(nests, nests[1:])]
    run_at = locate(raised.stack, RUNS)
    is_managed = raised.locals_in("monitored_session.py", "run")
    if is_managed and keys[:1] == ["caller"]:
        keys = keys[1:]
    elif is_managed and keys and hasattr(keys[0], "before_run"):
        asked = Note(
            f"`{type(keys[0]).__name__}.before_run` asks for it", _defined(keys[0].before_run)
        )
        return advice.invalid_fetch(run_at, _described(leaf), _position(keys[1:]), origin=asked)
    position = _position(keys)
    trace = _Trace(raised, leaf, run_at, position)
    found = trace.follow(keys) or trace.follow_key(keys)
    found = found or _word_leaf(leaf, run_at, position, trace.origin)
    if trace.name and found.rule == "invalid-fetch":
        return found._replace(notes=(Note(f"the value is that of `{trace.name}`"), *found.notes))
    return found


def _word_leaf(leaf: Any, run_at: Location | None, position: str, origin: Note | None) -> Finding:
    value = _described(leaf)
    if inspect.isroutine(leaf):
        return advice.fetch_of_function(run_at, value, position, leaf.__name__, origin=origin)
    if isinstance(leaf, str):
        return advice.fetch_of_unknown_name(run_at, value, position, origin=origin)
    return advice.invalid_fetch(run_at, value, position, origin=origin)


def explain_missing_method(raised: Raised, method: str) -> Finding | None:
    """`loss = loss.eval()` leaves a value that has no `eval` for the next time."""
    for frame, site in raised.user_frames()[:1]:
        call = call_at(site, [method])
        owner, _, called = (dotted(call.func) or "" if call else "").rpartition(".")
        if not owner or called != method or not _is_result(bindings.look_up(owner, frame)):
            return None
        found = bindings.bindings_of(owner, frame, site)
        for each in (*found, *bindings.in_other_cells(owner, frame, site)):
            reads = {owner, f"{owner}.{method}"}.intersection(bindings.names_in(each.value))
            if each.callee in ("run", "eval") and reads and _may_have_run(each, site):
                used_at = locate(raised.stack, [method])
                return advice.fetch_overwritten(owner, each.location, used_at, by_eval=True)
    return None


def _may_have_run(binding: Binding, before: Site) -> bool:
    is_repeated = loop_around((before,)) or cells.at(before.path)
    return bool("." in binding.name or binding.site.line < before.line or is_repeated)


class _Trace:
    """Follows the run's argument through literals, assignments and callers to the leaf."""

    def __init__(self, raised: Raised, leaf: Any, run_at: Location | None, position: str) -> None:
        self._frames = raised.user_frames()
        self._stack = raised.stack
        self._leaf = leaf
        self._run_at = run_at
        self._position = position
        self.name = ""  # what the user calls the leaf
        self.origin: Note | None = None

    def follow(self, keys: Sequence[Any]) -> Finding | None:
        call = call_at(self._frames[0][1], RUNS) if self._frames else None
        node = _argument(call, 0, "fetches") if call else None
        keys, depth = list(keys), 0
        site = self._frames[0][1] if self._frames else Site("", 0)
        for _ in range(_MOST_HOPS):
            while node is not None and keys and _item(node, keys[0]) is not None:
                node = _item(node, keys.pop(0))
            while isinstance(node, ast.Subscript):
                node, keys = node.value, [*keys, None]
            name = dotted(node)
            if node is None or name is None:
                return self._made_by(node, site, "", is_leaf=not keys) if node else None
            frame, at = self._frames[depth]
            if not keys:
                if bindings.look_up(name, frame) is not self._leaf:
                    return None
                self.name = name
            found = bindings.bindings_of(name, frame, at)
            overwritten = self._overwritten(name, found, frame, is_leaf=not keys)
            if overwritten:
                return overwritten
            if not found and depth + 1 < len(self._frames) and "." not in name:
                depth += 1
                site = self._frames[depth][1]
                node = _passed_as(name, frame.f_code, site)
                continue
            binding = self._reaching(found, at, is_leaf=not keys)
            if binding is None:
                return None
            node, site = binding.value, binding.site
            is_here = bindings.scope_of(site) is bindings.scope_of(at)
            if not is_here or not (dotted(node) or (keys and _item(node, keys[0]))):
                if not keys:
                    self.origin = Note(f"this sets `{name}`", binding.location)
                return self._made_by(node, site, name, is_leaf=not keys)
        return None

    def follow_key(self, keys: Sequence[Any]) -> Finding | None:
        """For a nest that is put together elsewhere: the one dict literal with the last key."""
        if self.name or not keys or not isinstance(keys[-1], str):
            return None
        entries = [
            (path, entry)
            for path in dict.fromkeys(site.path for site in self._stack)
            for entry in (_item(node, keys[-1]) for node in ast.walk(tree_of(path)))
            if entry is not None
        ]
        name = dotted(entries[0][1]) if len(entries) == 1 else None
        if name is None:
            return None
        path = entries[0][0]
        assigned = bindings.bindings_in(ast.walk(tree_of(path)), path)
        findings = [
            self._made_by(each.value, each.site, name, is_leaf=True)
            for each in assigned
            if each.name == name
        ]
        certain = [each for each in findings if each]
        return certain[0] if len(certain) == 1 else None

    def _reaching(self, found: list[Binding], at: Site, *, is_leaf: bool) -> Binding | None:
        """The assignment that gave the value, if the source leaves no doubt."""
        if (
            found
            and "." not in found[0].name
            and bindings.scope_of(found[0].site) is bindings.scope_of(at)
        ):
            found = [each for each in found if each.site.line < at.line]
        if len(found) > 1 and self._leaf is None and is_leaf:
            found = [each for each in found if self._gives_none(each)] or found
            # A default of `None` is not the cause where a later call gives `None` too.
            found = [each for each in found if each.callee] or found[:1]
        return found[0] if len(found) == 1 else None

    def _gives_none(self, binding: Binding) -> bool:
        return self._made_by(binding.value, binding.site, binding.name, is_leaf=True) is not None

    def _overwritten(
        self, name: str, found: list[Binding], frame: Any, *, is_leaf: bool
    ) -> Finding | None:
        """`loss = sess.run([loss])` leaves a nest of results, so the name may hold the leaf."""
        site = next(at for each, at in self._frames if each is frame)
        found = [*found, *bindings.in_other_cells(name, frame, site)]
        runs = [each for each in found if each.callee in ("run", "eval")]
        others = [each for each in found if each not in runs]
        is_parameter = name in frame.f_code.co_varnames[: frame.f_code.co_argcount]
        if not (others or is_parameter or "." in name) or not _is_result(self._leaf):
            return None
        if self._leaf is None and any(each.callee and self._gives_none(each) for each in others):
            return None
        nests = (ast.List, ast.Tuple, ast.Dict)
        is_written_out = any(isinstance(each.value, nests) for each in others)
        if not is_leaf and is_written_out and type(self._leaf).__module__ != "numpy":
            return None  # the leaf may have stood in the nest from the start
        for run in runs:
            reads = [each.rpartition(".")[2] for each in bindings.names_in(run.value)]
            was_built = is_leaf and any(each.callee for each in others)
            was_tensor = name.rpartition(".")[2] in reads or was_built
            if was_tensor and _may_have_run(run, site):
                is_same = run.site.path == site.path and spans(run.value, site.line)
                return advice.fetch_overwritten(
                    name, self._run_at if is_same else run.location, self._run_at
                )
        return None

    def _made_by(self, node: ast.AST, site: Site, name: str, *, is_leaf: bool) -> Finding | None:
        callee = bindings.callee_of(node)
        run_at, position, made_at = self._run_at, self._position, locate((site,), [callee])
        if callee in ("run", "eval") and is_leaf and _is_result(self._leaf):
            origin = Note("this already gives a result, not a tensor", made_at)
            return advice.fetch_of_result(run_at, _described(self._leaf), position, origin)
        if self._leaf is not None:
            return None
        if callee in _GRADIENTS:
            return advice.fetch_of_no_gradient(run_at, position, made_at)
        if not is_leaf:
            return None
        if callee in ("merge_all", "merge_all_summaries"):
            return advice.fetch_of_no_summaries(run_at, position, made_at)
        if bindings.is_none(node) and name:
            return advice.fetch_of_unset(run_at, position, name, made_at)
        if isinstance(node, ast.Call):
            frames = [frame for frame, _ in self._frames]
            path, body = bindings.function_called(node, site.path, frames)
            returns = (
                [n for n in bindings.own_nodes(body) if isinstance(n, ast.Return)] if body else []
            )
            if body and not any(each.value for each in returns):
                defined_at = locate((Site(path, body.lineno),))
                return advice.fetch_of_no_return(run_at, position, body.name, defined_at)
        return None


def _argument(call: ast.Call, index: int, keyword: str) -> ast.AST | None:
    named = [word.value for word in call.keywords if word.arg == keyword]
    given = call.args[: index + 1]
    if named or len(given) <= index or any(isinstance(each, ast.Starred) for each in given):
        return named[0] if named else None
    return given[index]


def _passed_as(parameter: str, code: Any, site: Site) -> ast.AST | None:
    parameters = [each for each in code.co_varnames[: code.co_argcount] if each != "self"]
    call = call_at(site, [code.co_name])
    if call is None or parameter not in parameters or bindings.callee_of(call) != code.co_name:
        return None
    return _argument(call, parameters.index(parameter), parameter)


def _item(node: ast.AST, key: Any) -> ast.AST | None:
    if isinstance(node, (ast.List, ast.Tuple)) and isinstance(key, int):
        is_plain = not any(isinstance(each, ast.Starred) for each in node.elts)
        return node.elts[key] if is_plain and key < len(node.elts) else None
    if isinstance(node, ast.Dict) and isinstance(key, str):
        wanted = ast.dump(ast.parse(repr(key), mode="eval").body)
        return next(
            (v for k, v in zip(node.keys, node.values) if k and ast.dump(k) == wanted), None
        )
    return None


def _key(outer: Any, inner: Any) -> Any:
    if isinstance(outer, Mapping):
        items: Any = outer.items()
    else:
        items = enumerate(outer) if isinstance(outer, (list, tuple)) else vars(outer).items()
    return next((key for key, value in items if value is inner), ...)


def _position(keys: Sequence[Any]) -> str:
    def shown(key: Any) -> str:
        if isinstance(key, (str, int)):
            return repr(key)
        name = inspect.getattr_static(key, "name", None)
        return f"<{type(key).__name__}{f' {name}' if isinstance(name, str) else ''}>"

    return "".join(f"[{shown(key)}]" for key in keys)


def _is_result(value: Any) -> bool:
    return (
        value is None or isinstance(value, (bytes, int, float)) or type(value).__module__ == "numpy"
    )


def _described(value: Any) -> str:
    if value is None:
        return "`None`"
    if isinstance(value, str):
        return f"the unknown name `{value[:80]}`"
    if inspect.isroutine(value):
        return f"the function `{value.__name__}`"
    return f"a value of type `{type(value).__name__}`"


def _defined(method: Any) -> Location | None:
    code = getattr(method, "__code__", None)
    return locate((Site(code.co_filename, code.co_firstlineno),)) if code else None
