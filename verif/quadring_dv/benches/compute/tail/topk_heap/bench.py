"""The root is always that of Python's `heapq`, given the same replacements."""

import heapq

from quadring_dv import (
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    Fsm,
    random_word,
    reset_under_traffic,
)
from quadring_dv.benches._shared import ram_checks

ARCS = {
    "Ready": ["Clear", "Fetch"],
    "Clear": ["Ready"],
    "Fetch": ["Choose", "Place"],
    "Choose": ["Place"],
    "Place": ["Fetch", "Ready"],
}
BENCH = Bench(
    configs=[Config(Width=8, SizeBits=4), Config(Width=40, SizeBits=2)],
    fsms=[Fsm("state_q", ARCS)],
    probes=ram_checks.PROBES,
)
LEVEL_CYCLES = 3


class HeapEnv(Env):
    def build_phase(self) -> None:
        self.sizes = range(1, 1 << self.parameter("SizeBits"))
        self.cover = Covergroup("heap", self, size=self.sizes, entry=["worst", "tie", "best"])
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.heap: list[int] = []
        if not self.is_passive:
            self.pins.clear_i = self.pins.replace_i = 0

    def follow(self) -> None:
        pins, heap = self.pins, self.heap
        if not pins.ready_o:
            return
        if heap:
            self.check(pins.root_o, heap[0], "root")
        if pins.clear_i:
            self.heap = [0] * pins.size_i
            self.cover.sample(size=pins.size_i)
        elif pins.replace_i and heap:
            entry = pins.entry_i
            kinds = {"worst": entry < heap[0], "tie": entry in heap, "best": entry > max(heap)}
            self.cover.sample(entry=next((kind for kind in kinds if kinds[kind]), "other"))
            heapq.heapreplace(heap, entry)


class HeapTest(BenchTest[HeapEnv]):
    async def replace(self, entry: int) -> None:
        cycles = await self.command(replace_i=1, entry_i=entry)
        most = LEVEL_CYCLES * len(self.env.heap).bit_length() - 1  # a leaf has no child to choose
        self.check(cycles <= most, True, "three cycles a level")

    async def command(self, **ports: int) -> int:
        """Returns the cycles for which the heap was busy."""
        pins, rng = self.pins, self.rng
        for port, value in ports.items():
            setattr(pins, port, value)
        await self.clock.cycles(1)
        start = self.clock.cycle
        pins.clear_i, pins.replace_i = rng.getrandbits(1), rng.getrandbits(1)
        pins.size_i = rng.choice(self.env.sizes)
        pins.entry_i = rng.getrandbits(self.parameter("Width"))
        await self.clock.cycles(1)
        pins.clear_i = pins.replace_i = 0
        limit = start + LEVEL_CYCLES * (len(self.env.sizes) + 1)
        await self.clock.until(lambda: pins.ready_o or self.clock.cycle > limit)
        self.check(pins.ready_o, 1, "ready_o after a command")
        return self.clock.cycle - start - 1


class EverySize(HeapTest):
    """Each size in turn is filled, churned and emptied. Commands while it is busy do nothing."""

    async def stimulus(self) -> None:
        rng, width = self.rng, self.parameter("Width")
        for size in rng.sample(self.env.sizes, len(self.env.sizes)):
            await self.command(clear_i=1, size_i=size)
            for _ in range(2 * size):
                await self.replace(rng.choice([random_word(rng, width)] * 3 + self.env.heap[-1:]))
            # The best possible entry pushes each of the others out through the root.
            for _ in range(size):
                await self.replace((1 << width) - 1)


class ResetUnderTraffic(HeapTest):
    """After a reset in any state the heap is ready, and a clear makes it whole."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        await self.clock.cycles(1)
        self.check(self.pins.ready_o, 1, "ready_o after a reset")
        await self.command(clear_i=1, size_i=self.env.sizes[-1])
        for _ in range(20):
            await self.replace(random_word(self.rng, self.parameter("Width")))


class DamagedRams(EverySize):
    """Each RAM answers the host, and reports a damaged word and no other."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        rams = ram_checks.rams_below("heap")
        await ram_checks.ask_every_ram(self, rams)
        await ram_checks.check_rams(self, super().stimulus, rams)
