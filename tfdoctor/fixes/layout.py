"""Lays statements out for the place where they go, with libcst."""

from __future__ import annotations

import libcst as cst

from tfdoctor.fixes.pages import DeclinedError


class _BareBlankLines(cst.CSTTransformer):
    """In code with no indentation, libcst takes a blank line for an indented one."""

    def leave_EmptyLine(
        self, original_node: cst.EmptyLine, updated_node: cst.EmptyLine
    ) -> cst.EmptyLine:
        return updated_node if updated_node.comment else updated_node.with_changes(indent=False)


def indented(code: str, indent: str, unit: str) -> str:
    """New code, whose own blocks take the file's unit of indentation."""
    module = _parse(code).visit(_BareBlankLines())
    first, *rest = module.body
    first = first.with_changes(leading_lines=module.header)
    return _as_block(cst.IndentedBlock([first, *rest], footer=module.footer), indent, unit)


def reindented(lines: str, old: str, new: str) -> str:
    """The user's code. What is inside a string of several lines doesn't move."""
    if not old:
        return indented(lines, new, _parse(lines).default_indent)
    module = _parse(f"if 1:\n{lines}")
    block = cst.ensure_type(cst.ensure_type(module.body[0], cst.If).body, cst.IndentedBlock)
    return _as_block(block, new, module.default_indent)


def on_one_line(code: str) -> str:
    """For a place among statements that share a line."""
    module = _parse(code)
    statements: list[cst.BaseSmallStatement] = []
    for line in module.body:
        if (
            not isinstance(line, cst.SimpleStatementLine)
            or line.trailing_whitespace.comment
            or any(each.comment for each in (*module.header, *line.leading_lines))
        ):
            raise DeclinedError("the code would have to share a line with other statements")
        statements += line.body
    plain = (each.with_changes(semicolon=cst.MaybeSentinel.DEFAULT) for each in statements)
    return "; ".join(map(module.code_for_node, plain))


def _parse(code: str) -> cst.Module:
    try:
        return cst.parse_module(code + "\n")
    except (cst.ParserSyntaxError, cst.CSTValidationError):
        raise DeclinedError("the statement to place isn't valid Python 3") from None


def _as_block(block: cst.IndentedBlock, indent: str, unit: str) -> str:
    module = cst.Module([], default_indent=unit)
    if indent:
        code = module.code_for_node(block.with_changes(indent=indent)).removeprefix("\n")
    else:
        code = module.with_changes(body=block.body, footer=block.footer).code
    return code.removesuffix("\n")
