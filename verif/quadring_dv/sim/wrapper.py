"""Writes the wrapper that a top with interface ports needs, since no simulator takes one as is.

The wrapper has the top's other ports, and an interface under the name of each interface port.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pyslang import ast

from quadring.errors import QuadringError
from quadring.toolchain.selection import Selected
from quadring_dv.results.jobs import Parameters
from quadring_dv.sim.elaboration import Elaboration, direction_of, literal
from quadring_dv.sim.harness import by_name
from quadring_dv.sim.parameters import fitted, refuse_altered, values_of
from quadring_dv.tb.naming import WRAPPED
from quadring_dv.tb.ports import Direction

WRAPPER = "quadring_wrapper"
WRAPPER_FILE = Path(f"{WRAPPER}.sv")
_KEYWORDS = {Direction.IN: "input", Direction.OUT: "output", Direction.UNKNOWN: "inout"}


def interface_ports(instance: Any) -> list[Any]:
    return [port for port in instance.body.portList if isinstance(port, ast.InterfacePortSymbol)]


class Wrapper:
    def __init__(self, selected: Selected, bare: Elaboration, parameters: Parameters) -> None:
        """`bare` is the top alone, with its default parameters."""
        self._top: str = bare.top.name
        self._interfaces = self._share_out(bare, parameters)
        # An array's size may follow from the top's parameters, and a width from an interface's.
        sized = Elaboration(selected, self._top, self.own_parameters)
        draft = self._elaborate(selected, self._text(sized.top, []))
        wrapped = draft.top.body.find(WRAPPED)
        for name, values in self._interfaces.items():
            interface = _first(draft.top.body.find(name))
            refuse_altered(name, values, values_of(interface), interface)
        self.text = self._text(wrapped, [*self._signals(wrapped)])
        self.elaboration = self._elaborate(selected, self.text)

    def _share_out(self, bare: Elaboration, parameters: Parameters) -> dict[str, Parameters]:
        """`port.NAME` is for one interface, and `NAME` for the top and all that have it."""
        given, shares = dict(parameters), {}
        used: set[str] = set()
        for port in interface_ports(bare.top):
            if port.isGeneric or port.interfaceDef is None:
                raise QuadringError(
                    f"{self._top}'s port {port.name} names no interface that is in the sources. "
                    "Add its file, or write a wrapper and name it in the bench's `top`."
                )
            interface = _first(port.connection[0])
            own = {name: name for name in values_of(interface, settable=True) if name in given}
            used |= own.keys()
            own |= {n.partition(".")[2]: n for n in given if n.startswith(f"{port.name}.")}
            used |= {*own.values()}
            values = tuple((name, given[key]) for name, key in own.items())
            shares[port.name] = fitted(port.name, interface, values)
        settable = values_of(bare.top, settable=True)
        rest = tuple((n, value) for n, value in parameters if n in settable or n not in used)
        self.own_parameters = fitted(self._top, bare.top, rest)
        return shares

    def _signals(self, wrapped: Any) -> Iterator[Any]:
        """The top's plain ports, and those of its interfaces, such as a clock, that it lacks."""
        symbols = list(wrapped.body.portList)
        for port in interface_ports(wrapped):
            symbols += _first(port.connection[0]).body.portList
        plain = [symbol for symbol in symbols if isinstance(symbol, ast.PortSymbol)]
        yield from {symbol.name: symbol for symbol in reversed(plain)}.values()

    def _text(self, top: Any, signals: Sequence[Any]) -> str:
        names = {signal.name for signal in signals}
        lines = ["`default_nettype none", f"module {WRAPPER} ("]
        lines.append(",\n".join(f"  {_declaration(signal)}" for signal in reversed(signals)))
        lines.append(");")
        for port in interface_ports(top):
            ranges = "".join(f"[{each.left}:{each.right}]" for each in port.declaredRange or ())
            own = _connections(_first(port.connection[0]).body.portList, names)
            settings = _settings(self._interfaces[port.name])
            lines.append(f"  {port.interfaceDef.name}{settings} {port.name}{ranges} ({own});")
        ports = _connections(top.body.portList, {*names, *self._interfaces})
        lines.append(f"  {self._top}{_settings(self.own_parameters)} {WRAPPED} ({ports});")
        return "\n".join([*lines, "endmodule", ""])

    @staticmethod
    def _elaborate(selected: Selected, text: str) -> Elaboration:
        return Elaboration(selected, WRAPPER, texts={WRAPPER_FILE: text})


def _first(interface: Any) -> Any:
    while isinstance(interface, ast.InstanceArraySymbol):
        interface = interface.elements[0]
    return interface


def _declaration(port: Any) -> str:
    """Structs and enums become plain vectors, which is how cocotb sees them anyway."""
    kind, ranges = port.type.canonicalType, ""
    while kind.isUnpackedArray:
        ranges += f" [{kind.fixedRange.left}:{kind.fixedRange.right}]"
        kind = kind.arrayElementType.canonicalType
    vector = f"wire [{kind.bitWidth - 1}:0]" if kind.bitWidth > 1 else "wire"
    return f"{_KEYWORDS[direction_of(port)]} {vector} {port.name}{ranges}"


def _connections(ports: Sequence[Any], available: set[str]) -> str:
    return by_name({port.name: port.name for port in ports if port.name in available})


def _settings(parameters: Parameters) -> str:
    values: Mapping[str, str] = {name: literal(value) for name, value in parameters}
    return f" #({by_name(values)})" if values else ""
