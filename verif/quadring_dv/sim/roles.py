"""Finds which ports are clocks and resets, by following them down to the flip-flops."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pyslang import ast

from quadring_dv.tb.naming import streams
from quadring_dv.tb.ports import (
    CLOCK_WORD,
    MARKS,
    RESET_WORD,
    Port,
    Ports,
    Role,
    clocks_in,
    domain,
    reset_of,
    words,
)

_EDGES = {ast.EdgeKind.PosEdge: 1, ast.EdgeKind.NegEdge: 0}
_NEGATIONS = (ast.UnaryOperator.LogicalNot, ast.UnaryOperator.BitwiseNot)


class Use(NamedTuple):
    role: Role
    """DATA for a signal that clears registers synchronously, which may or may not be a reset."""
    active: int | None = None


def members(scope: Any) -> Iterator[Any]:
    """The symbols of a module's body, with those of the generate blocks that are built."""
    for member in scope:
        if isinstance(member, ast.GenerateBlockArraySymbol | ast.InstanceArraySymbol):
            yield from members(member)
        elif not isinstance(member, ast.GenerateBlockSymbol):
            yield member
        elif not member.isUninstantiated:
            yield from members(member)


def role_of(name: str, width: int, use: Use | None) -> Use:
    """What the design does with an input decides, and then what it is called."""
    if use and use.role != Role.DATA:
        return use
    parts, telling = words(name), _telling(name)
    if width == 1 and CLOCK_WORD.fullmatch(telling[-1]):
        return Use(Role.SPARE_CLOCK)
    resets = [word for word in (telling if use else telling[-1:]) if RESET_WORD.fullmatch(word)]
    if width != 1 or not resets:
        return use or Use(Role.DATA)
    marks = {"n", "ni"} & {*parts} or {"b", "l"} & {*parts[parts.index(resets[0]) :]}
    is_low = marks or "n" in resets[0] or resets[0].endswith("b")
    return Use(Role.RESET, use.active if use and use.active is not None else int(not is_low))


def without_lookalikes(ports: Ports) -> dict[str, Port]:
    """An input that clears some register is no reset of the design if it is a field of a stream.

    Nor is an active-low one that no clock claims and that is named as data is, like `run_i`.
    """
    result, clocks = dict(ports), clocks_in(ports)
    starts = tuple(stream.prefix for stream in streams(ports) if stream.prefix.endswith("_"))
    claimed = {reset_of(clock, ports) for clock in clocks}
    for name, port in ports.items():
        if port.role == Role.RESET and not name.endswith("_ni"):
            is_field = name.startswith(starts) and domain(name) not in map(domain, clocks)
            if is_field or (name not in claimed and name.endswith("_i") and port.active == 0):
                result[name] = port._replace(role=Role.DATA)
    return result


def uses_in(instance: Any) -> dict[str, Use]:
    """By the name of a signal in the instance's own body, or `port.member` for an interface."""
    uses: dict[str, Use] = {}
    copies: list[tuple[str, Any]] = []

    def note(expression: Any, use: Use) -> None:
        gate = _bare(expression)
        if use.role == Role.CLOCK and isinstance(gate, ast.BinaryExpression):
            for operand in (gate.left, gate.right):
                if (signal := _signal(operand)) and CLOCK_WORD.fullmatch(_telling(signal[0])[-1]):
                    note(operand, use)
        elif tested := _signal(expression):
            name, level = tested
            flipped = use.active if use.active is None or level else 1 - use.active
            if name not in uses or (uses[name].role == Role.DATA and use.role != Role.DATA):
                uses[name] = Use(use.role, flipped)
            elif uses[name].role == use.role == Role.DATA and uses[name].active != flipped:
                uses[name] = Use(Role.DATA)  # the branches disagree, so the name must decide

    for member in members(instance.body):
        if isinstance(member, ast.ProceduralBlockSymbol):
            for expression, use in _uses_in_block(member.body):
                note(expression, use)
        elif isinstance(member, ast.InstanceSymbol):
            inner = uses_in(member)
            for connection in member.portConnections if inner else ():
                if connection.port.name in inner and connection.expression:
                    note(connection.expression, inner[connection.port.name])
        elif isinstance(member, ast.ContinuousAssignSymbol):
            assignment = member.assignment
            if isinstance(assignment, ast.AssignmentExpression) and (
                to := _signal(assignment.left)
            ):
                copies.append((to[0], assignment.right))
        elif isinstance(member, ast.NetSymbol) and member.initializer:
            copies.append((member.name, member.initializer))
    for name, source in [*reversed(copies), *copies]:
        if name in uses:
            note(source, uses[name])
    return uses


def _telling(name: str) -> list[str]:
    return [word for word in words(name) if word not in MARKS and not word.isdecimal()] or [""]


def _uses_in_block(body: Any) -> Iterator[tuple[Any, Use]]:
    if not isinstance(body, ast.TimedStatement):
        return
    events = body.timing.events if isinstance(body.timing, ast.EventListControl) else [body.timing]
    edges = [e for e in events if isinstance(e, ast.SignalEventControl) and e.edge in _EDGES]
    choices = [s for s in _statements(body.stmt) if isinstance(s, ast.ConditionalStatement)]
    tested = {signal[0] for choice in choices for signal in _tested_in_chain(choice)}
    for edge in edges:
        is_reset = len(edges) > 1 and (signal := _signal(edge.expr)) and signal[0] in tested
        yield edge.expr, Use(Role.RESET, _EDGES[edge.edge]) if is_reset else Use(Role.CLOCK)
    for choice in choices if edges else ():
        arms = [_sets_constants(arm) for arm in (choice.ifFalse, choice.ifTrue)]
        if arms[0] != arms[1]:
            yield choice.conditions[0].expr, Use(Role.DATA, arms.index(True))


def _tested_in_chain(choice: Any) -> Iterator[tuple[str, int]]:
    while isinstance(choice, ast.ConditionalStatement):
        condition = choice.conditions[0].expr
        terms = [condition]
        if isinstance(condition, ast.BinaryExpression):
            terms += [condition.left, condition.right]
        yield from filter(None, map(_signal, terms))
        choice = next(_statements(choice.ifFalse), None)


def _statements(statement: Any) -> Iterator[Any]:
    if isinstance(statement, ast.BlockStatement):
        yield from _statements(statement.body)
    elif isinstance(statement, ast.StatementList):
        for each in statement.list:
            yield from _statements(each)
    elif statement is not None:
        yield statement


def _sets_constants(arm: Any) -> bool:
    values = [
        _bare(each.expr.right) if isinstance(each.expr, ast.AssignmentExpression) else None
        for each in _statements(arm)
        if isinstance(each, ast.ExpressionStatement)
    ]
    has_choices = any(isinstance(each, ast.ConditionalStatement) for each in _statements(arm))
    return bool(values) and not has_choices and all(map(_is_constant, values))


def _is_constant(value: Any) -> bool:
    if isinstance(value, ast.ReplicationExpression):
        return _is_constant(value.concat)
    if isinstance(value, ast.ConcatenationExpression):
        return all(_is_constant(_bare(operand)) for operand in value.operands)
    if isinstance(value, ast.BinaryExpression):
        return _is_constant(_bare(value.left)) and _is_constant(_bare(value.right))
    if isinstance(value, ast.NamedValueExpression):
        return isinstance(value.symbol, ast.ParameterSymbol | ast.EnumValueSymbol)
    return isinstance(value, ast.IntegerLiteral | ast.UnbasedUnsizedIntegerLiteral)


def _bare(expression: Any) -> Any:
    while isinstance(expression, ast.ConversionExpression):
        expression = expression.operand
    return expression


def _signal(expression: Any) -> tuple[str, int] | None:
    """The one signal that an expression is, and its level when the expression is true."""
    expression = _bare(expression)
    if isinstance(expression, ast.UnaryExpression) and expression.op in _NEGATIONS:
        inner = _signal(expression.operand)
        return inner and (inner[0], 1 - inner[1])
    if isinstance(expression, ast.BinaryExpression):
        inner, other = _signal(expression.left), _bare(expression.right)
        is_comparison = expression.op == ast.BinaryOperator.Equality
        if inner and is_comparison and isinstance(other, ast.IntegerLiteral):
            return inner[0], inner[1] if other.value else 1 - inner[1]
    elif isinstance(expression, ast.ElementSelectExpression):
        return _signal(expression.value)
    elif isinstance(expression, ast.NamedValueExpression):
        return expression.symbol.name, 1
    elif isinstance(expression, ast.HierarchicalValueExpression) and expression.syntax:
        return str(expression.syntax).strip(), 1
    return None
