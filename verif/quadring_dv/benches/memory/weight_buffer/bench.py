"""Each group's tiles come once for each block, from SRAM or a stream, padded with zeros."""

from itertools import product

import numpy as np

from quadring.spec.compute import WEIGHT_JOB
from quadring.spec.machine import LANES, SRAM_READ_LATENCY, WORD_BITS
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
    reset_under_traffic,
    runs_from,
    transfer_cycles,
)
from quadring_dv.benches._shared.promises import throughout
from quadring_dv.benches._shared.ring_bands import SRAM_WORDS

BENCH = Bench(fsms=[Fsm("state_q", {"Idle": ["Wait"], "Wait": ["Load"], "Load": ["Wait", "Idle"]})])


class BufferEnv(Env):
    def build_phase(self) -> None:
        self.memory = Memory("memory", self)
        self.jobs = StreamSource("job", self, layouts={"job": WEIGHT_JOB})
        self.words = StreamSource("word", self)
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
        lengths = {"one": 1, "some": range(2, LANES), "full": LANES}
        self.streamed = Covergroup("streamed", self, column=BOOL, words=lengths)
        self.streamed.cross("column", "words")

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

    async def stream(self, column: bool, tiles: int, blocks: int, groups: int) -> None:
        numbers = np.random.default_rng(self.rng.getrandbits(64))
        for turn in range(tiles * blocks * groups):
            length = (1, self.rng.randrange(2, LANES), LANES)[turn % 3]
            self.streamed.sample(column=column, words=length)
            words = numbers.integers(0, 256, (length, LANES))
            self.words.queue(
                {"data": pack_lanes(word, 8), "column": column, "last": index == length - 1}
                for index, word in enumerate(words)
            )
            tile = np.pad(words, [(0, LANES - length), (0, 0)])
            self.tiles.expect(pack_lanes((tile.T if column else tile).flat, 8))
        unused = {"address": self.rng.randrange(SRAM_WORDS), "tile_pairs": self.rng.randint(0, 8)}
        counts = {"tiles": tiles, "blocks": blocks, "groups": groups}
        await self.jobs.send([{"streamed": 1, **counts, **unused}])


class FullSpeed(BenchTest[BufferEnv]):
    """A load reads two words a cycle, once the last has read and the one before that is taken."""

    async def stimulus(self) -> None:
        self.full_speed()
        env = self.env
        taken, read = transfer_cycles(env.sink), [transfer_cycles(port) for port in env.ports]
        jobs = [(pairs, 4, 1, 1) for pairs in range(8, 0, -1)]
        for job in [*jobs, (1, 18, 1, 1), (1, 1, 18, 1), (1, 1, 1, 18)]:
            for cycles in (taken, *read):
                cycles.clear()
            await env.load(*job)
            starts = [self.clock.cycle + 2]
            await self.drain()
            for freed in [0, *taken[:-2]]:
                starts.append(max(starts[-1] + job[0], freed) + 1)
            expected = [cycle for start in starts for cycle in runs_from(start, job[:1])]
            self.check(read, [expected, expected], "cycles of the reads")


class StallsAndResets(BenchTest[BufferEnv]):
    """Stored and streamed jobs take turns, with stalls. A reset drops the job and its tile."""

    async def stimulus(self) -> None:
        with self.env.sink.stalled():  # a tile is offered without waiting for ready
            await self.env.load(1, 3, 1, 1)
            await self.clock.until(lambda: self.pins.tile_valid_o)
            await self.clock.cycles(40)
            self.check([port.count for port in self.env.ports], [2, 2], "reads of two tiles")
        await self.drain()
        with self.env.sink.stalled():  # even the shortest reset drops the tile that waits behind
            await self.env.load(1, 2, 1, 1)
            await self.clock.cycles(60)
            await self.reset(0)
            await throughout(self.clock, 5, lambda: not self.pins.tile_valid_o, "no tile")
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        rng = self.rng
        for several in rng.sample(list(product((False, True), repeat=3)), 8):
            counts = [rng.randint(2, 3) if more else 1 for more in several]
            await self.env.load(rng.randint(1, 8), *counts)
            await self.env.stream(several[0], *counts)
