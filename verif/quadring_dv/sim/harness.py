"""Writes the module that puts a checker on each stream and AXI port of a top.

It reaches the ports by hierarchical name, so the design is not edited.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from quadring_dv.tb.naming import (
    AXI_FIELDS,
    CHECKERS_FOLDER,
    HARNESS,
    StreamPorts,
    excuse_name,
    identifier,
    streams,
)
from quadring_dv.tb.ports import Direction, Ports, clock_of, reset_of, resets_in

HARNESS_FILE = f"{HARNESS}.sv"
_CHECKER = re.compile(r"\b(\w+_checker)\b")
_LITE = {
    "aw": ["addr"],
    "w": ["data", "strb"],
    "b": ["resp"],
    "ar": ["addr"],
    "r": ["data", "resp"],
}
_LITE_OPTIONAL = {"wstrb": "'1", "bresp": "'0", "rresp": "'0"}
_REQUEST = ["id", "addr", "len", "size", "burst", "lock", "cache"]
_BURST = {"aw": _REQUEST, "w": ["strb", "last"], "b": ["id", "resp"], "ar": _REQUEST}
_BURST["r"] = ["id", "last", "resp"]


def harness_files(top: str, ports: Ports) -> dict[str, str]:
    """The harness and its checkers, which are renamed so that they clash with no user's module."""
    harness = harness_text(top, ports)
    checkers = {
        f"quadring_{file.name}": _CHECKER.sub(r"quadring_\1", file.read_text())
        for file in sorted(CHECKERS_FOLDER.glob("*.sv"))
        if "_checker #(" in harness
    }
    return checkers | {HARNESS_FILE: harness}


def harness_text(top: str, ports: Ports) -> str:
    """Even an empty harness has a job: it makes the precision fine enough for any clock."""
    items = "".join(f"  {item}\n" for item in _Harness(top, ports).items())
    return f"`timescale 1ns/1ps\nmodule {HARNESS};\n{items}endmodule\n"


def unchecked_amba_ports(ports: Ports) -> list[str]:
    """The AMBA outputs that get no checker, because their clock or reset is not known."""
    return [
        stream.valid
        for stream in streams(ports)
        if stream.channel
        and ports[stream.valid].direction == Direction.OUT
        and not (resets_in(ports) and clock_of(stream.prefix, None, ports))
    ]


class _Harness:
    def __init__(self, top: str, ports: Ports) -> None:
        self._top = top
        self._ports = {name: port for name, port in ports.items() if port.width}
        self._resets = resets_in(ports)

    def items(self) -> Iterator[str]:
        if not self._resets:
            return  # nothing says when the outputs start to mean something
        axi_ports: dict[str, dict[str, StreamPorts]] = {}
        for stream in streams(self._ports):
            valid = self._ports[stream.valid]
            if valid.direction == Direction.OUT:
                for lane in range(valid.width):
                    yield from self._stream(stream, lane)
            if stream.channel in AXI_FIELDS and stream.ready and valid.width == 1:
                name = stream.name[: -len(stream.channel)]
                axi_ports.setdefault(name, {})[stream.channel] = stream
        for name, channels in axi_ports.items():
            if clock := clock_of(name, None, self._ports):
                yield from self._axi(name, channels, clock)

    def _stream(self, stream: StreamPorts, lane: int) -> Iterator[str]:
        ports, lanes = self._ports, self._ports[stream.valid].width
        if (clock := clock_of(stream.prefix, lane, ports)) is None:
            return
        unique, excuse = f"{identifier(stream.valid)}{lane}", excuse_name(stream.valid, lane)
        yield f"logic {excuse} = 1'b0;"
        signals = {"valid": stream.valid}
        if stream.ready and ports[stream.ready].width == lanes:
            signals["ready"] = stream.ready
        if "ready" in signals or stream.channel:
            # A port that is not an array of the lanes is shared, so no one lane governs it.
            signals |= {f: p for f, p in stream.payload.items() if lanes in (1, ports[p].elements)}
        sliced, widths = {}, {role: ports[port].width // lanes for role, port in signals.items()}
        for role, port in signals.items():
            # The copy is flat, whatever the port's type, so it can be cut by bit.
            copy = f"of_{unique}_{identifier(port)}"
            yield f"wire [{ports[port].width - 1}:0] {copy} = {self._top}.{port};"
            sliced[role] = f"{copy}[{lane * widths[role]} +: {widths[role]}]"
        name = (stream.name or "the output") + (f"[{lane}]" if lanes > 1 else "")
        parameters: dict[str, object] = {"Name": f'"{name}"'}
        inputs = {"excused": excuse, "valid": sliced.pop("valid")}
        inputs["ready"] = sliced.pop("ready", "1'b1")
        if stream.channel:
            reset = reset_of(clock, ports)
            inputs["own_rst_n"] = self._released([reset]) if reset else "1'b1"
            masks = [mask for mask in ("keep", "strb") if mask in sliced]
            count, data_width = widths[masks[0]] if masks else 1, widths.get("data", 0)
            if data_width % count or any(widths[mask] != count for mask in masks):
                masks, count = [], 1
            parameters |= {"Lanes": count, "LaneWidth": data_width // count or 1}
            inputs["data"] = sliced.pop("data", "'0")
            inputs["keep"] = sliced.pop("keep") if "keep" in masks else "'1"
            inputs["strb"] = sliced.pop("strb") if "strb" in masks else inputs["keep"]
        parameters["Width"] = sum(widths[field] for field in sliced) or 1
        rest = f"{{{', '.join(sliced.values())}}}" if sliced else "1'b0"
        inputs["others" if stream.channel else "payload"] = rest
        module = "amba_channel_checker" if stream.channel else "valid_ready_checker"
        yield self._instance(module, unique, clock, parameters, inputs)

    def _axi(self, name: str, channels: Mapping[str, StreamPorts], clock: str) -> Iterator[str]:
        found = {
            letters + role: port
            for letters, stream in channels.items()
            for role, port in {
                "valid": stream.valid,
                "ready": stream.ready,
                **stream.payload,
            }.items()
            if port
        }
        inputs = {role: f"{self._top}.{port}" for role, port in found.items()}
        widths = {role: self._ports[port].width for role, port in found.items()}
        data_width = widths.get("wdata", widths.get("rdata", 8))
        parameters: dict[str, object] = {"Name": f'"{name}"', "DataWidth": data_width}
        outputs = (s for s in channels.values() if self._ports[s.valid].direction == Direction.OUT)
        inputs["excused"] = " || ".join(["1'b0", *(excuse_name(s.valid, 0) for s in outputs)])
        roles = _roles(_LITE)
        is_lite = not {"awlen", "arlen", "awid", "arid", "awlock", "arlock"} & found.keys()
        if is_lite and {*roles} <= {*found, *_LITE_OPTIONAL}:
            module, inputs = "axi_lite_checker", _LITE_OPTIONAL | inputs
            parameters["AddressWidth"] = max(widths["awaddr"], widths["araddr"])
        elif {*channels} in ({"aw", "w", "b"}, {"ar", "r"}, {*AXI_FIELDS}) and all(
            f"{data}last" in found or f"a{data}len" not in found for data in "wr"
        ):
            # The standard's values for the signals that a port leaves out.
            size = (data_width // 8 - 1).bit_length()
            defaults = {"size": f"3'd{size}", "burst": "2'b01", "last": "1'b1"}
            module, roles = "axi_burst_checker", _roles(_BURST)
            if is_lite:
                inputs.pop("wstrb", None)  # such a port may ignore the address's low bits
            for letters in _BURST:
                inputs = {letters + role: value for role, value in defaults.items()} | inputs
        else:
            return
        inputs = {role: inputs.get(role, "'0") for role in (*roles, "excused")}
        yield self._instance(module, identifier(name), clock, parameters, inputs)

    def _released(self, resets: Sequence[str]) -> str:
        return " && ".join(
            f"{'!' if self._ports[reset].active else ''}{self._top}.{reset}" for reset in resets
        )

    def _instance(
        self,
        module: str,
        name: str,
        clock: str,
        parameters: Mapping[str, object],
        inputs: Mapping[str, str],
    ) -> str:
        inputs = {"clk": f"{self._top}.{clock}", "rst_n": self._released(self._resets), **inputs}
        ports = {role + ("i" if role.endswith("rst_n") else "_i"): s for role, s in inputs.items()}
        return f"quadring_{module} #({by_name(parameters)}) u_{name} ({by_name(ports)});"


def _roles(fields: Mapping[str, Sequence[str]]) -> list[str]:
    return [letters + role for letters, own in fields.items() for role in ("valid", "ready", *own)]


def by_name(connections: Mapping[str, object]) -> str:
    return ", ".join(f".{name}({value})" for name, value in connections.items())
