"""Each good beat lands at its burst's next address, and no other is ever written."""

from collections import deque
from itertools import product

from quadring.spec.external import BURST_WORDS, BURSTS_IN_FLIGHT
from quadring.spec.machine import WORD_BITS
from quadring_dv import (
    Beat,
    Bench,
    Covergroup,
    Memory,
    StreamSource,
    WritePort,
    reset_under_traffic,
    runs_from,
    transfer_cycles,
)
from quadring_dv.benches._shared.burst_engine import ERRORS, BurstEnv, BurstTest
from quadring_dv.benches._shared.promises import throughout, within

# The bench plays a memory that breaks these two rules on purpose.
BENCH = Bench(allowed_errors=["axi_rresp is EXOKAY", "axi_rlast is not on the last beat"])


class FetchEnv(BurstEnv):
    def build_phase(self) -> None:
        self.watch("axi_ar")
        self.beats = StreamSource("axi_r", self)
        self.sram = WritePort("sram", self, Memory("memory", self), may_retract=True)
        self.address_sink.observe(self.answer)
        self.beats.observe(self.take_beat)
        self.sram.observe(self.take_write)
        self.cover = Covergroup("abort", self, during=["an address", "a burst", "a write"])
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        super().on_reset()
        self.writes: deque[tuple[Beat, bool]] = deque()  # each with whether it ends a UOP
        self.spoil: tuple[int, int] | None = None  # a beat of the next burst, and its response

    def backlog(self) -> str | None:
        return f"{len(self.writes)} words are unwritten" if self.writes else super().backlog()

    def answer(self, address: Beat) -> None:
        beats = [
            Beat(data=self.rng.getrandbits(WORD_BITS), resp=0, last=beat == address.len)
            for beat in range(address.len + 1)
        ]
        if self.spoil:
            (beat, response), self.spoil = self.spoil, None
            beats[beat]["resp"] = response
        self.beats.queue(beats)

    def take_beat(self, beat: Beat) -> None:
        burst = self.open[0]
        if beat.resp and burst.is_live:
            self.has_failed = True
        burst.beats += 1
        if burst.is_live and not self.has_failed:
            write = Beat(addr=burst.sram + burst.beats - 1, wdata=beat.data)
            self.writes.append((write, bool(beat.last and burst.ends_uop)))
        if beat.last:
            self.open.popleft()

    def take_write(self, write: Beat) -> None:
        self.check(bool(self.writes) and not self.pins.abort_i, True, "a word is due")
        expected, ends_uop = self.writes.popleft()
        self.check(write, expected, "the write")
        if ends_uop:
            self.done_cycles.append(self.clock.cycle + 1)

    def follow(self) -> None:
        if self.pins.abort_i:
            states = {"an address": self.pins.axi_arvalid_o, "a write": self.writes}
            states["a burst"] = self.open and self.open[0].beats
            for state in (state for state, holds in states.items() if holds):
                self.cover.sample(during=state)
            self.writes.clear()
        self.check_flags()


class StallsAndResets(BurstTest[FetchEnv]):
    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)


class InFlight(BurstTest[FetchEnv]):
    """A slow memory is asked for the most bursts. Their words are then written one per cycle."""

    async def stimulus(self) -> None:
        env, pins, count = self.env, self.pins, BURSTS_IN_FLIGHT + 4
        self.full_speed()
        written = transfer_cycles(env.sram)
        with env.sram.stalled():
            with env.beats.stalled():
                self.queue(count, BURST_WORDS)
                await self.clock.cycles(3 * count)
                self.check(len(env.open), BURSTS_IN_FLIGHT, "open bursts")
                self.check([pins.busy_o, pins.waits_o], [1, 1], "busy, and waiting for the memory")
            await within(self.clock, 4, lambda: not pins.waits_o, "the first word")
            await throughout(self.clock, 8, lambda: not pins.waits_o, "only the SRAM is awaited")
        await self.drain()
        self.check(written, runs_from(written[0], [count * BURST_WORDS]), "the writes' cycles")


class Aborts(BurstTest[FetchEnv]):
    """At any moment. The open bursts are drained, even if they fail, and later ones are whole."""

    async def stimulus(self) -> None:
        await self.abort_at_any_moment(self.fail_a_beat)

    def fail_a_beat(self) -> None:
        self.env.spoil = 0, ERRORS[-1]


class Errors(BurstTest[FetchEnv]):
    """A failed beat is not written, nor is any after it."""

    async def stimulus(self) -> None:
        for self.env.spoil in product((0, 3, 7), ERRORS):
            self.queue(3, words=8)
            await self.halts_until_aborted()


class WrongLast(BurstTest[FetchEnv]):
    """RLAST on a beat that is not the last counts as an error."""

    async def stimulus(self) -> None:
        env = self.env
        with env.beats.stalled():
            self.queue(1, words=2)
            await self.clock.until(lambda: env.beats.unsent)
            env.beats.clear()
            env.beats.queue([Beat(last=1)])
            env.has_failed = True
        await self.clock.until(lambda: self.pins.error_o)
        self.check(env.sram.count, 0, "words written")
