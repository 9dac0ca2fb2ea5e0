"""A band leaves in the order of its ring's words, one at a time and each with its message."""

from collections import deque

from quadring.spec.machine import SRAM_READ_LATENCY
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
from quadring_dv.benches._shared.ring_bands import RingBand, TransferUops, head_body, random_ring
from quadring_dv.benches._shared.seen_operands import SeenOperands
from quadring_dv.benches._shared.uop_head import offer_uop

BENCH = Bench(configs=[Config(PixelMajor=0), Config(PixelMajor=1)])


class ExportEnv(Env):
    def build_phase(self) -> None:
        self.uops = TransferUops("bands", self)
        port = ReadPort("sram", self, Memory("memory", self), latency=SRAM_READ_LATENCY)
        self.operands = SeenOperands("operands", self, [port])
        self.link = StreamSink("message", self, layouts={"data": MESSAGE})
        self.sink = StreamSink("out", self)
        self.messages = Scoreboard("messages", self)
        self.link.observe(self.messages.actual)
        self.sink.observe(self.check_word)
        self.cover = Covergroup("uop", self, last=BOOL, message_outlasts_band=BOOL)
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.band_open = self.message_due = False
        self.addresses: deque[int] = deque()
        if not self.is_passive:
            self.pins.head_valid_i = self.pins.issue_valid_i = 0

    def backlog(self) -> str | None:
        return (
            f"{self.message_prefix}a band lacks {len(self.addresses)} words"
            if self.addresses
            else None
        )

    def check_word(self, word: Beat) -> None:
        self.check(bool(self.addresses), True, "a band is open for the word")
        data, ends = self.operands.word(self.addresses.popleft()), not self.addresses
        expected = {"data": data, "last": ends and self.is_last, "done": ends}
        self.check(word | {"done": self.pins.done_o}, expected, "the band's word")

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
            self.start_band()

    def start_band(self) -> None:
        band = RingBand.at_head(self.pins, self.operands, bool(self.parameter("PixelMajor")))
        body = head_body(self.pins)
        self.addresses, self.is_last = deque(band.addresses()), body["last"]
        self.messages.expect(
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
        self.cover.sample(last=body["last"])


class ExportTest(BenchTest[ExportEnv]):
    async def traffic(self, bands: int = 30) -> None:
        env, rng = self.env, self.rng
        for _ in range(bands):
            band = RingBand.draw(rng, random_ring(rng), bool(self.parameter("PixelMajor")))
            uop, _ = env.uops.uop_for(rng, band)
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
