"""Turns tree-sitter's concrete tree into `syntax` nodes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from tree_sitter import Node

from tfdoctor.source import syntax as s
from tfdoctor.source.outline import occurrences

_NONE, _TRUE, _UNKNOWN = s.Constant(None), s.Constant(True), s.Opaque([])
_SIMPLE_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": "", "\\": "\\", "'": "'", '"': '"'}
_SCOPES = {"function_definition", "class_definition", "lambda"}
# Only a *large* expression, of more nodes than this, is measured against the limits.
_LARGE = 400
MAX_DEPTH = 100  # of large expressions within each other
MAX_NODES = 20_000  # in one with many parts, such as a table
_MANY_PARTS = 20
_LONGEST_NUMBER = 400  # characters; Python refuses to print some longer ones
_MAY_BE_PLAIN = {"identifier", "attribute", "integer"}
_PLAIN = re.compile(rb"0|[1-9]\d{0,20}|(?!None\.|True\.|False\.)[A-Za-z_]\w*(?:\.\w+)*")
_PLAIN_STRING = re.compile(rb""""[^"\\]*"|'[^'\\]*'""")
_ASIDE = re.compile(rb"(?:print|[\w.]*logg(?:ing|er)\.\w+|self\.assert(?!Raises)\w+)\(")
_TELLING_CALL = re.compile(
    rb"\((?<=\w\()(?<!format\()(?<!\b(?:str|len)\()(?<!_shape\()(?<!as_list\()"
)
_LONGEST_CHAIN = 20  # nodes
_depth = 0


def text(node: Node) -> str:
    return (node.text or b"").decode()


def block(node: Node | None) -> list[s.Statement]:
    statements: list[s.Statement] = []
    for child in node.named_children if node else ():
        if lower := _STATEMENTS.get(child.type):
            statements += lower(child)
    return statements


def expression(node: Node | None) -> s.Expression:
    if node is None:
        return _NONE
    kind, size = node.type, node.descendant_count
    if size <= _LONGEST_CHAIN and kind in _MAY_BE_PLAIN and (plain := _plain(node.text)):
        return plain
    lower = _EXPRESSIONS.get(kind, _opaque)
    return lower(node) if size <= _LARGE else _large(node, lower)


@lru_cache(maxsize=1 << 13)
def _plain(written: bytes) -> s.Expression | None:
    """Most expressions are the same few dotted names and numbers, which their text tells."""
    if not _PLAIN.fullmatch(written):
        return None
    owner, dot, name = written.rpartition(b".")
    if written.isdigit():
        return s.Constant(int(written))
    if dot and (inner := _plain(owner)):
        return s.Attribute(inner, name.decode())
    return s.Name(name.decode())


def _opaque(node: Node) -> s.Expression:
    return s.Opaque(_expressions(node))


def _large(node: Node, lower: Callable[[Node], s.Expression]) -> s.Expression:
    global _depth
    if _depth >= MAX_DEPTH or (
        node.descendant_count > MAX_NODES and node.named_child_count > _MANY_PARTS
    ):
        return _oversized(node)
    _depth += 1
    try:
        return lower(node)
    finally:
        _depth -= 1


def _oversized(node: Node) -> s.Expression:
    if not re.search(r"(?<![\w.])[^\W\d]", text(node)):  # the usual case: a table of numbers
        return _UNKNOWN
    names: dict[str, None] = {}
    has_calls = False
    cursor = node.walk()
    while True:
        inner = cursor.node
        assert inner
        if inner.type == "identifier" and cursor.field_name != "attribute":
            names[text(inner)] = None
        has_calls = has_calls or inner.type == "call"
        if not cursor.goto_first_child():
            while not cursor.goto_next_sibling():
                if not cursor.goto_parent():
                    # Nothing is lost with a table of literals.
                    return s.Oversized(list(names), has_calls) if names else _UNKNOWN


def _parts(node: Node) -> list[Node]:
    """The children that carry meaning: comments may stand anywhere."""
    return [child for child in node.named_children if not child.is_extra]


def _expressions(node: Node) -> list[s.Expression]:
    return [expression(child) for child in node.named_children if not child.is_extra]


def _field(node: Node, name: str) -> s.Expression:
    return expression(node.child_by_field_name(name))


def _word(node: Node, name: str) -> str:
    child = node.child_by_field_name(name)
    return text(child) if child else ""


def _inner(node: Node) -> s.Expression:
    parts = _parts(node)
    return expression(parts[0]) if parts else _NONE


def _suite(node: Node | None) -> list[s.Statement]:
    return block(_parts(node)[-1]) if node else []


def _number(node: Node) -> s.Expression:
    digits = text(node).rstrip("lL")
    if len(digits) > _LONGEST_NUMBER:
        return _UNKNOWN
    try:
        return s.Constant(int(digits, 0) if node.type == "integer" else float(digits))
    except ValueError:  # complex, or Python 2 octal
        return _UNKNOWN


def _string(node: Node) -> s.Expression:
    if plain := _PLAIN_STRING.fullmatch(node.text or b""):
        return s.Constant(plain[0][1:-1].decode())
    opening, *pieces, _ = node.children
    prefix = text(opening).lower()
    if "`" in prefix:
        return _UNKNOWN
    parts: list[s.Expression] = []
    for piece in pieces:
        if piece.type == "interpolation":
            value = _field(piece, "expression")
            parts.append(value if piece.named_child_count == 1 else s.Opaque([value]))
        else:
            content = text(piece)
            if "\\" in content and "r" not in prefix:
                content = re.sub(r"\\([\s\S])", lambda m: _SIMPLE_ESCAPES.get(m[1], m[0]), content)
            parts.append(s.Constant(content.encode() if "b" in prefix else content))
    if "f" in prefix or len(parts) > 1:
        return s.FormattedString(parts)
    return parts[0] if parts else s.Constant("")


def _attribute(node: Node) -> s.Expression:
    children = node.children
    owner = expression(children[0])
    # The grammar binds `*` tighter than it should in `[*a.b]` and `[*f(x)]`.
    if type(owner) is s.Starred:
        return s.Starred(s.Attribute(owner.value, text(children[-1])))
    return s.Attribute(owner, text(children[-1]))


def _call(node: Node) -> s.Expression:
    callee, passed = node.children if node.child_count == 2 else _parts(node)
    arguments: list[s.Expression] = []
    keywords: list[tuple[str | None, s.Expression]] = []
    for child in passed.named_children if passed.type == "argument_list" else [passed]:
        kind = child.type
        if kind == "keyword_argument":
            children = child.children
            keywords.append((text(children[0]), expression(children[-1])))
        elif kind == "dictionary_splat":
            keywords.append((None, _inner(child)))
        elif not child.is_extra:
            arguments.append(expression(child))
    function = expression(callee)
    if type(function) is s.Starred:
        return s.Starred(s.Call(node, function.value, arguments, keywords))
    return s.Call(node, function, arguments, keywords)


def _subscript(node: Node) -> s.Expression:
    owner, *keys = _expressions(node)
    return s.Subscript(owner, keys[0] if len(keys) == 1 else s.Display(tuple, keys))


def _slice(node: Node) -> s.Expression:
    bounds: list[s.Expression] = [_NONE]
    for child in node.children:
        if child.type == ":":
            bounds.append(_NONE)
        elif not child.is_extra:
            bounds[-1] = expression(child)
    return s.Slice(bounds)


def _dictionary(node: Node) -> s.Expression:
    return s.DictDisplay(
        [
            (_field(child, "key"), _field(child, "value"))
            if child.type == "pair"
            else (None, _inner(child))
            for child in _parts(node)
        ]
    )


def _comprehension(node: Node) -> s.Expression:
    element, *clauses = _parts(node)
    is_dict = element.type == "pair"
    collect = (
        s.Collect(_field(element, "key"), _field(element, "value"))
        if is_dict
        else s.Collect(None, expression(element))
    )
    body: list[s.Statement] = [s.Evaluate(element, collect)]
    for clause in reversed(clauses):
        if clause.type == "if_clause":
            body = [s.If(clause, [(_inner(clause), body)])]
        else:
            body = [s.For(clause, _field(clause, "left"), _field(clause, "right"), body, [])]
    return s.Comprehension(dict if is_dict else list, body)


def _comparison(node: Node) -> s.Expression:
    operands = _expressions(node)
    operators = [child.type for child in node.children_by_field_name("operators")]
    result: s.Expression | None = None
    for operator, left, right in zip(operators, operands, operands[1:], strict=False):
        link = s.Comparison("!=" if operator == "<>" else operator, left, right)
        result = link if result is None else s.Logical("and", result, link)
    return result or _UNKNOWN


def _conditional(node: Node) -> s.Expression:
    then, test, otherwise = _expressions(node)
    return s.Conditional(test, then, otherwise)


def _tuple_pattern(node: Node) -> s.Expression:
    items = _expressions(node)
    if len(items) == 1 and all(child.type != "," for child in node.children):
        return items[0]
    return s.Display(tuple, items)


def _parameters(node: Node | None) -> list[s.Parameter]:
    parameters = []
    keyword_only = False
    for child in _parts(node) if node else ():
        written = text(child.child_by_field_name("name") or child).partition(":")[0].strip()
        name = written.lstrip("*")
        default = child.child_by_field_name("value")
        if name not in ("", "/"):
            stars = len(written) - len(name)
            parameters.append(
                s.Parameter(name, expression(default) if default else None, stars, keyword_only)
            )
        keyword_only = keyword_only or name != written
    return parameters


def _has_yield(node: Node) -> bool:
    offsets = (node.start_byte + at for at in occurrences(node.text or b"", b"yield"))
    return any(_yields_at(node, offset) for offset in offsets)


def _yields_at(body: Node, offset: int) -> bool:
    keyword = body.descendant_for_byte_range(offset, offset + 1)
    if keyword is None or keyword.type != "yield":
        return False
    inner: Node | None = body
    while inner is not None and inner != keyword:
        if inner.type in _SCOPES:
            return False
        inner = inner.child_with_descendant(keyword)
    return True


def _function_body(node: Node) -> s.Body:
    parameters = _parameters(node.child_by_field_name("parameters"))
    body = _parts(node)[-1]
    if node.type == "lambda":
        return s.Body([s.Return(body, expression(body))], parameters, [], False)
    return s.Body(block(body), parameters, [], _has_yield(body))


def _class_body(node: Node) -> s.Body:
    listed = node.child_by_field_name("superclasses")
    bases, metaclass = [], None
    for base in _parts(listed) if listed else ():
        if base.type != "keyword_argument":
            bases.append(expression(base))
        elif _word(base, "name") == "metaclass":
            metaclass = _field(base, "value")
    return s.Body(_suite(node), [], bases, False, metaclass)


def _definition(node: Node) -> Iterator[s.Statement]:
    decorators = []
    if node.type == "decorated_definition":
        *lines, node = _parts(node)
        decorators = [_inner(line) for line in lines]
    name = _word(node, "name")
    if node.type == "class_definition":
        yield s.ClassDefinition(node, name, decorators, s.Code(node, _class_body))
    else:
        yield s.FunctionDefinition(node, name, decorators, s.Code(node, _function_body))


def _expression_statement(node: Node) -> Iterator[s.Statement]:
    for child in node.named_children:
        kind = child.type
        if kind == "assignment":
            targets = []
            value: Node | None = child
            while value is not None and value.type == "assignment":
                targets.append(_field(value, "left"))
                value = value.child_by_field_name("right")
            if value is not None:
                yield s.Assign(node, targets, expression(value))
        elif kind == "augmented_assignment":
            operator = _word(child, "operator")[:-1]
            yield s.Update(node, _field(child, "left"), operator, _field(child, "right"))
        elif kind == "call" and _is_aside(child.text or b""):
            yield s.Aside(node, s.Code(child, _evaluated))
        elif kind != "string" and not child.is_extra:
            yield s.Evaluate(node, expression(child))


def _is_aside(call: bytes) -> bool:
    head = _ASIDE.match(call)
    return bool(head and not _TELLING_CALL.search(call, head.end()))


def _evaluated(node: Node) -> s.Body:
    return s.Body([s.Evaluate(node.parent or node, expression(node))], [], [], False)


def _print(node: Node) -> Iterator[s.Statement]:
    name = "print" if node.type == "print_statement" else "exec"
    yield s.Evaluate(node, s.Call(node, s.Name(name), _expressions(node), []))


def _if(node: Node) -> Iterator[s.Statement]:
    clauses = [node, *node.children_by_field_name("alternative")]
    yield s.If(
        node,
        [
            (_TRUE, _suite(clause))
            if clause.type == "else_clause"
            else (_field(clause, "condition"), block(clause.child_by_field_name("consequence")))
            for clause in clauses
        ],
    )


def _match(node: Node) -> Iterator[s.Statement]:
    yield s.Evaluate(node, _field(node, "subject"))
    yield s.If(node, [(_UNKNOWN, _suite(case)) for case in _parts(_parts(node)[-1])])


def _loop(node: Node) -> Iterator[s.Statement]:
    body = block(node.child_by_field_name("body"))
    otherwise = _suite(node.child_by_field_name("alternative"))
    if node.type == "for_statement":
        yield s.For(node, _field(node, "left"), _field(node, "right"), body, otherwise)
    else:
        yield s.While(node, _field(node, "condition"), body, otherwise)


def _aliased(node: Node) -> tuple[s.Expression, s.Expression | None]:
    if node.type == "parenthesized_expression":
        return _aliased(_parts(node)[0])
    if node.type != "as_pattern":
        return expression(node), None
    value, target = _parts(node)
    return expression(value), _inner(target)


def _handler(node: Node) -> s.Handler:
    *head, body = _parts(node)
    if len(head) == 2:  # Python 2: `except Error, name`
        return s.Handler(expression(head[0]), expression(head[1]), block(body))
    catches, target = _aliased(head[0]) if head else (None, None)
    return s.Handler(catches, target, block(body))


def _try(node: Node) -> Iterator[s.Statement]:
    body, *clauses = _parts(node)
    by_type = {clause.type: clause for clause in clauses}
    yield s.Try(
        node,
        block(body),
        [_handler(clause) for clause in clauses if clause.type.startswith("except")],
        _suite(by_type.get("else_clause")),
        _suite(by_type.get("finally_clause")),
    )


def _with(node: Node) -> Iterator[s.Statement]:
    body = _suite(node)
    for item in reversed(_parts(_parts(node)[0])):
        body = [s.With(item, *_aliased(_parts(item)[0]), body)]
    yield from body


def _import(node: Node) -> Iterator[s.Statement]:
    origin = "".join(_word(node, "module_name").split())
    if _parts(node)[-1].type == "wildcard_import":
        yield s.Import(node, origin, "*", None)
    for child in node.children_by_field_name("name"):
        name, alias = _word(child, "name") or text(child), _word(child, "alias") or None
        yield s.Import(node, origin, name, alias) if origin else s.Import(node, name, None, alias)


def _raise(node: Node) -> Iterator[s.Statement]:
    written = re.match(r"raise\s+(?:\w+\.)*([A-Z]\w*)", text(node))
    yield s.Raise(node, written[1] if written else "")


def _declare(node: Node) -> Iterator[s.Statement]:
    yield s.Declare(node, [text(name) for name in _parts(node)], node.type == "global_statement")


_EXPRESSIONS: dict[str, Callable[[Node], s.Expression]] = {
    "identifier": lambda n: s.Name(text(n)),
    "attribute": _attribute,
    "call": _call,
    "string": _string,
    "concatenated_string": lambda n: s.FormattedString(_expressions(n)),
    "integer": _number,
    "float": _number,
    "none": lambda n: _NONE,
    "true": lambda n: _TRUE,
    "false": lambda n: s.Constant(False),
    "subscript": _subscript,
    "slice": _slice,
    "list": lambda n: s.Display(list, _expressions(n)),
    "list_pattern": lambda n: s.Display(list, _expressions(n)),
    "set": lambda n: s.Display(set, _expressions(n)),
    "tuple": lambda n: s.Display(tuple, _expressions(n)),
    "expression_list": lambda n: s.Display(tuple, _expressions(n)),
    "pattern_list": lambda n: s.Display(tuple, _expressions(n)),
    "tuple_pattern": _tuple_pattern,
    "list_splat": lambda n: s.Starred(_inner(n)),
    "list_splat_pattern": lambda n: s.Starred(_inner(n)),
    "dictionary": _dictionary,
    "list_comprehension": _comprehension,
    "set_comprehension": _comprehension,
    "dictionary_comprehension": _comprehension,
    "generator_expression": _comprehension,
    "parenthesized_expression": _inner,
    "await": _inner,
    "binary_operator": lambda n: s.Binary(_word(n, "operator"), *_expressions(n)),
    "boolean_operator": lambda n: s.Logical(_word(n, "operator"), *_expressions(n)),
    "unary_operator": lambda n: s.Unary(_word(n, "operator"), _inner(n)),
    "not_operator": lambda n: s.Unary("not", _inner(n)),
    "comparison_operator": _comparison,
    "conditional_expression": _conditional,
    "named_expression": lambda n: s.Walrus(s.Name(_word(n, "name")), _field(n, "value")),
    "lambda": lambda n: s.Lambda(s.Code(n, _function_body)),
    "yield": lambda n: s.Yield(_inner(n), any(child.type == "from" for child in n.children)),
}

_STATEMENTS: dict[str, Callable[[Node], Iterator[s.Statement] | list[s.Statement]]] = {
    "expression_statement": _expression_statement,
    "function_definition": _definition,
    "class_definition": _definition,
    "decorated_definition": _definition,
    "if_statement": _if,
    "match_statement": _match,
    "for_statement": _loop,
    "while_statement": _loop,
    "try_statement": _try,
    "with_statement": _with,
    "import_statement": _import,
    "import_from_statement": _import,
    "global_statement": _declare,
    "nonlocal_statement": _declare,
    "print_statement": _print,
    "exec_statement": _print,
    "return_statement": lambda n: [s.Return(n, _inner(n))],
    "raise_statement": _raise,
    "break_statement": lambda n: [s.Jump(n, True)],
    "continue_statement": lambda n: [s.Jump(n, False)],
    "delete_statement": lambda n: [s.Delete(n, _expressions(n))],
    "assert_statement": lambda n: [s.Assert(n, _inner(n))],
}
