"""Asks the slang compiler about a design. That takes milliseconds, where a build takes seconds."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyslang
from pyslang import ast

from quadring.toolchain.outline import Unit
from quadring.toolchain.selection import Selected
from quadring_dv.sim.roles import members, role_of, uses_in, without_lookalikes
from quadring_dv.tb.bench import Value
from quadring_dv.tb.ports import Direction, Port

_DIRECTIONS = {ast.ArgumentDirection.In: Direction.IN, ast.ArgumentDirection.Out: Direction.OUT}
# The simulators allow all of these.
_LENIENCY = (
    ast.CompilationFlags.AllowTopLevelIfacePorts
    | ast.CompilationFlags.AllowUseBeforeDeclare
    | ast.CompilationFlags.AllowHierarchicalConst
    | ast.CompilationFlags.RelaxEnumConversions
    | ast.CompilationFlags.RelaxStringConversions
)


class Elaboration:
    """Its symbols point into it, so it must outlive them."""

    def __init__(
        self,
        selected: Selected,
        top: str,
        parameters: Sequence[tuple[str, Value]] = (),
        texts: Mapping[Path, str] | None = None,
    ) -> None:
        """`texts` stand in for those files, or come after the others if they are new."""
        known = {*selected.files, *selected.headers}
        files = [*selected.files, *(path for path in texts or {} if path not in known)]
        self.unit = Unit(files, selected.includes, selected.defines, texts)
        self._options, self._tops = ast.CompilationOptions(), {top}
        self._options.topModules, self._options.flags = self._tops, _LENIENCY
        self._options.paramOverrides = [f"{name}={literal(value)}" for name, value in parameters]
        self._bag = pyslang.Bag([self._options])
        self._compilation = ast.Compilation(self._bag)
        self._compilation.addSyntaxTree(self.unit.tree)
        self.top: Any = next(iter(self._compilation.getRoot().topInstances), None)
        """None if it does not elaborate; the simulator's build then says why."""

    def count_errors(self) -> int:
        return sum(diagnostic.isError() for diagnostic in self._compilation.getAllDiagnostics())


def literal(value: Value) -> str:
    """As SystemVerilog writes it. An unsized number stops at 32 bits."""
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, float) or abs(value) < 1 << 31:
        return repr(value)
    if value < 0:
        return f"{value.bit_length() + 1}'sh{value % (2 << value.bit_length()):x}"
    return f"{max(32, value.bit_length())}'h{value:x}"


def instances_below(instance: Any) -> Iterator[Any]:
    """The instance itself, and every module and interface that is built inside it."""
    yield instance
    for member in members(instance.body):
        if isinstance(member, ast.InstanceSymbol):
            yield from instances_below(member)


def ports_of(instance: Any) -> dict[str, Port]:
    """With the members of its interface ports, and of the interfaces that it instantiates."""
    uses, ports = uses_in(instance), {}

    def add(name: str, symbol: Any, direction: Direction) -> None:
        kind = symbol.type.canonicalType
        width, elements = (kind.bitWidth, kind.fixedRange.width) if kind.isIntegral else (0, 0)
        role = () if direction == Direction.OUT else role_of(name, width, uses.get(name))
        ports[name] = Port(direction, width, elements, *role)

    def add_members(name: str, interface: Any, modport: Any = None) -> None:
        if isinstance(interface, ast.InstanceArraySymbol):
            for index, element in enumerate(interface.elements, interface.range.lower):
                add_members(f"{name}[{index}]", element, modport)
        elif isinstance(interface, ast.InstanceSymbol):
            scope: Any = interface.body.find(modport) if modport else interface.body
            for member in scope:
                if isinstance(member, ast.ModportPortSymbol | ast.VariableSymbol | ast.NetSymbol):
                    add(f"{name}.{member.name}", member, direction_of(member))

    for port in instance.body.portList:
        if isinstance(port, ast.PortSymbol):
            add(port.name, port, direction_of(port))
        elif isinstance(port, ast.InterfacePortSymbol):
            add_members(port.name, port.connection[0], port.modport)
    for member in instance.body:
        if isinstance(member, ast.InstanceSymbol) and member.isInterface:
            add_members(member.name, member)
    return without_lookalikes(ports)


def direction_of(symbol: Any) -> Direction:
    return _DIRECTIONS.get(getattr(symbol, "direction", None), Direction.UNKNOWN)  # type: ignore[arg-type]
