"""A small syntax tree that hides the differences between Python 2 and 3.

`at` is the parser's node, kept for its position and text.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from tree_sitter import Node

from tfdoctor.source.outline import Span

T = TypeVar("T")


class Name(NamedTuple):
    id: str


class Constant(NamedTuple):
    value: object


class FormattedString(NamedTuple):
    parts: list[Expression]


class Attribute(NamedTuple):
    owner: Expression
    name: str


class Subscript(NamedTuple):
    owner: Expression
    key: Expression


class Slice(NamedTuple):
    bounds: list[Expression]


class Starred(NamedTuple):
    value: Expression


class Call(NamedTuple):
    at: Node
    function: Expression
    arguments: list[Expression]
    keywords: list[tuple[str | None, Expression]]  # None stands for `**`


class Display(NamedTuple):
    kind: type  # list, tuple or set
    items: list[Expression]


class DictDisplay(NamedTuple):
    pairs: list[tuple[Expression | None, Expression]]  # None stands for `**`


class Comprehension(NamedTuple):
    """Its clauses are nested loops and tests around one `Collect`."""

    kind: type
    body: list[Statement]


class Collect(NamedTuple):
    key: Expression | None
    value: Expression


class Binary(NamedTuple):
    operator: str
    left: Expression
    right: Expression


class Unary(NamedTuple):
    operator: str
    operand: Expression


class Logical(NamedTuple):
    operator: str
    left: Expression
    right: Expression


class Comparison(NamedTuple):
    operator: str
    left: Expression
    right: Expression


class Conditional(NamedTuple):
    test: Expression
    then: Expression
    otherwise: Expression


class Walrus(NamedTuple):
    target: Name
    value: Expression


class Yield(NamedTuple):
    value: Expression
    delegates: bool


class Opaque(NamedTuple):
    """Syntax whose value isn't worked out. Its parts are still evaluated."""

    parts: list[Expression]


class Oversized(NamedTuple):
    """An expression too deep or too wide to follow, by the names that it mentions."""

    names: list[str]
    has_calls: bool


class Parameter(NamedTuple):
    name: str
    default: Expression | None
    stars: int
    keyword_only: bool


class Code:
    """The inside of a function or class. Most is never needed, so it is lowered on demand."""

    __slots__ = ("_lower", "_lowered", "at", "facts")

    def __init__(self, at: Node, lower: Callable[[Node], Body]) -> None:
        self.at = at
        self._lower = lower
        self._lowered: Body | None = None
        self.facts: dict[object, Any] = {}

    @property
    def body(self) -> Body:
        if self._lowered is None:
            self._lowered = self._lower(self.at)
        return self._lowered


class _HasFacts(Protocol):
    facts: dict[object, Any]


H = TypeVar("H", bound=_HasFacts)


def fact(work_out: Callable[[H], T]) -> Callable[[H], T]:
    """Like `functools.cache`, but the result is freed with the code or file that it is about."""

    @wraps(work_out)
    def remembered(holder: H) -> T:
        if work_out not in holder.facts:
            holder.facts[work_out] = work_out(holder)
        result: T = holder.facts[work_out]
        return result

    return remembered


class Body(NamedTuple):
    statements: list[Statement]
    parameters: list[Parameter]
    bases: list[Expression]
    yields: bool
    metaclass: Expression | None = None


class FunctionDefinition(NamedTuple):
    at: Node
    name: str
    decorators: list[Expression]
    code: Code


class ClassDefinition(NamedTuple):
    at: Node
    name: str
    decorators: list[Expression]
    code: Code


Definition = FunctionDefinition | ClassDefinition


class Unread:
    """In a sketch, a definition that is parsed when it is first needed."""

    __slots__ = ("_definition", "_parse", "at", "name", "span")

    def __init__(
        self, at: Node, name: str, span: Span, parse: Callable[[Span], Definition]
    ) -> None:
        self.at = at  # the block that it stands in
        self.name = name
        self.span = span
        self._parse = parse
        self._definition: Definition | None = None

    def read(self) -> Definition:
        if self._definition is None:
            self._definition = self._parse(self.span)
        return self._definition


class Lambda(NamedTuple):
    code: Code


class Evaluate(NamedTuple):
    at: Node
    value: Expression


class Aside(NamedTuple):
    """A call that only logs or asserts, with no call of note inside it. A hurried pass skips it."""

    at: Node
    code: Code


class Assign(NamedTuple):
    at: Node
    targets: list[Expression]
    value: Expression


class Update(NamedTuple):
    at: Node
    target: Expression
    operator: str
    value: Expression


class Delete(NamedTuple):
    at: Node
    targets: list[Expression]


class Return(NamedTuple):
    at: Node
    value: Expression


class Raise(NamedTuple):
    at: Node
    kind: str  # the name of the class, if it is written out


class Assert(NamedTuple):
    at: Node
    test: Expression


class Jump(NamedTuple):
    at: Node
    breaks: bool  # otherwise it continues


class If(NamedTuple):
    at: Node
    branches: list[tuple[Expression, list[Statement]]]  # `else` has the test `True`


class For(NamedTuple):
    at: Node
    target: Expression
    source: Expression
    body: list[Statement]
    otherwise: list[Statement]


class While(NamedTuple):
    at: Node
    test: Expression
    body: list[Statement]
    otherwise: list[Statement]


class Handler(NamedTuple):
    catches: Expression | None
    target: Expression | None
    body: list[Statement]


class Try(NamedTuple):
    at: Node
    body: list[Statement]
    handlers: list[Handler]
    otherwise: list[Statement]
    cleanup: list[Statement]


class With(NamedTuple):
    at: Node
    manager: Expression
    target: Expression | None
    body: list[Statement]


class Import(NamedTuple):
    at: Node
    module: str  # with its leading dots
    member: str | None  # "*" for all
    alias: str | None


class Declare(NamedTuple):
    at: Node
    names: list[str]
    is_global: bool  # otherwise `nonlocal`


Expression: TypeAlias = (
    "Name | Constant | FormattedString | Attribute | Subscript | Slice | Starred | Call | Display"
    " | DictDisplay | Comprehension | Collect | Binary | Unary | Logical | Comparison"
    " | Conditional | Walrus | Yield | Opaque | Oversized | Lambda"
)
Statement: TypeAlias = (
    "FunctionDefinition | ClassDefinition | Evaluate | Assign | Update | Delete | Return | Raise"
    " | Assert | Jump | If | For | While | Try | With | Import | Declare | Unread | Aside"
)


def start_of(statement: Statement) -> int:
    return statement.span[0] if type(statement) is Unread else statement.at.start_byte


def walk(body: list[Statement]) -> Iterator[Statement]:
    """The statements of one scope, however deeply they are nested in each other."""
    for node in body:
        yield node
        if type(node) is If:
            for _, branch in node.branches:
                yield from walk(branch)
        elif type(node) is With:
            yield from walk(node.body)
        elif type(node) is For or type(node) is While:
            yield from walk(node.body + node.otherwise)
        elif type(node) is Try:
            handlers = [inner for handler in node.handlers for inner in handler.body]
            yield from walk(node.body + handlers + node.otherwise + node.cleanup)
