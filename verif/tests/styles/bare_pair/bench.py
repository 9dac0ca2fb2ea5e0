from quadring_dv import Bench, BenchTest, Env, Scoreboard, StreamMonitor, StreamSink, StreamSource

BENCH = Bench(search=["../rtl"], includes=["../rtl/include"], probes=["u_first"])


class PairEnv(Env):
    def build_phase(self):
        self.source = StreamSource("", self)
        self.sink = StreamSink("", self, waits_for_valid=True)
        middle = StreamMonitor("", self, instance="u_first")
        for name, watcher in (("middle", middle), ("end", self.sink)):
            scoreboard = Scoreboard(name, self)
            self.source.observe(scoreboard.expect)
            watcher.observe(scoreboard.actual)


class InOrder(BenchTest[PairEnv]):
    async def stimulus(self):
        await self.env.source.send(list(range(60)))
