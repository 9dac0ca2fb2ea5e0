from quadring_dv import (
    Beat,
    Bench,
    BenchTest,
    Config,
    Env,
    Fsm,
    Memory,
    ReadPort,
    Scoreboard,
    StreamSink,
    StreamSource,
    WritePort,
)

ARCS = {"Idle": ["Read"], "Read": ["Wait"], "Wait": ["Write"], "Write": ["Idle"]}
BENCH = Bench(
    configs=[Config(Latency=1), Config(Latency=3)], fsms=[Fsm("gen_lane[0].state_q", ARCS)]
)


class Words:
    def pack(self, **fields):
        return fields["source"] | fields["target"] << 8

    def unpack(self, value):
        return {"source": value & 255, "target": value >> 8}


class CopierEnv(Env):
    def build_phase(self):
        self.memory = Memory("memory", self, size=256)
        self.tags = Scoreboard("tags", self, key=lambda tag: tag % 2)
        self.commands = []
        for lane in range(2):
            source = StreamSource("copy", self, lane=lane, layouts={"words": Words()})
            source.observe(lambda command: self.tags.expect(command.tag))
            self.commands.append(source)
            StreamSink("done", self, lane=lane).observe(self.tags.actual)
            ReadPort("rd", self, self.memory, lane=lane, latency=self.parameter("Latency"))
            WritePort("wr", self, self.memory, lane=lane)


class CopiesEveryWord(BenchTest[CopierEnv]):
    async def stimulus(self):
        data = self.rng.randbytes(16 * 100)
        self.env.memory.load_bytes(0, data)
        for word in range(100):
            command = Beat(words={"source": word, "target": 128 + word}, tag=word % 16)
            self.env.commands[word % 2].queue([command])
        await self.drain()
        self.check(self.env.memory.dump_bytes(128, 100), data, "copy")
