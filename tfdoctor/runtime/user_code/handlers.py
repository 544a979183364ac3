"""What the user's code does with an error: catches it, expects it, or lets it go."""

from __future__ import annotations

import ast
import enum
import functools
import re
from typing import Collection, Iterable, NamedTuple

from tfdoctor.runtime.user_code import tracebacks
from tfdoctor.runtime.user_code.stack import Stack
from tfdoctor.runtime.user_code.syntax import (
    LOOPS,
    enclosing,
    enclosing_in_function,
    last_name,
    spans,
)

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


def handler_for(stack: Stack, classes: Collection[str]) -> Handler:
    """`classes` names the error's class and its bases."""
    return _catch(stack, tuple(classes)).handler


def handler_of(error: BaseException) -> Handler:
    return handler_for(tracebacks.of_error(error), tracebacks.classes_of(error))


def abandons_loop(stack: Stack, classes: Collection[str]) -> bool:
    """Whether the error ends a loop, in a catch-all clause that does no more than report it."""
    return _catch(stack, tuple(classes)).abandons_loop


def answers_no(stack: Stack, classes: Collection[str]) -> bool:
    """Whether a catch-all clause takes the error, and only returns or assigns `False`."""
    return _catch(stack, tuple(classes)).answers_no


def is_in_handler(stack: Stack) -> bool:
    """Whether the line, or one of its callers, is in an `except` clause."""
    return any(isinstance(node, ast.ExceptHandler) for site in stack for node in enclosing(site))


@functools.lru_cache(maxsize=256)
def expects_error(stack: Stack, classes: tuple[str, ...] | None = None) -> bool:
    """Whether the line runs under `pytest.raises` or its kin, for one of `classes` if given."""
    for site in stack:
        for node in enclosing_in_function(site):
            for call in _guards(node):
                callee = last_name(call.func)
                named = {"OpError"} if callee == "assertRaisesOpError" else _names(call.args[:1])
                if _EXPECTS_ERROR.match(callee) and (not classes or named.intersection(classes)):
                    return True
    return False


@functools.lru_cache(maxsize=256)
def _catch(stack: Stack, classes: tuple[str, ...]) -> _Catch:
    leaves_loop = False
    for site in stack:
        for node in enclosing_in_function(site):
            leaves_loop = leaves_loop or isinstance(node, LOOPS)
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


def _guards(node: ast.AST) -> list[ast.Call]:
    """The calls that may take an error from the code in this node."""
    found = [item.context_expr for item in node.items] if isinstance(node, ast.With) else [node]
    return [each for each in found if isinstance(each, ast.Call)]


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    return {last_name(part) for node in nodes for part in ast.walk(node)}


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
