from quadring_dv import (
    Beat,
    Bench,
    BenchTest,
    Env,
    Scoreboard,
    StreamSink,
    StreamSource,
    reset_under_traffic,
)

BENCH = Bench(sources="../rtl/axis_stage.v")


class StageEnv(Env):
    def build_phase(self):
        self.source = StreamSource("s_axis", self)
        self.sink = StreamSink("m_axis", self, fields=["data", "keep"])
        self.bytes = Scoreboard("bytes", self)
        self.source.observe(lambda beat: self.bytes.expect(kept(beat)))
        self.sink.observe(lambda beat: self.bytes.actual(kept(beat)))


def kept(beat):
    return beat.data if beat.keep == 3 else beat.data & 0xFF


class WithAgents(BenchTest[StageEnv]):
    timeout_cycles = 3000

    async def stimulus(self):
        self.check([*self.env.source.bus.payload], ["data", "keep", "last"], "fields")
        beats = [Beat(data=n * 999, keep=self.rng.choice([1, 3]), last=n % 2) for n in range(40)]
        await reset_under_traffic(self, lambda: self.env.source.send(beats))


class WithoutAgents(BenchTest):
    async def stimulus(self):
        for keep in (1, 3):
            self.pins.s_axis_tkeep, self.pins.s_axis_tvalid = keep, 1
            await self.clock.cycles(3)
            self.pins.m_axis_tready = 1
            await self.clock.cycles(1)
            self.pins.m_axis_tready = 0
        self.check(self.pins.rst, 0, "rst")
