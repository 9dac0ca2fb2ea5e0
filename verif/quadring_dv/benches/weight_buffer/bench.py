"""Each group's tiles come once for each block, as they lie in SRAM, and are padded with zeros."""

from itertools import product

from quadring.spec.compute import WEIGHT_JOB
from quadring.spec.machine import SRAM_READ_LATENCY, WORD_BITS
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Covergroup,
    Env,
    Fsm,
    Memory,
    ReadPort,
    Scoreboard,
    StreamSink,
    StreamSource,
    pack_lanes,
)
from quadring_dv.benches.ring_bands import SRAM_WORDS
from quadring_dv.benches.stress import reset_under_traffic, runs_from, transfer_cycles

BENCH = Bench(fsms=[Fsm("state_q", {"Idle": ["Wait"], "Wait": ["Load"], "Load": ["Wait", "Idle"]})])


class BufferEnv(Env):
    def build_phase(self) -> None:
        self.memory = Memory("memory", self)
        self.jobs = StreamSource("job", self, layouts={"job": WEIGHT_JOB})
        self.sink = StreamSink("tile", self)
        self.tiles = Scoreboard("tiles", self)
        self.sink.observe(self.tiles.actual)
        self.ports = [
            ReadPort("sram", self, self.memory, latency=SRAM_READ_LATENCY, lane=n) for n in (0, 1)
        ]
        self.reads = [Scoreboard(name, self) for name in ("even_reads", "odd_reads")]
        for port, reads in zip(self.ports, self.reads, strict=True):
            port.observe(reads.actual)
        self.cover = Covergroup(
            "shape", self, pairs=range(1, 9), tiles=BOOL, blocks=BOOL, groups=BOOL
        )
        self.cover.cross("tiles", "blocks", "groups")

    async def load(self, pairs: int, tiles: int, blocks: int, groups: int) -> None:
        size = 2 * pairs
        address = self.rng.randint(0, SRAM_WORDS - groups * tiles * size)
        for group, _, tile in product(range(groups), range(blocks), range(tiles)):
            start = address + (group * tiles + tile) * size
            self.tiles.expect(pack_lanes(self.memory.dump(start, size), WORD_BITS))
            for word in range(size):
                self.reads[word % 2].expect({"addr": start + word})
        self.cover.sample(pairs=pairs, tiles=tiles > 1, blocks=blocks > 1, groups=groups > 1)
        counts = {"tiles": tiles, "blocks": blocks, "groups": groups}
        await self.jobs.send([{"address": address, "tile_pairs": pairs, **counts}])


class FullSpeed(BenchTest[BufferEnv]):
    """A load starts as the tile before it is taken, and reads two words a cycle."""

    async def stimulus(self) -> None:
        self.full_speed()
        env = self.env
        taken, read = transfer_cycles(env.sink), [transfer_cycles(port) for port in env.ports]
        jobs = [(pairs, 2, 1, 1) for pairs in range(8, 0, -1)]
        for job in [*jobs, (1, 18, 1, 1), (1, 1, 18, 1), (1, 1, 1, 18)]:
            for cycles in (taken, *read):
                cycles.clear()
            await env.load(*job)
            starts = [self.clock.cycle + 2]
            await self.drain()
            starts += [cycle + 1 for cycle in taken[:-1]]
            expected = [cycle for start in starts for cycle in runs_from(start, job[:1])]
            self.check(read, [expected, expected], "cycles of the reads")


class StallsAndResets(BenchTest[BufferEnv]):
    """The two ports and the array stall apart. A reset drops the job and its tile."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        rng = self.rng
        for several in rng.sample(list(product((False, True), repeat=3)), 8):
            counts = (rng.randint(2, 3) if more else 1 for more in several)
            await self.env.load(rng.randint(1, 8), *counts)
