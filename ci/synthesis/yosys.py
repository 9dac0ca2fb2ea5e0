"""Runs Yosys on the RTL, and counts what a netlist is made of."""

import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from quadring.errors import QuadringError
from quadring.toolchain import find_tool, rtl_sources, tool_environment


@dataclass(frozen=True)
class Resources:
    luts: int
    flip_flops: int
    multipliers: int
    block_rams: int

    @classmethod
    def of(cls, cells: Mapping[str, int]) -> "Resources":
        """From the number of ECP5 cells of each type. A carry cell is two LUTs, a LUT RAM six."""
        luts = {"LUT4": 1, "CCU2C": 2, "TRELLIS_DPR16X4": 6}
        return cls(
            luts=sum(size * cells.get(kind, 0) for kind, size in luts.items()),
            flip_flops=cells.get("TRELLIS_FF", 0),
            multipliers=cells.get("MULT18X18D", 0),
            block_rams=cells.get("DP16KD", 0) + cells.get("PDPW16KD", 0),
        )


def read_rtl(top: str, parameters: Mapping[str, int], *options: str) -> str:
    """The command that elaborates `top` from the list of sources that `run_yosys` writes."""
    overrides = [f"-G {name}={value}" for name, value in parameters.items()]
    return " ".join(
        ["read_slang --ignore-assertions --top", top, *overrides, *options, "-F sources.f"]
    )


def run_yosys(top: str, script: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "sources.f").write_text("".join(f'"{path}"\n' for path in rtl_sources(top)))
    (folder / "script.ys").write_text(script)
    run_tool([find_tool("yosys").path, "script.ys"], folder / "yosys.log")


def run_tool(command: list[str | Path], log: Path) -> None:
    """Runs a command in the folder of its log."""
    with log.open("w") as output:
        done = subprocess.run(
            command,
            cwd=log.parent,
            env=tool_environment(),
            stdout=output,
            stderr=subprocess.STDOUT,
            check=False,
        )
    if done.returncode:
        lines = log.read_text(errors="replace").splitlines()
        errors = [line for line in lines if "error:" in line.lower()][-5:]
        raise QuadringError("\n  ".join([f"{Path(command[0]).name} failed; see {log}", *errors]))
