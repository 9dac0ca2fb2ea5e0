"""Synthesises a whole die at its default size, and holds the figures of `run.json` against it."""

import json
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from quadring.errors import QuadringError
from quadring.spec.machine import Machine
from quadring.spec.ram import check_bits, ram_bits
from quadring.toolchain import cache_root, find_tool, rtl_sources

from .blocks import CLOCK_GATE
from .cache import cached
from .yosys import Resources, read_rtl, run_yosys

DIE = "quadring_die"
ARRAY = "mac_array"
RAM_WRAPPER = "sync_ram"


@dataclass(frozen=True)
class Die:
    resources: Resources
    array_multipliers: int
    ram_bytes: int


def synthesise_die(machine: Machine) -> Die:
    folder = cache_root() / "synthesis" / "whole_die"
    # Each instance stays a module of its own, so cells can be counted by where they are.
    # ABC's `&mfs` step makes a loop of the carry chains in a lone round-robin arbiter.
    options = "--best-effort-hierarchy", f"--blackboxed-module {CLOCK_GATE}"
    script = f"""
        {read_rtl(DIE, machine.parameters, *options)}
        scratchpad -set abc9.nomfs 1
        synth_ecp5 -top {DIE} -noflatten -run :map_ram
        json -compat-int -o memories.json {RAM_WRAPPER}$*/t:$mem_v2
        synth_ecp5 -top {DIE} -noflatten -run map_ram:check
        tee -q -o cells.json stat -json
    """
    recipe = script + find_tool("yosys").version
    result = cached(folder, rtl_sources(DIE), recipe, lambda: _run(script, folder))
    return Die(Resources(**result["resources"]), result["array_multipliers"], result["ram_bytes"])


def stored_bytes(machine: Machine) -> int:
    return -(-(sum(ram_bits(machine).values()) + check_bits(machine)) // 8)


def check_die(die: Die, machine: Machine) -> None:
    """Raises unless `run.json` would say what the netlist has."""
    for key, claimed, found in (
        ("multipliers", machine.multipliers, machine.dies * die.array_multipliers),
        ("RAM with its check bits", stored_bytes(machine), die.ram_bytes),
    ):
        if claimed != found:
            raise QuadringError(
                f"run.json gives {key} as {claimed:,}, but the netlist has {found:,}."
                " Bring quadring.spec and the RTL into agreement."
            )


def _run(script: str, folder: Path) -> dict[str, Any]:
    run_yosys(DIE, script, folder)
    ram_bits = sum(
        cell["parameters"]["WIDTH"] * cell["parameters"]["SIZE"]
        for module in json.loads((folder / "memories.json").read_text())["modules"].values()
        for cell in module["cells"].values()
    )
    everywhere: Counter[str] = Counter()
    in_array: Counter[str] = Counter()
    for name, module in json.loads((folder / "cells.json").read_text())["modules"].items():
        everywhere.update(module["num_cells_by_type"])
        if name.lstrip("\\").partition("$")[0] == ARRAY:
            in_array.update(module["num_cells_by_type"])
    return {
        "resources": asdict(Resources.of(everywhere)),
        "array_multipliers": Resources.of(in_array).multipliers,
        "ram_bytes": -(-ram_bits // 8),
    }
