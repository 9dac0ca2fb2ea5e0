"""Puts a flip-flop on every port of a mapped netlist, so that paths from and to ports are timed.

They go in after synthesis, which therefore cannot merge them into the block. All of a block's
clocks become one, so paths between its clock domains are timed as well.
"""

from itertools import count
from typing import Any

CLOCK_PINS = {"TRELLIS_FF": ["CLK"], "TRELLIS_DPR16X4": ["WCK"], "DP16KD": ["CLKA", "CLKB"]}


def register_ports(module: dict[str, Any]) -> None:
    """Changes a module of a Yosys JSON netlist in place. Only the clock is left as a port."""
    cells = list(module["cells"].values())
    wired = {bit for cell in cells for bits in cell["connections"].values() for bit in bits}
    named = {bit for net in module["netnames"].values() for bit in net["bits"]}
    fresh = count(1 + max(bit for bit in wired | named if isinstance(bit, int)))
    clock = next(fresh)
    old_clocks = set()
    for cell in cells:
        for pin in CLOCK_PINS.get(cell["type"], []):
            old_clocks.update(cell["connections"][pin])
            cell["connections"][pin] = [clock]

    ports = module["ports"]
    inputs = {
        bit for port in ports.values() if port["direction"] == "input" for bit in port["bits"]
    }
    module["ports"] = {"clock": {"direction": "input", "bits": [clock]}}
    module["netnames"]["clock"] = {"bits": [clock]}
    # Constants, and wires that only pass through, have no logic to time.
    waiting = {bit for bit in wired - old_clocks if isinstance(bit, int)}
    for name, port in ports.items():
        is_input = port["direction"] == "input"
        for index, bit in enumerate(port["bits"]):
            if bit in waiting and is_input == (bit in inputs):
                waiting.remove(bit)
                outside = next(fresh)
                source, sink = (outside, bit) if is_input else (bit, outside)
                module["cells"][f"port:{name}[{index}]"] = _flip_flop(clock, source, sink)


def _flip_flop(clock: int, source: int, sink: int) -> dict[str, Any]:
    return {
        "type": "TRELLIS_FF",
        "parameters": {"CEMUX": "1 ", "GSR": "DISABLED"},
        "port_directions": {"CLK": "input", "DI": "input", "Q": "output"},
        "connections": {"CLK": [clock], "DI": [source], "Q": [sink]},
    }
