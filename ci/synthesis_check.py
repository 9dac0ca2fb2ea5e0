"""Checks with Yosys that the RTL is fit for synthesis. It stops short of mapping, to stay quick.

Each top must have no logic loop, no net with two drivers, and no latch but `clock_gate`'s. Every
`sync_ram` must infer a RAM with a clocked read, and no other array may be large.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from quadring.errors import QuadringError
from quadring.toolchain import cache_root, find_tool, rtl_sources, rtl_tops, tool_environment

RAM_WRAPPER, GATE = "sync_ram", "clock_gate"
LARGEST_REGISTER_FILE_DEPTH = 64
# The dies are alike, so two show all that four would. They have AXI4 ports.
PARAMETERS = {"quadring_ring": {"Dies": 2, "ExternalMemory": 1}}


def script(top: str) -> str:
    overrides = "".join(f" -G {name}={value}" for name, value in PARAMETERS.get(top, {}).items())
    return f"""
        read_slang --best-effort-hierarchy --ignore-assertions --top {top}{overrides} -F sources.f
        proc
        check -assert
        opt_clean
        select -assert-none t:$dlatch t:$adlatch t:$dlatchsr t:$sr %% {GATE}* %d
        opt -fast {RAM_WRAPPER} {RAM_WRAPPER}$*
        memory_dff {RAM_WRAPPER} {RAM_WRAPPER}$*
        memory_collect
        json -compat-int -o memories.json t:$mem_v2 {RAM_WRAPPER} {RAM_WRAPPER}$*
        flatten
        opt_clean
        check -assert
    """


def memory_problems(modules: dict[str, Any]) -> tuple[list[str], list[int]]:
    """What is wrong, and the size in bits of each RAM."""
    problems, sizes = [], []
    for name, module in modules.items():
        cells = module["cells"].values()
        memories = [cell["parameters"] for cell in cells if cell["type"] == "$mem_v2"]
        if name.partition("$")[0] == RAM_WRAPPER:
            sizes += [memory["WIDTH"] * memory["SIZE"] for memory in memories]
            if [int(memory["RD_CLK_ENABLE"]) for memory in memories] != [1]:
                problems.append(f"{name} does not infer one RAM with a clocked read port")
        else:
            problems += [
                f"{name} has an array of {memory['SIZE']} words outside {RAM_WRAPPER}"
                for memory in memories
                if memory["SIZE"] > LARGEST_REGISTER_FILE_DEPTH and memory["WR_PORTS"]
            ]
    return problems, sizes


def check(top: str, folder: Path) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "sources.f").write_text("".join(f'"{path}"\n' for path in rtl_sources(top)))
    (folder / "check.ys").write_text(script(top))
    done = subprocess.run(
        [find_tool("yosys").path, "-q", "-l", "yosys.log", "check.ys"],
        cwd=folder,
        env=tool_environment(),
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        log = (folder / "yosys.log").read_text(errors="replace").splitlines()
        problems = [line for line in log if " error: " in line] + done.stderr.splitlines()[-30:]
    else:
        netlist = json.loads((folder / "memories.json").read_text())
        problems, sizes = memory_problems(netlist["modules"])
    if problems:
        heading = f"{top} fails the synthesis check; see {folder / 'yosys.log'}"
        raise QuadringError("\n  ".join([heading, *problems]))
    size = sum(sizes) // 8
    return f"{top}: no stray latch or loop; {len(sizes)} RAMs inferred, of {size:,} bytes"


if __name__ == "__main__":
    try:
        for name in sys.argv[1:] or rtl_tops():
            print(check(name, cache_root() / "synth" / name))
    except QuadringError as error:
        sys.exit(str(error))
