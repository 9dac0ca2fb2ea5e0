"""Checks on the ring's netlist that every clock crossing and every reset goes through a cell.

Each flip-flop, RAM port and pin belongs to a clock. All that feeds one, resets included, must
belong to the same clock, except:

- the first stage of a `cdc_synchronizer`, if it is fed straight from a flip-flop or a constant;
- the reset of a reset synchroniser, which is one or more of those cells behind a constant;
- the registers with which `d2d_async_fifo` and `cdc_mailbox` read what their handshake holds still;
- the register with which `cdc_event` reads its value, if that comes straight from flip-flops.

The reset pin belongs to no clock. It and the reset synchronisers' outputs are the only nets that
may reset a register asynchronously, so no glitch and no functional clear ever does. A clock
that has passed a `clock_gate` counts as the clock that it came from, and so must the gate's enable.

The SDC file lists the crossings. The check fails if that is out of date, and `--write` renews it.
"""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from quadring.errors import QuadringError
from quadring.toolchain import cache_root, find_tool, rtl_root, rtl_sources, tool_environment
from timing_constraints import constraints

TOP, RESET = "quadring_ring", "rst_ni"
GATE = "clock_gate"
_OPTIONS = f"--best-effort-hierarchy --ignore-assertions --blackboxed-module {GATE}"
# One die is first and one is last, which shows all that four would. They have AXI4 ports.
SCRIPT = f"""
    read_slang {_OPTIONS} --top {TOP} -G Dies=2 -G ExternalMemory=1 -F sources.f
    proc
    setattr -set crossing "synchroniser" cdc_synchronizer*/w:metastable_q
    setattr -set crossing "second stage" cdc_synchronizer*/w:sync_o
    setattr -set crossing "reader" d2d_async_fifo*/w:read_data_o cdc_mailbox*/w:read_value_o
    setattr -set crossing "event" cdc_event*/w:sampled_q
    setattr -set event_value "1" cdc_event*/w:values_i
    setattr -set still "1" cdc_mailbox*/w:letter_q d2d_async_fifo*/t:$memwr_v2
    flatten
    opt_expr
    opt_clean
    write_json netlist.json
"""
_ON_DIE_CLOCKS = ("die_clk_i", "ttl_o", "trace_o", "external_trace_o", "axi_")
_INVERTERS = ("$not", "$logic_not")
_STAGES = {"synchroniser", "second stage"}
Bit = int | str  # a constant is a string


class Source(NamedTuple):
    clock: Bit
    name: str
    is_held_still: bool = False


class Netlist:
    def __init__(self, module: dict[str, Any]) -> None:
        self.module = module
        self.names: dict[Bit, str] = {}
        self.marks: dict[Bit, set[str]] = {}
        for name, net in sorted(module["netnames"].items(), key=lambda item: -item[1]["hide_name"]):
            for bit in net["bits"]:
                self.names[bit] = name
                marks = self.marks.setdefault(bit, set())
                marks |= {net["attributes"].get("crossing", "")} | (
                    {"still"} & {*net["attributes"]}
                )
        self.cells: list[dict[str, Any]] = list(module["cells"].values())
        self._see_through_gates()
        self.drivers = {
            bit: at for at, cell in enumerate(self.cells) for bit in _pins(cell, "output")
        }
        self.writers: dict[str, list[Source]] = {}
        for cell in self.cells:
            if cell["type"] == "$memwr_v2":
                memory = cell["parameters"]["MEMID"]
                source = Source(_clock(cell), memory, "still" in cell["attributes"])
                self.writers.setdefault(memory, []).append(source)
        self.inputs = {bit: Source(clock, name) for name, bit, clock in self.pins("input")}
        values = (
            n["bits"] for n in module["netnames"].values() if "event_value" in n["attributes"]
        )
        self.event_values = [b for bits in values for b in bits if self.comes_from_a_register(b)]
        self.cell_sources = cache(self._cell_sources)

    def _see_through_gates(self) -> None:
        """A gate becomes a register that takes its enable, and its output the ungated clock."""
        gates = [cell for cell in self.cells if cell["type"] == GATE]
        ungated = {g["connections"]["clk_o"][0]: g["connections"]["clk_i"] for g in gates}
        for cell in self.cells:
            pins = cell["connections"]
            if "CLK" in pins:
                pins["CLK"] = ungated.get(pins["CLK"][0], pins["CLK"])
        for gate in gates:
            pins = gate["connections"]
            gate["connections"] = {"CLK": pins["clk_i"], "D": pins["enable_i"], "Q": pins["clk_o"]}
            gate["port_directions"] = {"CLK": "input", "D": "input", "Q": "output"}

    def crossing_registers(self) -> Iterator[str]:
        """Those of the cells that some other clock reaches, or the reset of another clock."""
        for name, net in self.module["netnames"].items():
            if net["attributes"].get("crossing"):
                cells = [self.cells[self.drivers[b]] for b in net["bits"] if b in self.drivers]
                if any(map(self._is_reached_by_another_clock, cells)):
                    yield name

    def _is_reached_by_another_clock(self, cell: dict[str, Any]) -> bool:
        reset = self.module["ports"][RESET]["bits"][0]
        clocks = {source.clock for source in self.sources(_pins(cell, "input"))}
        return "Q" in cell["connections"] and bool(clocks - {_clock(cell), reset})

    def pins(self, direction: str) -> Iterator[tuple[str, Bit, Bit]]:
        """Each bit of each port, with the clock that the top's header gives it."""
        ports = self.module["ports"]
        dies = ports["die_clk_i"]["bits"]
        for name, port in ports.items():
            if port["direction"] == direction:
                host = "dvp_pclk_i" if name.startswith("dvp_") else "host_clk_i"
                host = RESET if name == RESET else host
                clocks = dies if name.startswith(_ON_DIE_CLOCKS) else ports[host]["bits"]
                for index, bit in enumerate(port["bits"]):
                    yield name, bit, clocks[index * len(clocks) // len(port["bits"])]

    def sources(self, bits: list[Bit]) -> set[Source]:
        """For each clock that reaches these bits through logic alone, a register or two on it."""
        found = {self.inputs[bit] for bit in bits if bit in self.inputs}
        for driver in {self.drivers[bit] for bit in bits if bit in self.drivers}:
            found |= self.cell_sources(driver)
        return {*{(s.clock, s.is_held_still): s for s in sorted(found, key=str)}.values()}

    def _cell_sources(self, index: int) -> set[Source]:
        cell = self.cells[index]
        if "Q" in cell["connections"]:
            output = cell["connections"]["Q"][0]
            return {Source(_clock(cell), self.names[output], "still" in self.marks[output])}
        stored = self.writers.get(cell["parameters"].get("MEMID"), [])
        return {*stored, *self.sources(_pins(cell, "input"))}

    def before_inverters(self, bit: Bit) -> Bit:
        while bit in self.drivers and self.cells[self.drivers[bit]]["type"] in _INVERTERS:
            (bit,) = _pins(self.cells[self.drivers[bit]], "input")
        return bit

    def comes_from_a_register(self, bit: Bit) -> bool:
        return isinstance(bit, str) or (
            bit in self.drivers and "Q" in self.cells[self.drivers[bit]]["connections"]
        )


def _pins(cell: dict[str, Any], direction: str) -> list[Bit]:
    ports = (port for port, way in cell["port_directions"].items() if way == direction)
    return [bit for port in ports for bit in cell["connections"][port]]


def _clock(cell: dict[str, Any]) -> Bit:
    clock: Bit = cell["connections"]["CLK"][0]
    return clock


def _is_constant(bits: list[Bit]) -> bool:
    return all(isinstance(bit, str) for bit in bits)


def _reset_stages(netlist: Netlist, clocked: list[dict[str, Any]]) -> set[Bit]:
    """The flip-flops of the reset synchronisers."""
    cells = [
        cell["connections"]
        for cell in clocked
        if netlist.marks.get(cell["connections"].get("Q", [""])[0], set()) & _STAGES
    ]
    found = [pins for pins in cells if _is_constant(pins["D"])]
    for stage in found:
        found += [p for p in cells if (p["D"], p["CLK"]) == (stage["Q"], stage["CLK"])]
    return {bit for pins in found for bit in pins["Q"]}


def violations(netlist: Netlist) -> Iterator[str]:
    clocks = {clock for _, _, clock in netlist.pins("input")}
    clocked = [c for c in netlist.cells if "Q" in c["connections"] or c["type"] == "$memwr_v2"]
    reset_stages = _reset_stages(netlist, clocked)
    # A register whose clock is tied off never moves, as in the cameras that no sensor reaches.
    clocked = [cell for cell in clocked if not _is_constant([_clock(cell)])]
    resets = {bit for bit in reset_stages if "second stage" in netlist.marks[bit]}
    resets |= {*netlist.module["ports"][RESET]["bits"]}

    def foreign(bits: list[Bit], clock: Bit) -> list[Source]:
        return [s for s in netlist.sources(bits) if s.clock != clock and s.clock in clocks]

    for cell in clocked:
        pins, clock = cell["connections"], _clock(cell)
        name = netlist.names[pins["Q"][0]] if "Q" in pins else cell["parameters"]["MEMID"]
        marks = netlist.marks[pins["Q"][0]] if "Q" in pins else set()
        if clock not in clocks:
            yield f"{name} is on a clock that no port brings in"
        for port in pins.keys() - {"CLK", "Q"}:
            sources, is_reset = foreign(pins[port], clock), port in ("ARST", "ALOAD")
            origin = netlist.before_inverters(pins[port][0]) if is_reset else "0"
            if origin not in resets and not _is_constant([origin]):
                yield f"{netlist.names[origin]} resets {name} asynchronously, and is no reset"
            if port == "D" and "synchroniser" in marks:
                if not all(map(netlist.comes_from_a_register, pins[port])):
                    yield f"{name} synchronises logic, which can glitch, and not a register"
                continue
            if port == "D" and "event" in marks:
                sources = [s for s in sources if s not in netlist.sources(netlist.event_values)]
            if port == "D" and "reader" in marks:
                sources = [source for source in sources if not source.is_held_still]
            if is_reset and {*pins["Q"]} <= reset_stages:
                continue
            role = "reset" if is_reset else "data"
            for source in sources:
                yield f"{source.name} reaches {name} ({role}) from another clock"
    for name, bit, clock in netlist.pins("output"):
        for source in foreign([bit], clock):
            yield f"{source.name} reaches the port {name} from another clock"


def check(folder: Path, writes_sdc: bool) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "sources.f").write_text("".join(f'"{path}"\n' for path in rtl_sources(TOP)))
    (folder / "crossings.ys").write_text(SCRIPT)
    command = [str(find_tool("yosys").path), "-q", "-l", "yosys.log", "crossings.ys"]
    done = subprocess.run(
        command, cwd=folder, env=tool_environment(), capture_output=True, check=False
    )
    if done.returncode:
        raise QuadringError(f"Yosys could not read {TOP}; see {folder / 'yosys.log'}")
    netlist = Netlist(json.loads((folder / "netlist.json").read_text())["modules"][TOP])
    (folder / "netlist.json").unlink()
    problems, listing = sorted({*violations(netlist)}), folder / "problems.txt"
    listing.write_text("".join(f"{problem}\n" for problem in problems))
    if problems:
        heading = f"{len(problems)} clock crossings or resets bypass the cells; see {listing}"
        raise QuadringError("\n  ".join([heading, *problems[:20]]))
    sdc, wanted = rtl_root() / f"{TOP}.sdc", constraints(netlist.crossing_registers())
    if writes_sdc:
        sdc.write_text(wanted)
    elif sdc.read_text() != wanted:
        raise QuadringError(f"{sdc} is out of date. Run: python ci/clock_crossings.py --write")
    cells = sum(bool(re.search(r"\.metastable_q$", name)) for name in netlist.module["netnames"])
    return f"{TOP}: every crossing and reset comes through a cell; {cells} synchronisers"


if __name__ == "__main__":
    sys.setrecursionlimit(20_000)
    parser = argparse.ArgumentParser(description="Checks the clock crossings and the resets.")
    parser.add_argument("--write", action="store_true", help="renew the SDC file")
    try:
        print(check(cache_root() / "crossings", parser.parse_args().write))
    except QuadringError as error:
        sys.exit(str(error))
