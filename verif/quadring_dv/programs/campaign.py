"""Numbered programs on the largest machine, each run on the C++ harness and on the model."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from random import Random

from quadring.bundle import Bundle
from quadring.errors import QuadringError
from quadring.run.driver import patience_for
from quadring.run.harness import probed_program
from quadring.run.model import MachineModel
from quadring.run.rtl import RtlMachine
from quadring.run.tracing import trace
from quadring.spec.frames import CONTEXTS
from quadring.spec.machine import ADDRESS_BITS, BANKS, FRAME_BITS, UOP_ADDRESS_BITS, Machine
from quadring.spec.oasm import SEQUENCER_STATUS, Fault
from quadring.spec.registers import REGISTERS
from quadring_dv.programs.coverage import ProgramCoverage
from quadring_dv.programs.extremes import EXTREMES, far_windows, many_tiles
from quadring_dv.programs.generator import RandomProgram, random_program

REPLAY = "python -m quadring_dv.programs --first {seed} --count 1"
_SIMULATOR_SEEDS = 1 << 30
_RESTART_CYCLES = 2000


def numbered_program(seed: int) -> RandomProgram:
    """The seed alone decides it. The slow kinds come at fixed intervals, so none is missed."""
    rng = Random(seed)
    dies = 4 if seed % 4 == 0 else 2
    machine = Machine(dies, (1 << ADDRESS_BITS) // BANKS - 1, 1 << UOP_ADDRESS_BITS)
    if seed % 1000 == 999:
        return random_program(rng, machine, 2, 2, many_tiles)
    if seed % 20 == 19:
        return random_program(rng, machine, 2, 2, EXTREMES[seed // 20 % len(EXTREMES)])
    if seed % 20 == 9:
        return random_program(rng, machine, 1, 2, far_windows)
    if seed % 20 in (10, 12):  # the frame number wraps
        return random_program(rng, machine, rng.randint(1, 3), (1 << FRAME_BITS) + 3)
    return random_program(rng, machine, rng.randint(2, 8), rng.randint(2, 5))


def _difference(bundle: Bundle, frames: list[bytes], seed: int) -> tuple[str | None, int]:
    """With the cycles that the RTL ran. One build, with probes, serves this and the tracing."""
    expected = list(MachineModel(bundle, seed).run(frames))
    building = f"Building the RTL of {bundle.machine.dies} dies (once)"
    program = probed_program(bundle.machine, lambda: print(building, file=sys.stderr))
    with RtlMachine(program, 1 + seed % _SIMULATOR_SEEDS) as rtl:
        rtl.start(bundle)
        problem = None
        for frame, result in enumerate(rtl.run(frames, patience_for(bundle))):
            if result.aborted:
                problem = f"The RTL aborted frame {frame}: {result.aborted}."
                # The flush has cleared the sequencers' faults, so let the programs start again.
                for _ in range(CONTEXTS + 1):
                    rtl.advance(_RESTART_CYCLES)
            elif result.data != expected[frame]:
                problem = f"The RTL's result for frame {frame} differs from the machine model's."
            if problem:
                break
        for die in range(bundle.machine.dies):
            status = SEQUENCER_STATUS.unpack(rtl.read(REGISTERS["SEQUENCER_STATUS"].address(die)))
            if faults := [fault.name for fault in Fault if status["faults"] >> fault & 1]:
                problem = (
                    f"Die {die}'s sequencer reports {', '.join(faults)}, and the model's does not. "
                    "The program halts when an instruction gives a wrong value."
                )
        return problem, rtl.advance(0).cycle


@dataclass
class Campaign:
    coverage: ProgramCoverage = field(default_factory=ProgramCoverage)
    frames: int = 0
    cycles: int = 0
    result_words: int = 0

    def run(self, seeds: Iterable[int]) -> Iterator[str | None]:
        """For each program, None if the RTL and the model agree, and otherwise an account."""
        for seed in seeds:
            replay = f"Run it again: {REPLAY.format(seed=seed)}"
            try:
                lines = self._run_one(seed)
            except QuadringError as error:
                lines = [str(error)]
            except Exception as error:
                error.add_note(replay)
                raise
            yield "\n".join([f"Program {seed} failed.", *lines, replay]) if lines else None

    def _run_one(self, seed: int) -> list[str]:
        bundle, frames = numbered_program(seed)
        problem, cycles = _difference(bundle, frames, seed)
        if problem:
            return [problem, *trace(bundle, frames, frames, None, lambda status: None).lines]
        self.coverage.sample(bundle)
        self.frames += len(frames)
        self.cycles += cycles
        self.result_words += len(frames) * bundle.result_words
        return []
