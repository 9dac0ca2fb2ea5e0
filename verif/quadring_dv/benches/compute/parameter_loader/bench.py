"""Groups come out as they lie in SRAM, each with a table half that holds its own layer's table."""

from collections import deque

from quadring.spec.compute import (
    GROUP_PARAMETER_WORDS,
    LAYER_PARAMETERS,
    PARAMETER_JOB,
    TABLE_WORDS,
)
from quadring.spec.link import word_bytes
from quadring.spec.machine import SRAM_READ_LATENCY, TABLE_SEGMENTS, WORD_BITS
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
        self.words: dict[int, int] = {}
        port = ReadPort("sram", self, Memory("memory", self), latency=SRAM_READ_LATENCY)
        port.observe_answers(lambda read: self.words.update({read.addr: read.rdata}))
        self.jobs = StreamSource("job", self, layouts={"job": PARAMETER_JOB})
        self.jobs.observe(self.take_job)
        self.entries = StreamSink("table", self)
        self.entries.observe(self.write_entry)
        self.sink = StreamSink("group", self)
        self.sink.observe(self.take_group)
        self.tables = [[0] * TABLE_SEGMENTS for _ in range(2)]
        self.cover = Covergroup("jobs", self, table=BOOL, groups={"one": 1, "more": range(2, 9)})
        self.cover.cross("table", "groups")

    def on_reset(self) -> None:
        self.half_in_use = 0
        self.due: deque[tuple[Beat, int]] = deque()  # each group to come, with its job

    def backlog(self) -> str | None:
        """In a die, the parameters of the next frame's first band wait for ever."""
        return f"{len(self.due)} groups are to come" if self.due and not self.is_passive else None

    def take_job(self, job: Beat) -> None:
        self.due += ((job, group) for group in range(job.groups))
        self.cover.sample(table=job.use_table, groups=job.groups)

    def read(self, address: int, count: int) -> list[int]:
        unread = [at for at in range(address, address + count) if at not in self.words]
        self.check(unread, [], "words that were needed and not read")
        return [self.words[address + n] for n in range(count)]

    def write_entry(self, write: Beat) -> None:
        half, index = divmod(write.address, TABLE_SEGMENTS)
        self.check(half, 1 - self.half_in_use, "the half being written")
        self.tables[half][index] = write.entry

    def take_group(self, group: Beat) -> None:
        self.half_in_use = group.table_select
        job, number = self.due.popleft()
        start = job.parameters + number * GROUP_PARAMETER_WORDS
        *channels, layer = self.read(start, GROUP_PARAMETER_WORDS)
        layer %= 1 << LAYER_PARAMETERS.width
        self.check(group, {"channels": pack_lanes(channels, WORD_BITS), "layer": layer}, "group")
        if job.use_table:
            entries = as_words(word_bytes(self.read(job.table_address, TABLE_WORDS)), 4)
            self.check(self.tables[group.table_select], entries, "the group's table")

    def queue(self, use_table: bool, groups: int) -> None:
        parameters, table = (self.rng.randrange(2**18 - 200) for _ in range(2))
        job = {"parameters": parameters, "table_address": table, "groups": groups}
        self.jobs.queue([job | {"use_table": use_table}])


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
