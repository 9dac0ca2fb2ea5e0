"""Each burst carries its words from the SRAM, or no strobes once it is given up."""

from collections import deque

from quadring.spec.external import BURST_WORDS, BURSTS_IN_FLIGHT
from quadring.spec.machine import SRAM_READ_LATENCY, WORD_BYTES
from quadring_dv import (
    Beat,
    Bench,
    Covergroup,
    Memory,
    ReadPort,
    StreamSink,
    StreamSource,
    reset_under_traffic,
    runs_from,
    transfer_cycles,
)
from quadring_dv.benches._shared.burst_engine import ERRORS, BurstEnv, BurstTest
from quadring_dv.benches._shared.promises import throughout, within

BENCH = Bench()
ALL_STROBES = (1 << WORD_BYTES) - 1
ANSWER_CYCLES = 2  # from a response to `done_o`, and to the halt after an error


class SpillEnv(BurstEnv):
    def build_phase(self) -> None:
        self.watch("axi_aw")
        self.beats, self.responses = StreamSink("axi_w", self), StreamSource("axi_b", self)
        self.memory = Memory("memory", self)
        self.sram = ReadPort("sram", self, self.memory, latency=SRAM_READ_LATENCY, may_retract=True)
        self.address_sink.observe(self.take_address)
        self.responses.observe(self.take_response)
        self.cover = Covergroup("burst", self, padded=["no beat", "some beats", "every beat"])
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        super().on_reset()
        self.addressed = self.filled = self.answered = self.padded = 0
        self.is_new_beat, self.may_strobe = True, False
        self.errors: deque[int] = deque()  # the next responses
        self.halt_cycle: int | None = None

    def take_address(self, _: Beat) -> None:
        self.addressed += 1

    def take_response(self, response: int) -> None:
        burst = self.open.popleft()
        if response and burst.is_live and not self.has_failed:
            self.has_failed, self.halt_cycle = True, self.clock.cycle + ANSWER_CYCLES
        if burst.is_live and burst.ends_uop and not self.has_failed:
            self.done_cycles.append(self.clock.cycle + ANSWER_CYCLES)

    def check_beat(self) -> None:
        """As it is first offered. It was made in the cycle before."""
        pins = self.pins
        burst = next(each for each in self.open if each.beats < each.words)
        word = self.memory[burst.sram + burst.beats]
        expected = [word, ALL_STROBES] if self.may_strobe else [0, 0]
        burst.beats += 1
        self.padded += not self.may_strobe
        self.check([pins.axi_wdata_o, pins.axi_wstrb_o], expected, "the data and the strobes")
        self.check(pins.axi_wlast_o, burst.beats == burst.words, "WLAST")
        if burst.beats == burst.words:
            share = "every beat" if self.padded == burst.words else "some beats"
            self.cover.sample(padded=share if self.padded else "no beat")
            self.padded = 0

    def follow(self) -> None:
        pins = self.pins
        if pins.axi_wvalid_o and self.is_new_beat:
            self.check_beat()
        self.is_new_beat = not pins.axi_wvalid_o or self.beats.monitor.fired
        self.filled += self.beats.monitor.fired and pins.axi_wlast_o
        while self.answered < min(self.addressed, self.filled):
            self.responses.queue([self.errors.popleft() if self.errors else 0])
            self.answered += 1
        self.check_flags()
        if pins.abort_i:
            self.done_cycles.clear()
            self.halt_cycle = None
        if self.halt_cycle == self.clock.cycle:
            self.kill_open_bursts()
        self.may_strobe = all(burst.is_live for burst in self.open)


class StallsAndResets(BurstTest[SpillEnv]):
    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)


class InFlight(BurstTest[SpillEnv]):
    """A word leaves in each cycle, until the most bursts await their responses."""

    async def stimulus(self) -> None:
        env, pins = self.env, self.pins
        self.full_speed()
        sent = transfer_cycles(env.beats)
        with env.responses.stalled():
            self.queue(BURSTS_IN_FLIGHT + 2, BURST_WORDS)
            await self.clock.cycles((BURSTS_IN_FLIGHT + 3) * BURST_WORDS)
            words = BURSTS_IN_FLIGHT * BURST_WORDS
            self.check(sent, runs_from(sent[0], [words]), "the beats' cycles")
            self.check([pins.busy_o, pins.waits_o], [1, 1], "busy, and waiting for a response")
        await within(self.clock, 3, lambda: not pins.waits_o, "the first response")
        await self.drain()


class WhoIsAwaited(BurstTest[SpillEnv]):
    """Only a memory that takes no beat counts as awaited. Beats do not wait for AWREADY."""

    async def stimulus(self) -> None:
        env, pins = self.env, self.pins
        self.full_speed()
        with env.address_sink.stalled():
            with env.beats.stalled():
                with env.sram.stalled():
                    self.queue(1, BURST_WORDS)
                    await throughout(self.clock, 12, lambda: not pins.waits_o, "a stalled SRAM")
                await within(self.clock, 12, lambda: pins.waits_o, "a stalled W channel")
                await throughout(self.clock, 12, lambda: pins.waits_o, "a stalled W channel")
            await self.clock.until(lambda: env.beats.monitor.fired)
            await throughout(self.clock, 8, lambda: not pins.waits_o, "beats that move")
            await within(self.clock, 20, lambda: env.filled and pins.waits_o, "a stalled address")


class Aborts(BurstTest[SpillEnv]):
    """At any moment. The open bursts are padded, even if they fail, and later ones are whole."""

    async def stimulus(self) -> None:
        await self.abort_at_any_moment(lambda: self.env.errors.append(ERRORS[-1]))


class Errors(BurstTest[SpillEnv]):
    """No UOP completes with a failed burst, or after one."""

    async def stimulus(self) -> None:
        for error in ERRORS * 3:
            self.env.errors += [0] * self.rng.randrange(3) + [error]
            self.queue(6)
            await self.halts_until_aborted()
