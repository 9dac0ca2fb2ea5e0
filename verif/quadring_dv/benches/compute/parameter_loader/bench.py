"""Groups come out as they lie in SRAM, each with a table half that holds its own layer's table."""

from quadring.spec.compute import (
    GROUP_PARAMETER_WORDS,
    LAYER_PARAMETERS,
    PARAMETER_JOB,
    TABLE_WORDS,
)
from quadring.spec.machine import LANES, SRAM_READ_LATENCY, TABLE_SEGMENTS, WORD_BITS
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
    StreamSink,
    StreamSource,
    pack_lanes,
    reset_under_traffic,
)
from quadring_dv.benches._shared.ring_bands import as_words

ARCS = {"Idle": ["Table", "Groups"], "Table": ["AskGroups"], "AskGroups": ["Groups"]}
BENCH = Bench(fsms=[Fsm("state_q", ARCS | {"Groups": ["Idle"]})])


class LoaderEnv(Env):
    def build_phase(self) -> None:
        self.memory = Memory("memory", self)
        ReadPort("sram", self, self.memory, latency=SRAM_READ_LATENCY)
        self.jobs = StreamSource("job", self)
        self.entries = StreamSink("table", self)
        self.entries.observe(self.write_entry)
        self.sink = StreamSink("group", self)
        self.sink.observe(self.take_group)
        self.groups = Scoreboard("groups", self)
        self.tables = [[0] * TABLE_SEGMENTS for _ in range(2)]
        self.cover = Covergroup("jobs", self, table=BOOL, groups={"one": 1, "more": range(2, 9)})
        self.cover.cross("table", "groups")

    def on_reset(self) -> None:
        self.half_in_use = 0

    def write_entry(self, write: Beat) -> None:
        half, index = divmod(write.address, TABLE_SEGMENTS)
        self.check(half, 1 - self.half_in_use, "the half being written")
        self.tables[half][index] = write.entry

    def take_group(self, group: Beat) -> None:
        self.half_in_use = group.table_select
        self.groups.actual(group | {"table": list(self.tables[group.table_select])})

    def queue(self, use_table: bool, groups: int) -> None:
        parameters, table = (self.rng.randrange(2**18 - 200) for _ in range(2))
        entries = {"table": as_words(self.memory.dump_bytes(table, TABLE_WORDS), 4)}
        for group in range(groups):
            words = self.memory.dump(parameters + group * GROUP_PARAMETER_WORDS, LANES + 1)
            layer = words.pop() % (1 << LAYER_PARAMETERS.width)
            expected = {"channels": pack_lanes(words, WORD_BITS), "layer": layer}
            self.groups.expect(expected | (entries if use_table else {}))
        self.cover.sample(table=use_table, groups=groups)
        job = {"parameters": parameters, "table_address": table, "groups": groups}
        self.jobs.queue([PARAMETER_JOB.pack(use_table=use_table, **job)])


class RandomJobs(BenchTest[LoaderEnv]):
    """Jobs with and without tables, back to back."""

    async def stimulus(self) -> None:
        sizes = (1, 1, 3, 8, 2, 1)
        for groups in sizes:
            for use_table in self.rng.sample([False, True], 2):
                self.env.queue(use_table, groups)
        await self.drain()
        self.check(self.env.entries.monitor.count, len(sizes) * TABLE_SEGMENTS, "entries written")


class SlowConsumer(BenchTest[LoaderEnv]):
    """After a wait for the first job, each table waits until the group before it is taken."""

    async def stimulus(self) -> None:
        self.full_speed()
        await self.clock.cycles(5)
        for _ in range(3):
            self.env.queue(use_table=True, groups=1)
        for _ in range(3):
            with self.env.sink.stalled():
                await self.clock.cycles(700)
            await self.env.sink.receive(1)


class ResetUnderTraffic(BenchTest[LoaderEnv]):
    """Neither half a table nor half a group outlives a reset."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic, longest=200)

    async def traffic(self) -> None:
        self.env.queue(use_table=False, groups=2)
        self.env.queue(use_table=True, groups=1)
        await self.drain()
