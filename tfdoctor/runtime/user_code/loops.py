"""The loops that repeat a line, and how far out of them a repair can go."""

from __future__ import annotations

import ast

from tfdoctor.runtime.user_code.spelling import (
    spell,
)
from tfdoctor.runtime.user_code.stack import Site, Stack
from tfdoctor.runtime.user_code.syntax import (
    COMPREHENSIONS,
    FUNCTIONS,
    LOOPS,
    dotted,
    enclosing,
    enclosing_in_function,
    spans,
)


def loop_around(stack: Stack) -> Stack:
    """The innermost loop that repeats a line, in its function or in a caller."""
    for depth, site in enumerate(stack):
        for node in enclosing_in_function(site):
            if isinstance(node, LOOPS + COMPREHENSIONS):
                return (Site(site.path, node.lineno), *stack[depth + 1 :])
    return ()


def hoist(stack: Stack, created: Stack, *, out_of_branches: bool = False) -> Stack:
    """Moves a line up out of its loops, as far as the session and what `created` made exist."""
    if not stack:
        return stack
    site = stack[0]
    session = spell(stack).session
    line = site.line
    for node in enclosing_in_function(site):
        if isinstance(node, LOOPS) or (out_of_branches and isinstance(node, ast.If)):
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
    repeating = LOOPS + COMPREHENSIONS
    return any(isinstance(node, repeating) for site in stack[1:] for node in enclosing(site))


def _binds(node: ast.AST, name: str) -> bool:
    return any(
        isinstance(getattr(part, "ctx", None), ast.Store) and dotted(part) == name
        for part in ast.walk(node)
    )
