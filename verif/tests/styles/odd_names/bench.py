from quadring_dv import Bench, BenchTest, ClockDomain, Env, Scoreboard, StreamSink, StreamSource

BENCH = Bench(sources=["../rtl/odd_*.v"])


class OddEnv(Env):
    def build_phase(self):
        ClockDomain("tick", self)
        ports = {"valid": "push", "ready": "room", "data": "word"}
        self.source = StreamSource("in", self, ports=ports)
        self.words = Scoreboard("words", self)
        self.source.observe(self.words.expect)
        StreamSink("a", self, naming="{field}_{name}").observe(self.words.actual)


class InOrder(BenchTest[OddEnv]):
    async def stimulus(self):
        self.pins.slow_clock = 0
        await self.env.source.send(list(range(60)))
