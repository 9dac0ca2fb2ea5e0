from quadring_dv import Bench, BenchTest, Config, Env, Scoreboard, StreamSink, StreamSource

BENCH = Bench(search=["../rtl"], configs=[Config(Ports=2, Width=12, only="verilator")])


class MergerEnv(Env):
    def build_phase(self):
        self.sources = [StreamSource(f"in[{n}]", self) for n in range(self.parameter("Ports"))]
        self.words = Scoreboard("words", self)
        for source in self.sources:
            source.observe(self.words.expect)
        StreamSink("out", self).observe(self.words.actual)


class BothPorts(BenchTest[MergerEnv]):
    async def stimulus(self):
        self.env.sources[0].queue(range(4000, 4030))
        await self.env.sources[1].send(range(30))
        await self.drain()
        self.check(len(self.dut.last_word), 12, "width of a port that follows an interface's")
