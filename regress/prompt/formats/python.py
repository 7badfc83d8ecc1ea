"""Reading a prompt from a Python constant, as in `bot.py:NAME` or `bot.py:Class.NAME`."""

import ast
import re
import warnings
from collections.abc import Iterator
from itertools import accumulate

from regress.prompt.constants import Constant, StringLiteral, choose_constant
from regress.prompt.formats.text import as_prompt
from regress.prompt.prompt_file import PromptFile, Source
from regress.records.errors import UsageError

SUFFIXES = (".py",)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_STRING = re.compile(r"""#[^\n]*|([rRuU]?(\"""|'''|"|'))(?:\\.|[^\\])*?\2""", re.DOTALL)
_ESCAPE = re.compile(r"""\\(?:[\n\\'"abfnrtv]|[0-7]{1,3}|x\w{2}|u\w{4}|U\w{8}|N\{.*?\})""")


def read(source: Source) -> PromptFile:
    text = choose_constant(source, constants(source)).value(source.text())
    return PromptFile(source, "constant", as_prompt(source, text))


def constants(source: Source) -> dict[str, Constant]:
    program = source.text()
    try:
        # Parsing warns of things such as bad escapes, which are not ours to report.
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(program)
    except (SyntaxError, RecursionError, MemoryError) as error:
        where = f", line {error.lineno}" if isinstance(error, SyntaxError) else ""
        raise UsageError(
            f"{source.place}{where}: this version of Python cannot read it: "
            f"{getattr(error, 'msg', error)}. "
            "Fix it, or keep the prompt in a file of its own."
        ) from None
    lines = program.split("\n")
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))

    def offset(line: int, utf8_column: int) -> int:
        return starts[line - 1] + len(lines[line - 1].encode()[:utf8_column].decode())

    found: dict[str, Constant] = {}
    for name, line, value in _find_bindings(tree, ""):
        literals = []
        if value and name not in found and _is_plain(value):
            start = offset(value.lineno, value.col_offset)
            end = offset(value.end_lineno or 0, value.end_col_offset or 0)
            literals = [_read_literal(m) for m in _STRING.finditer(program, start, end) if m[1]]
        found[name] = Constant(line, literals)
    for statement in ast.walk(tree):
        if isinstance(statement, ast.Global):
            found |= dict.fromkeys(statement.names, Constant(statement.lineno, []))
    return found


def _find_bindings(
    scope: ast.Module | ast.ClassDef, prefix: str
) -> Iterator[tuple[str, int, ast.expr | None]]:
    """Yields each name that a scope sets, its line, and its value if it is set unconditionally."""
    for statement in scope.body:
        match statement:
            case ast.ClassDef(name=name):
                yield from _find_bindings(statement, f"{prefix}{name}.")
            case ast.AnnAssign(target=ast.Name(id=name), value=value):
                yield from [(prefix + name, statement.lineno, value)] if value else []
            case ast.Assign(targets=names) if all(isinstance(n, ast.Name) for n in names):
                yield from ((prefix + ast.unparse(n), n.lineno, statement.value) for n in names)
            case _:
                yield from (
                    (prefix + name, line, None) for name, line in _find_names_set(statement)
                )


def _find_names_set(statement: ast.AST) -> Iterator[tuple[str, int]]:
    waiting = [statement]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield ast.unparse(node), node.lineno
        elif isinstance(node, ast.alias):
            yield node.asname or node.name, node.lineno
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node.name, node.lineno
        if not isinstance(node, _FUNCTIONS):
            waiting += ast.iter_child_nodes(node)


def _is_plain(value: ast.expr) -> bool:
    """Whether a value is only strings, side by side or joined with `+`."""
    return all(
        isinstance(node, ast.BinOp | ast.Add)
        or (isinstance(node, ast.Constant) and isinstance(node.value, str))
        for node in ast.walk(value)
    )


def _read_literal(match: re.Match[str]) -> StringLiteral:
    escapes = None if "r" in match[1].lower() else _ESCAPE
    return StringLiteral(*match.span(), match[1], match[2], escapes, _unescape)


def _unescape(escape: str) -> str:
    return escape.encode().decode("unicode_escape")
