"""The constants are read in turn at the set pace, and just the corrected words are written back."""

from collections import deque

from quadring.spec.machine import ADDRESS_BITS, SRAM_READ_LATENCY, WORD_BITS
from quadring_dv import (
    BOOL,
    Beat,
    Bench,
    BenchTest,
    Covergroup,
    Env,
    Fsm,
    Memory,
    ReadPort,
    Scoreboard,
    WritePort,
    transfer_cycles,
)
from quadring_dv.benches._shared.promises import throughout, within

STATES = {
    "Rest": ["Read"],
    "Read": ["Await"],
    "Await": ["Repair", "Next"],
    "Repair": ["Next"],
    "Next": ["Rest"],
}
BENCH = Bench(fsms=[Fsm("state_q", STATES)])


class ScrubberEnv(Env):
    def build_phase(self) -> None:
        self.memory = Memory("memory", self)
        self.reads = ReadPort("read", self, self.memory, latency=SRAM_READ_LATENCY)
        self.repairs = Scoreboard("repairs", self)
        WritePort("write", self, Memory("repaired", self)).observe(self.repairs.actual)
        self.damage = 0.0
        """The chance that a word needs correction."""
        self.cover = Covergroup("word", self, corrected=BOOL, wraps=BOOL)
        self.cover.cross("corrected", "wraps")
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.address = self.pins.read_corrected_i = 0
        self.verdicts = deque([False] * (SRAM_READ_LATENCY - 1))

    def follow(self) -> None:
        pins, corrected = self.pins, False
        if pins.read_req_o and pins.read_gnt_i:
            self.check(pins.read_addr_o, self.address, "the address")
            if corrected := self.rng.random() < self.damage:
                self.repairs.expect(Beat(addr=self.address, wdata=self.memory[self.address]))
            self.address = (self.address + 1) % pins.words_i
            self.cover.sample(corrected=corrected, wraps=self.address == 0)
        self.verdicts.append(corrected)
        pins.read_corrected_i = self.verdicts.popleft()


class ScrubberTest(BenchTest[ScrubberEnv]):
    async def restart(self, words: int, interval: int) -> None:
        self.pins.interval_i = 0
        await self.clock.cycles(2 * SRAM_READ_LATENCY)
        await self.drain()
        await self.reset()
        for address in range(min(words, 64)):
            self.env.memory[address] = self.rng.getrandbits(WORD_BITS)
        self.pins.words_i, self.pins.interval_i = words, interval


class Repairs(ScrubberTest):
    """With both ports stalling, it goes round and round, and a reset returns to word 0."""

    async def stimulus(self) -> None:
        env = self.env
        env.damage = 0.4
        for words in 1, 5, 33:
            await self.restart(words, self.rng.randint(1, 3))
            goal = env.reads.count + 40
            await within(self.clock, 4000, lambda: env.reads.count >= goal, "40 reads")  # noqa: B023
        for bit in range(6, ADDRESS_BITS):  # nor does it wrap early among many constants
            await self.restart(1 << bit | 1, 1)
            await self.clock.cycles(40)
        await self.restart(0, 0)


class Pace(ScrubberTest):
    """It rests for the interval before each word, and for good with no interval or no constants."""

    async def stimulus(self) -> None:
        self.full_speed()
        cycles = transfer_cycles(self.env.reads)
        for interval in 1, 2, 70:
            await self.restart(4, interval)
            cycles.clear()
            start = self.clock.cycle
            await within(self.clock, 300, lambda: len(cycles) == 3, "three reads")
            self.check(cycles[0] - start, interval + 1, "cycles from a reset to the first word")
            self.check(cycles[2] - cycles[1], interval + SRAM_READ_LATENCY + 2, "cycles a word")
        for words, interval in (0, 1), (4, 0):
            await self.restart(words, interval)
            await throughout(self.clock, 40, lambda: not self.pins.read_req_o, "no read")
        for bit in range(6, 16):  # no bit of a long interval is lost
            await self.restart(4, 1 << bit | 1)
            await throughout(self.clock, 40, lambda: not self.pins.read_req_o, "no early read")
        await self.restart(4, 0)
        await self.clock.cycles(10)
        cycles.clear()
        self.pins.interval_i, start = 30, self.clock.cycle
        await within(self.clock, 40, lambda: cycles, "a read")
        self.check(cycles[0] - start, 31, "cycles to the first word, since a stop is no rest")
