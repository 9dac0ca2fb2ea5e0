"""Each address yields its word, or zeros if it is skipped, in order and beside its tag."""

from quadring.spec.machine import ADDRESS_BITS, SRAM_READ_LATENCY
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    Memory,
    ReadPort,
    Scoreboard,
    StreamSink,
    StreamSource,
    random_words,
    reset_under_traffic,
    runs_from,
    transfer_cycles,
)

BENCH = Bench(configs=[Config(TagWidth=5), Config(TagWidth=1)])


class ReadEnv(Env):
    def build_phase(self) -> None:
        self.memory = Memory("memory", self)
        self.source = StreamSource("in", self)
        self.sink = StreamSink("out", self)
        self.reads, self.words = Scoreboard("reads", self), Scoreboard("words", self)
        ReadPort("sram", self, self.memory, latency=SRAM_READ_LATENCY).observe(self.reads.actual)
        self.sink.observe(self.words.actual)
        self.cover = Covergroup("offer", self, skip=BOOL, taken=BOOL)
        self.cover.cross("skip", "taken")
        self.clock.each_cycle(self.sample_offer)

    def sample_offer(self) -> None:
        if self.pins.in_valid_i:
            self.cover.sample(skip=self.pins.in_skip_i, taken=self.source.monitor.fired)


class ReadTest(BenchTest[ReadEnv]):
    async def traffic(self, count: int = 300) -> None:
        env, rng, tag_bits = self.env, self.rng, self.parameter("TagWidth")
        for address in random_words(rng, count, ADDRESS_BITS):
            skip, tag = rng.random() < 0.3, rng.getrandbits(tag_bits)
            env.source.queue([{"address": address, "skip": skip, "tag": tag}])
            env.words.expect({"data": 0 if skip else env.memory[address], "tag": tag})
            if not skip:
                env.reads.expect({"addr": address})
        await self.drain()


class BackToBack(ReadTest):
    """With no stalls, one address is taken every cycle."""

    async def stimulus(self) -> None:
        self.full_speed()
        await self.clock.cycles(1)
        taken = transfer_cycles(self.env.source)
        await self.traffic(100)
        self.check(taken, runs_from(taken[0], [100]), "cycles of the addresses")


class StallsAndResets(ReadTest):
    """No word is lost behind a long stall, and none outlives a reset."""

    async def stimulus(self) -> None:
        with self.env.sink.stalled():
            stalled = self.start(self.traffic(60))
            await self.clock.cycles(100)
        await stalled
        await reset_under_traffic(self, self.traffic)
