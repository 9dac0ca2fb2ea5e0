"""Every output matches the model of the sequencer in every cycle."""

from collections.abc import Sequence

from quadring.run.model.sequencer import COUNTS, Sequencer, SequencerFaultError
from quadring.spec.oasm import (
    INSTRUCTION,
    JUMP_CYCLES,
    PAUSE_CYCLES,
    SHORTEST_TIMER,
    Csr,
    OasmForm,
    Wake,
)
from quadring.timing.events import wait
from quadring.timing.instructions import add, clo, nop
from quadring_dv import Bench, BenchTest, Config, Covergroup, Env, Fsm
from quadring_dv.benches.stress import load_during_reset

from .programs import FAULTS, enable, random_instruction

WORDS = 48
ARCS = {
    "Start": ["Run"],
    "Run": ["Pause", "Hold", "Stopped"],
    "Pause": ["Run"],
    "Hold": ["Run"],
    "Stopped": [],
}
BENCH = Bench(configs=[Config(OasmWords=WORDS)], fsms=[Fsm("state_q", ARCS)])

MARK, STOP = add(Csr.PLAY, 1), FAULTS["unassigned form"]
PATIENCE = 30


class SequencerEnv(Env):
    def build_phase(self) -> None:
        self.cover = Covergroup(
            "executed", self, form=list(OasmForm), csr=list(Csr), fault=list(FAULTS)
        )

    def on_reset(self) -> None:
        self.pins.start_i = 0


class SequencerTest(BenchTest[SequencerEnv]):
    ram: Sequence[int] = ()

    async def execute(self, program: list[int], cycles: int, awaited_rate: float = 0) -> list[int]:
        """Resets the core, whatever it is doing, and loads and runs the program.

        Returns the cycles in which a count was raised or `fault_o` was high.
        """
        program = program if self.ram else [*program, *[STOP] * (WORDS - len(program))]
        self.ram = [*program, *self.ram[len(program) :]]
        await load_during_reset(self, "load_word_i", program)
        pins, model = self.pins, Sequencer(self.ram)
        for start in [*[0] * self.rng.randrange(3), 1]:
            pins.start_i = start
            await self.clock.cycles(1)
            self.check([pins.add_valid_o, pins.ttl_o, pins.fault_o], [0, 0, 0], "idle outputs")

        ttl, marks, stopped_in = 0, [], None
        for cycle in range(cycles):
            pins.awaited_i = awaited = self.rng.random() < awaited_rate
            await self.clock.cycles(1)
            self.check(pins.ttl_o, ttl, f"ttl_o in cycle {cycle}")
            self.check(pins.fault_o, stopped_in == cycle - 1, f"fault_o in cycle {cycle}")
            raised = None
            if stopped_in is None and not model.held and model.cycle == cycle:
                try:
                    ttl, raised = self.step(model, ttl)
                except SequencerFaultError:
                    stopped_in = cycle
            elif awaited:
                model.wake(model.counts[Csr.AWAIT], cycle)
            adding = (pins.add_index_o, pins.add_amount_o) if pins.add_valid_o else None
            self.check(adding, raised, f"the count raised in cycle {cycle}")
            if adding or pins.fault_o:
                marks.append(cycle)
            if cycle > model.cycle + (PATIENCE if stopped_in is None else 3):
                break
        return marks

    def step(self, model: Sequencer, ttl: int) -> tuple[int, tuple[int, int] | None]:
        """The pins' levels after one instruction, and the count that it raises."""
        address, effect = model.address, model.step()
        fields = INSTRUCTION.unpack(self.ram[address])
        self.env.cover.sample(form=fields["form"], csr=fields["destination"])
        if effect and effect.csr in COUNTS:
            return ttl, (effect.csr - Csr.LOAD, effect.value & 0xFFFF)
        return effect.value if effect else ttl, None


class RandomPrograms(SequencerTest):
    """Timers, holds, jumps and wake-ups in any order, each program cut short by a reset."""

    async def stimulus(self) -> None:
        for _ in range(25):
            program = [random_instruction(self.rng, WORDS) for _ in range(WORDS - 1)]
            await self.execute([enable(*Wake), *program], 150, self.rng.choice([0.05, 0.3]))


class CycleCounts(SequencerTest):
    """Words between two marks take the cycles that the instruction set gives them."""

    async def takes(self, cycles: int, words: list[int], awaited_rate: float = 0) -> None:
        marks = await self.execute([MARK, *words, MARK, STOP], cycles + 10, awaited_rate)
        self.check(marks, [0, cycles + 1, cycles + 3], "cycles of the marks and the last fault")

    async def stimulus(self) -> None:
        timer, hold = enable(Wake.TIMER), nop("H")
        await self.takes(PAUSE_CYCLES, [nop("P")])
        await self.takes(JUMP_CYCLES, [add(Csr.PTR, 2, "P"), STOP])
        for cycles in (1, SHORTEST_TIMER, SHORTEST_TIMER + 1, 600):
            await self.takes(cycles, wait(cycles))
        # Work before the hold does not move its end, until the hold comes late.
        for work in range(7, 12):
            await self.takes(max(11, work + 4), [timer, clo(Csr.TIM, 10), *[nop()] * work, hold])
        # An early wake-up is kept for the next hold, even if the timer has been started again.
        early = [timer, clo(Csr.TIM, 10), nop("P"), nop("P"), clo(Csr.TIM, 20)]
        await self.takes(19, [*early, hold])
        await self.takes(36, [*early, hold, hold])
        # The first of two sources ends a hold, and the timer runs on.
        both = [enable(*Wake), clo(Csr.TIM, 20), hold]
        await self.takes(4, both, awaited_rate=1)
        await self.takes(21, [*both, timer, hold], awaited_rate=1)
        # A write to RSM discards a wake-up that has come, up to its own cycle.
        for work, expected in ((7, [0, 13, 15]), (8, [0]), (9, [0])):
            words = [MARK, timer, clo(Csr.TIM, 10), *[nop()] * work, timer, hold, MARK, STOP]
            self.check(await self.execute(words, 50), expected, "cycles of the marks")


class Faults(SequencerTest):
    """Whatever the core lacks has no effect, pulses `fault_o` once and stops it."""

    async def stimulus(self) -> None:
        for name, word in FAULTS.items():
            marks = await self.execute([MARK, word, MARK], 30)
            jumps = name.endswith("the RAM")
            self.check(marks, [0, 2 + JUMP_CYCLES * jumps], f"the mark and the fault of a {name}")
            self.env.cover.sample(fault=name)
        self.check(await self.execute([nop()] * WORDS, 60), [WORDS + 1], "running off the end")


class NearMisses(SequencerTest):
    """An instruction with one bit flipped runs, or faults, as modelled."""

    async def stimulus(self) -> None:
        for bit in [*range(32), *range(16, 32)] * 4:
            word = random_instruction(self.rng, WORDS) ^ 1 << bit
            await self.execute([enable(Wake.ISSUED), word, MARK, STOP], 14, awaited_rate=1)
