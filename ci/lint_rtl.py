"""Runs Verilator's -Wall lint with each RTL module as the top. Any warning fails."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from quadring.errors import QuadringError
from quadring.toolchain import find_tool, rtl_modules, rtl_sources, tool_environment

RULES = Path(__file__).with_name("lint.vlt")


def lint(module: str) -> str:
    """Verilator's complaints, or nothing."""
    command = [str(find_tool("verilator").path), "--lint-only", "-Wall", "--quiet", str(RULES)]
    done = subprocess.run(
        [*command, "--top-module", module, *rtl_sources(module)],
        env=tool_environment(),
        capture_output=True,
        text=True,
        check=False,
    )
    return f"{module}:\n{done.stdout}{done.stderr}" if done.returncode else ""


def main() -> None:
    modules = sys.argv[1:] or sorted(rtl_modules())
    find_tool("verilator")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        complaints = [text for text in pool.map(lint, modules) if text]
    if complaints:
        sys.exit("\n".join([*complaints, f"{len(complaints)} of {len(modules)} modules fail lint"]))
    print(f"{len(modules)} RTL modules pass lint")


if __name__ == "__main__":
    try:
        main()
    except QuadringError as error:
        sys.exit(str(error))
