"""Runs one OASM program by itself, on the model or on the RTL, and lists its pins' edges."""

import subprocess
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quadring.errors import QuadringError
from quadring.run.harness import sequencer_program
from quadring.spec.machine import Machine
from quadring.spec.oasm import PINS, SEQUENCER_STATUS, Csr, Fault
from quadring.timing import words_of
from quadring.timing.sequencer import Sequencer

MOST_CYCLES = 1 << 28
MOST_CHANGES = 100_000
MOST_MODEL_STEPS = 1_000_000


class PinTrace(NamedTuple):
    edges: list[tuple[int, int, int]]  # cycle, pin, level
    ended: bool  # it holds for good or has halted, within the limits
    faults: list[Fault]


def faults_in(bits: int) -> list[Fault]:
    """Those that a user should hear of. A late hold is a fault only to a program that traps it."""
    return [f for f in Fault if bits >> f & 1 and f not in (Fault.HALT, Fault.LATE_HOLD)]


Changes = list[tuple[int, int]]


def _on_model(program: Sequence[int], cycles: int) -> tuple[Changes, bool, int]:
    sequencer, changes = Sequencer(program), [(0, 0)]
    for _ in range(MOST_MODEL_STEPS):
        if not sequencer.running or sequencer.cycle >= cycles or len(changes) > MOST_CHANGES:
            break
        effect = sequencer.step(issued=1 << 62, armed=-1)
        if effect and effect.csr == Csr.TTL and effect.value != changes[-1][1]:
            changes.append((effect.cycle, effect.value))
    else:
        raise QuadringError(
            f"The program is still running after {MOST_MODEL_STEPS:,} instructions. "
            "Use --cycles to stop it earlier, or --on rtl."
        )
    return changes[1:], not sequencer.running, sequencer.faults


def _on_rtl(program: Sequence[int], cycles: int) -> tuple[Changes, bool, int]:
    result = subprocess.run(
        [sequencer_program(len(program)), str(cycles), str(MOST_CHANGES)],
        input=np.array(program, "<u4").tobytes(),
        capture_output=True,
        check=False,
    )
    if result.returncode:
        raise QuadringError(f"The simulator stopped with status {result.returncode}.")
    *changes, (ended, status) = (
        (int(a), int(b)) for a, b in map(bytes.split, result.stdout.splitlines())
    )
    return changes, bool(ended), SEQUENCER_STATUS.unpack(status)["faults"]


def trace_pins(words: Sequence[int], on: str = "model", cycles: int = MOST_CYCLES) -> PinTrace:
    """Running past the last word ends the program. Awaited UOPs and slaves are there at once."""
    capacity = Machine().oasm_words
    if len(words) >= capacity:
        raise QuadringError(
            f"The program has {len(words)} words, and {capacity - 1} fit. Shorten it."
        )
    program = [*words, *words_of([]) * (capacity - len(words))]
    changes, ended, faults = (_on_rtl if on == "rtl" else _on_model)(program, cycles)
    edges, levels = [], 0
    for cycle, now in changes:
        edges += [(cycle, pin, now >> pin & 1) for pin in range(PINS) if (now ^ levels) >> pin & 1]
        levels = now
    if not ended and len(changes) >= MOST_CHANGES:
        raise QuadringError(
            f"The pins change over {MOST_CHANGES:,} times. Use --cycles to see fewer."
        )
    return PinTrace(edges, ended, faults_in(faults) if faults >> Fault.HALT & 1 else [])
