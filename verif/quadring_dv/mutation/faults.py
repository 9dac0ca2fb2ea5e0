"""Lists every fault that can be planted in a module, from its syntax tree.

Only what is evaluated while the design runs is touched: no parameter, declaration, loop header,
assertion or left-hand side, no instance of a module that is named like an assertion, and no
`unused*` signal, which only tells lint what nothing reads.
"""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from pyslang import syntax

from quadring.errors import QuadringError
from quadring.toolchain.outline import Unit
from quadring_dv.mutation.mutants import DROPPED, STUCK_AT_ZERO, Mutant, Source, squeeze

_SWAPS = {
    "+": ("-",),
    "-": ("+",),
    "*": ("+",),
    "/": ("*",),
    "%": ("/",),
    "&": ("|",),
    "|": ("&",),
    "^": ("|",),
    "&&": ("||",),
    "||": ("&&",),
    "==": ("!=",),
    "!=": ("==",),
    "<": ("<=", ">="),
    "<=": ("<", ">"),
    ">": (">=", "<="),
    ">=": (">", "<"),
    "<<": (">>",),
    ">>": ("<<",),
    "<<<": (">>>",),
    ">>>": (">>",),
}
_SAME_PRECEDENCE = ({"+", "-"}, {"==", "!="}, {"<", "<=", ">", ">="}, {"<<", ">>", "<<<", ">>>"})
_REDUCTIONS = {"&": "|", "|": "&", "^": "|", "~&": "~|", "~|": "~&"}
_BASES = {"b": ("b", 2), "o": ("o", 8), "d": ("d", 10), "h": ("x", 16)}
_RESET = re.compile(r"[!~]?(\w*_)?[ahnp]?(rst|reset)n?(_\w*)?( *== *(1'b)?[01])?", re.IGNORECASE)
_OPENING = ("TimeUnitsDeclaration",)
_LINT_SINK = re.compile(r"((wire|assign)\s+)?unused\w*\s*=")
_CONTAINERS = re.compile(
    r"Generate(Region|Block)|(If|Loop|Case)Generate|ElseClause|\w+CaseItem|Always\w*Block"
    r"|FunctionDeclaration|(TimingControl|SequentialBlock|ForLoop|ForeachLoop|Case)Statement"
    r"|Hierarch(yInstantiation|icalInstance)"
)
_OPAQUE = re.compile(r"ScopedName|SimpleRangeSelect|\w+Type|AssignmentPattern\w*|Streaming\w+")
_SIZED_ZERO = re.compile(r"\w+'\(0\)")
_ASSIGNABLE = re.compile(r"Identifier\w*Name|ScopedName|ConcatenationExpression")


def as_ascii(text: str) -> str:
    """slang counts bytes, so it gets one for each character."""
    return text.encode("ascii", "replace").decode()


def find_mutants(
    path: Path, module: str = "", unit: Unit | None = None, data_inputs: Collection[str] = ()
) -> list[Mutant]:
    """Those of one module, in the order of the source.

    `unit` is the design with this file's text `as_ascii`. `data_inputs` are the ports of the
    module's instances that may be stuck at zero.
    """
    module, text = module or path.stem, path.read_text(errors="replace")
    unit = unit or Unit([path], [path.parent], texts={path: as_ascii(text)})
    for node in _children(unit.tree.root):
        if node.kind.name == "ModuleDeclaration" and node.header.name.valueText == module:
            # Nothing may come before a `timeunit`.
            opening = [node.header, *(m for m in node.members if m.kind.name in _OPENING)]
            source = Source(module, path, text, opening[-1].sourceRange.end.offset)
            walker = _Walker(source, node.header.name.location.buffer, data_inputs)
            found = [mutant for member in _children(node) for mutant in walker.item(member)]
            distinct = {squeeze(mutant.text): mutant for mutant in reversed(found)}
            distinct.pop(squeeze(text), None)
            return sorted(distinct.values(), key=lambda m: (m.start, m.end, m.replacement))
    raise QuadringError(f"{path} declares no module {module}.")


class _Walker:
    def __init__(self, source: Source, buffer: Any, data_inputs: Collection[str]) -> None:
        self._data_inputs = data_inputs
        self._source = source
        self._buffer = buffer
        self._code = re.sub(r"//.*", "", source.text)

    def item(self, node: Any, in_reset: bool = False) -> Iterator[Mutant]:
        """The mutants of a module item or a statement."""
        kind = node.kind.name
        if _LINT_SINK.match(self._text(node)):
            return
        if kind == "HierarchyInstantiation" and "assert" in node.type.valueText.split("_"):
            return
        if kind == "ConditionalStatement":
            yield from self._if(node, in_reset)
        elif kind == "ExpressionStatement":
            yield from self._assignment(node, in_reset)
        elif kind == "ContinuousAssign":
            for assignment in _children(node):
                if assignment.kind.name == "AssignmentExpression":
                    yield from self._driver(assignment.right)
        elif kind == "NetDeclaration":
            for child in _children(node):
                if child.kind.name == "Declarator" and child.initializer:
                    yield from self._driver(child.initializer.expr)
        elif kind == "ReturnStatement" and node.returnValue:
            yield from self._expression(node.returnValue)
        elif kind == "NamedPortConnection":
            yield from self._connection(node)
        elif kind == "FunctionDeclaration" and self._sets_a_parameter(node):
            return
        elif _CONTAINERS.fullmatch(kind):
            for child in _children(node):
                yield from self.item(child, in_reset)

    def _sets_a_parameter(self, function: Any) -> bool:
        name = re.escape(self._text(function.prototype.name))
        return bool(re.search(rf"\b(localparam|parameter)\b[^;]*=[^;]*\b{name}\s*\(", self._code))

    def _connection(self, node: Any) -> Iterator[Mutant]:
        port, end = node.name.valueText, node.sourceRange.end
        is_data_input = port in self._data_inputs
        if node.expr:
            value = _unwrapped(node.expr)
            if is_data_input:
                yield from self._driver(value)
            # It may be an output, whose indices must stay constant.
            elif not _ASSIGNABLE.fullmatch(value.kind.name):
                yield from self._expression(value)
        elif is_data_input and self._text(node) == f".{port}" and end.buffer == self._buffer:
            yield Mutant(self._source, "assignment", end.offset, end.offset, f"({STUCK_AT_ZERO})")

    def _if(self, node: Any, in_reset: bool) -> Iterator[Mutant]:
        is_reset = bool(_RESET.fullmatch(self._text(node.predicate)))
        if not is_reset:
            yield from self._condition(node.predicate)
        yield from self.item(node.statement, in_reset or is_reset)
        if node.elseClause:
            yield from self.item(node.elseClause, in_reset)

    def _assignment(self, statement: Any, in_reset: bool) -> Iterator[Mutant]:
        kind = statement.expr.kind.name
        if kind.endswith(("AssignmentExpression", "crementExpression")):
            yield from self._edit("reset" if in_reset else "assignment", statement, DROPPED)
        if kind.endswith("AssignmentExpression"):
            for mutant in self._expression(statement.expr.right):
                edit = (mutant.start, mutant.end, mutant.replacement)
                yield Mutant(self._source, "reset", *edit) if in_reset else mutant

    def _driver(self, value: Any) -> Iterator[Mutant]:
        is_literal = value.kind.name.endswith(("LiteralExpression", "VectorExpression"))
        if not (is_literal or _SIZED_ZERO.fullmatch(self._text(value))):
            yield from self._edit("assignment", value, STUCK_AT_ZERO)
        yield from self._expression(value)

    def _condition(self, predicate: Any) -> Iterator[Mutant]:
        value = _unwrapped(predicate)
        yield from self._edit("condition", value, "1'b0", "1'b1")
        if value.kind.name not in ("UnaryLogicalNotExpression", "EqualityExpression"):
            yield from self._edit("condition", value, f"!({self._text(value)})")
        yield from self._expression(value, boolean=True)

    def _expression(self, node: Any, boolean: bool = False) -> Iterator[Mutant]:
        """`boolean` says that only the node's truth matters, and not its width."""
        kind, children = node.kind.name, _children(node)
        if _OPAQUE.fullmatch(kind):
            return
        if kind.endswith(("LiteralExpression", "VectorExpression")):
            yield from self._edit("constant", node, *_other_numbers(self._text(node)))
            return
        if isinstance(node, syntax.BinaryExpressionSyntax):
            yield from self._binary(node)
            boolean = node.operatorToken.rawText in ("&&", "||")
        elif isinstance(node, syntax.PrefixUnaryExpressionSyntax):
            yield from self._unary(node, boolean)
            boolean = node.operatorToken.rawText == "!"
        elif kind != "ParenthesizedExpression":
            boolean = False
        if kind == "ConditionalExpression":
            yield from self._condition(children.pop(0))
        elif kind in ("CastExpression", "MultipleConcatenationExpression"):
            children = children[1:]
        elif kind in ("AscendingRangeSelect", "DescendingRangeSelect"):
            children = children[:1]
        elif kind == "InvocationExpression" and re.match(r"\$(?!(un)?signed)", self._text(node)):
            return
        for child in children:
            yield from self._expression(child, boolean)

    def _binary(self, node: Any) -> Iterator[Mutant]:
        token = node.operatorToken
        old, at, text = token.rawText, token.location.offset, self._source.text
        start, end = node.sourceRange.start.offset, node.sourceRange.end.offset
        nested = isinstance(node.parent, syntax.BinaryExpressionSyntax)
        nested = nested and not node.parent.kind.name.endswith("AssignmentExpression")
        for new in _SWAPS.get(old, ()) if token.location.buffer == self._buffer else ():
            swapped = text[start:at] + new + text[at + len(old) : end]
            regroups = nested and not any({old, new} <= group for group in _SAME_PRECEDENCE)
            yield from self._edit("operator", node, f"({swapped})" if regroups else swapped)
        if old in ("&&", "||"):
            for term in (node.left, node.right):
                if term.kind != node.kind:
                    yield from self._edit("condition", term, "1'b1" if old == "&&" else "1'b0")

    def _unary(self, node: Any, boolean: bool) -> Iterator[Mutant]:
        operator, operand = node.operatorToken.rawText, self._text(node.operand)
        if operator in ("~", "-") or (operator == "!" and boolean):
            yield from self._edit("operator", node, operand)
        elif operator == "!":
            yield from self._edit("operator", node, f"(|{operand})")
        elif operator in _REDUCTIONS:
            yield from self._edit("operator", node, _REDUCTIONS[operator] + operand)

    def _edit(self, kind: str, node: Any, *replacements: str) -> Iterator[Mutant]:
        start, end = node.sourceRange.start, node.sourceRange.end
        # Text from a macro or an included file is not this file's to edit.
        if start.buffer == end.buffer == self._buffer:
            for replacement in replacements:
                yield Mutant(self._source, kind, start.offset, end.offset, replacement)

    def _text(self, node: Any) -> str:
        return self._source.text[node.sourceRange.start.offset : node.sourceRange.end.offset]


def _children(node: Any) -> list[Any]:
    return [child for child in node if isinstance(child, syntax.SyntaxNode)]


def _unwrapped(node: Any) -> Any:
    """The expression inside the grammar's wrappers."""
    wrappers = re.compile(r"Conditional(Predicate|Pattern)|Simple(Property|Sequence)Expr")
    while wrappers.fullmatch(node.kind.name):
        node = _children(node)[0]
    return node


def _other_numbers(literal: str) -> list[str]:
    """A neighbour of the same width and sign."""
    literal = squeeze(literal).replace("_", "")
    if literal in ("'0", "'1"):
        return ["'1" if literal == "'0" else "'0"]
    if literal.isdecimal():
        return [str(int(literal) + 1)]
    if match := re.fullmatch(r"(\d*'s?([bodh]))([0-9a-f]+)", literal, re.IGNORECASE):
        style, base = _BASES[match[2].lower()]
        return [f"{match[1]}{int(match[3], base) ^ 1:0{len(match[3])}{style}}"]
    return []
