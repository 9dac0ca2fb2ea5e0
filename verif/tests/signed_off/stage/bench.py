"""A bench that meets every target, for tests that spoil it in one way each."""

from quadring_dv import Bench, BenchTest, Covergroup, Env, Fsm, Scoreboard, StreamSink, StreamSource

BENCH = Bench(fsms=[Fsm("full_q", {"Empty": ["Full"], "Full": ["Empty"]})])


class StageEnv(Env):
    def build_phase(self):
        self.writer = StreamSource("in", self)
        self.reader = StreamSink("out", self)
        self.words = Scoreboard("words", self)
        self.cover = Covergroup("word", self, value={"low": range(8), "high": range(8, 16)})

    def connect_phase(self):
        self.writer.observe(lambda word: self.words.expect((word + 1) % 16))
        self.writer.observe(lambda word: self.cover.sample(value=word))
        self.reader.observe(self.words.actual)


class Low(BenchTest[StageEnv]):
    async def stimulus(self):
        await self.env.writer.send([*range(8)] * 4)


class High(BenchTest[StageEnv]):
    async def stimulus(self):
        await self.env.writer.send([*range(8, 16)] * 4)
