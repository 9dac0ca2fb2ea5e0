"""Writes the module that puts a checker on each stream and AXI4-Lite port of a top.

It reaches the ports by hierarchical name, so the design is not edited.
"""

from collections.abc import Iterator, Mapping

from quadring_dv.sim.elaboration import Port
from quadring_dv.tb.naming import HARNESS, RESET, clock_name, excuse_name, payload_ports

_AXI_CHANNELS = {
    "aw": ("addr",),
    "w": ("data", "strb"),
    "b": ("resp",),
    "ar": ("addr",),
    "r": ("data", "resp"),
}
_AXI_OPTIONAL = ("wstrb", "bresp", "rresp")


def harness_text(top: str, ports: Mapping[str, Port]) -> str | None:
    """None if there is nothing to check."""
    items = [*_Harness(top, ports).items()]
    if not items:
        return None
    return f"module {HARNESS};\n" + "".join(f"  {item}\n" for item in items) + "endmodule\n"


class _Harness:
    def __init__(self, top: str, ports: Mapping[str, Port]) -> None:
        self._top = top
        self._ports = ports
        self._widths = {name: port.width for name, port in ports.items()}
        self._resets = [name for name in ports if RESET.fullmatch(name)]

    def items(self) -> Iterator[str]:
        if not self._resets:
            return  # nothing says when the outputs start to mean something
        streams = self._prefixes_of("valid_o")
        for prefix in self._prefixes_of("awvalid_i") + self._prefixes_of("awvalid_o"):
            channels = [s for s in streams if s in {prefix + c for c in _AXI_CHANNELS}]
            if channels and (ports := self._axi_ports(prefix)):
                streams = [stream for stream in streams if stream not in channels]
                yield from self._axi(prefix, ports, channels)
        for prefix in streams:
            for lane in range(self._widths[f"{prefix}valid_o"]):
                yield from self._stream(prefix, lane)

    def _prefixes_of(self, ending: str) -> list[str]:
        return [name.removesuffix(ending) for name in self._widths if name.endswith(ending)]

    def _axi_ports(self, prefix: str) -> dict[str, str]:
        """By role. Empty for a partial port, or one with bursts: those are just streams."""
        roles = [c + s for c, fields in _AXI_CHANNELS.items() for s in ("valid", "ready", *fields)]
        found = {
            role: name
            for role in (*roles, "awlen", "arlen")
            for name in (f"{prefix}{role}_i", f"{prefix}{role}_o")
            if name in self._widths
        }
        is_lite = {*found, *_AXI_OPTIONAL} == {*roles} and self._widths[found["awvalid"]] == 1
        return found if is_lite else {}

    def _axi(self, prefix: str, ports: Mapping[str, str], channels: list[str]) -> Iterator[str]:
        excuses = [excuse_name(channel, None) for channel in channels]
        signals = dict.fromkeys(_AXI_OPTIONAL, "'0")
        signals |= {role: f"{self._top}.{name}" for role, name in ports.items()}
        sizes = {"AddressWidth": ports["awaddr"], "DataWidth": ports["wdata"]}
        parameters = {"Name": f'"{prefix}"'} | {k: str(self._widths[v]) for k, v in sizes.items()}
        yield from self._instance("axi_lite_checker", prefix, 0, excuses, parameters, signals)

    def _stream(self, prefix: str, lane: int) -> Iterator[str]:
        valid, ready = f"{prefix}valid_o", f"{prefix}ready_i"
        lanes = self._widths[valid]
        has_handshake = self._widths.get(ready) == lanes
        payload = [*payload_ports(prefix, "_o", self._widths).values()] if has_handshake else []
        # A port that is not an array of the lanes is shared, so no one lane governs it.
        payload = [port for port in payload if lanes in (1, self._ports[port].elements)]
        sliced = {}
        for port in (valid, *([ready] if has_handshake else []), *payload):
            # The copy is flat, whatever the port's type, so it can be cut by bit.
            copy, width = f"{prefix}{lane}_{port}", self._widths[port] // lanes
            yield f"wire [{self._widths[port] - 1}:0] {copy} = {self._top}.{port};"
            sliced[port] = f"{copy}[{lane * width} +: {width}]"
        fields = ", ".join(sliced[port] for port in payload)
        signals = {
            "valid": sliced[valid],
            "ready": sliced.get(ready, "1'b1"),
            "payload": f"{{{fields}}}" if fields else "1'b0",
        }
        name = (prefix.removesuffix("_") or "the output") + (f"[{lane}]" if lanes > 1 else "")
        width = sum(self._widths[port] // lanes for port in payload)
        parameters = {"Name": f'"{name}"', "Width": str(width or 1)}
        excuses = [excuse_name(prefix, lane)]
        yield from self._instance("valid_ready_checker", prefix, lane, excuses, parameters, signals)

    def _instance(
        self,
        module: str,
        prefix: str,
        lane: int,
        excuses: list[str],
        parameters: Mapping[str, str],
        signals: Mapping[str, str],
    ) -> Iterator[str]:
        if (clock := clock_name(prefix, lane, self._widths)) is None:
            return
        yield from (f"logic {excuse} = 1'b0;" for excuse in excuses)
        ports = {
            "clk_i": f"{self._top}.{clock}",
            "rst_ni": " && ".join(f"{self._top}.{reset}" for reset in self._resets),
            "excused_i": " || ".join(excuses),
        } | {f"{role}_i": signal for role, signal in signals.items()}
        yield f"{module} #({_by_name(parameters)}) u_{prefix}{lane} ({_by_name(ports)});"


def _by_name(connections: Mapping[str, str]) -> str:
    return ", ".join(f".{name}({value})" for name, value in connections.items())
