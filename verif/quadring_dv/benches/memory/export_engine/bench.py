"""A band leaves as the machine model reads it, one at a time and each with its message."""

import numpy as np

from quadring.spec.machine import LANES, SRAM_READ_LATENCY
from quadring.spec.uop import MESSAGE
from quadring_dv import (
    BOOL,
    Beat,
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    Memory,
    ReadPort,
    Scoreboard,
    StreamSink,
    reset_under_traffic,
)
from quadring_dv.benches._shared.ring_bands import RingBand, TransferUops, as_words, random_ring
from quadring_dv.benches._shared.uop_head import offer_uop

BENCH = Bench(configs=[Config(PixelMajor=0), Config(PixelMajor=1)])


class ExportEnv(Env):
    def build_phase(self) -> None:
        self.uops = TransferUops("bands", self)
        self.memory = Memory("memory", self)
        ReadPort("sram", self, self.memory, latency=SRAM_READ_LATENCY)
        self.link = StreamSink("message", self, layouts={"data": MESSAGE})
        self.sink = StreamSink("out", self)
        self.messages, self.words = Scoreboard("messages", self), Scoreboard("words", self)
        self.link.observe(self.messages.actual)
        self.sink.observe(self.take_word)
        self.cover = Covergroup("uop", self, last=BOOL, message_outlasts_band=BOOL)
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.band_open = self.message_due = False
        self.pins.head_valid_i = self.pins.issue_valid_i = 0

    def take_word(self, word: Beat) -> None:
        self.words.actual(word | {"done": self.pins.done_o})

    def follow(self) -> None:
        pins = self.pins
        self.check(pins.message_valid_o, self.message_due, "message_valid_o")
        if not self.sink.monitor.fired:
            self.check(pins.done_o, 0, "done_o without a word")
        if self.band_open or self.message_due:
            self.check(pins.issue_ready_o, 0, "issue_ready_o during a band")
        self.message_due &= not self.link.monitor.fired
        if pins.done_o:
            self.band_open = False
            self.cover.sample(message_outlasts_band=self.message_due)
        if pins.issue_valid_i and pins.issue_ready_o:
            self.band_open = self.message_due = True

    def stream_of(self, band: RingBand) -> list[int]:
        if not band.pixel_major:
            return [self.memory[address] for address in band.addresses()]
        addresses = band.ring.addresses(band.frame, band.rows)
        data = b"".join(self.memory.dump_bytes(int(address), 1) for address in addresses.flat)
        words = np.frombuffer(data, np.int8).reshape(*addresses.shape, LANES)
        return as_words(band.ring.pixels_of(words).tobytes())


class ExportTest(BenchTest[ExportEnv]):
    async def traffic(self, bands: int = 30) -> None:
        env, rng = self.env, self.rng
        for _ in range(bands):
            band = RingBand.draw(rng, random_ring(rng), bool(self.parameter("PixelMajor")))
            uop, body = env.uops.uop_for(rng, band)
            *others, final = env.stream_of(band)
            env.words.expect_all({"data": word, "last": 0, "done": 0} for word in others)
            env.words.expect({"data": final, "last": body["last"], "done": 1})
            env.messages.expect(
                {
                    "dies": body["dies"],
                    "descriptor": body["remote_descriptor"],
                    "frame": band.frame,
                    "row": band.rows.start,
                    "groups": band.ring.groups,
                    "words": band.words,
                    "signal": body["remote_signal"],
                }
            )
            env.cover.sample(last=body["last"])
            await offer_uop(self, uop, band.frame, rng.choice([0, 0, 25]))


class SlowLink(ExportTest):
    """The next band waits for a message that is taken long after its words."""

    async def stimulus(self) -> None:
        self.full_speed()
        self.env.link.rate = 0.02
        await self.traffic(12)


class StallsAndResets(ExportTest):
    """Every side stalls at random. A reset drops the open band and its message."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)
