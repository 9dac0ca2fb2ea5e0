"""`make synth`: writes build/synthesis/report.json and report.md, and fails on a slow block."""

import argparse
import json
import os
import sys
from dataclasses import asdict, astuple

from quadring.errors import QuadringError
from quadring.spec.machine import Machine
from quadring.toolchain import cache_root

from . import TARGET_MHZ, place_blocks
from .die import check_die, synthesise_die
from .yosys import Resources

FORMAT_VERSION = 1
HEADING = """\
| Block | LUTs | Flip-flops | Multipliers | Block RAMs | MHz |
| --- | --: | --: | --: | --: | --: |"""


def row(name: str, resources: Resources, clock: str) -> str:
    return "| " + " | ".join([name, *(f"{n:,}" for n in astuple(resources)), clock]) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ci.synthesis", description=__doc__)
    parser.add_argument("--block", help="only these blocks, and no whole die; commas and globs")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="blocks placed at once")
    arguments = parser.parse_args()
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    lines: list[str] = []

    def say(line: str) -> None:
        lines.append(line)
        print(line, flush=True)

    say(HEADING)
    blocks = []
    for placed in place_blocks((arguments.block or "*").split(","), arguments.jobs):
        blocks.append(placed)
        say(row(f"`{placed.block}`", placed.resources, f"{placed.mhz:.1f}"))
    die = None
    if not arguments.block:
        die = synthesise_die(Machine())
        say(row("The whole die", die.resources, "not placed"))
        check_die(die, Machine())
        say(
            f"\nThe die's array has {die.array_multipliers} multipliers and its RAMs hold"
            f" {die.ram_bytes:,} bytes, which agrees with run.json."
        )

    report = {
        "version": FORMAT_VERSION,
        "target_mhz": TARGET_MHZ,
        "blocks": [asdict(placed) for placed in blocks],
        "die": die and asdict(die),
    }
    folder = cache_root() / "synthesis"
    (folder / "report.json").write_text(json.dumps(report, indent=1) + "\n")
    (folder / "report.md").write_text("\n".join(lines) + "\n")
    if slow := [
        f"{placed.block} reaches {placed.mhz:.1f} MHz of {TARGET_MHZ}; its critical path is in"
        f" {folder / placed.block / 'nextpnr.log'}"
        for placed in blocks
        if placed.mhz < TARGET_MHZ
    ]:
        raise QuadringError("\n".join(slow))


if __name__ == "__main__":
    try:
        main()
    except QuadringError as error:
        sys.exit(str(error))
