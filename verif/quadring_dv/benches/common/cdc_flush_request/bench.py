"""Every reset and clear reaches the far side, which is never flushed behind the near one's back."""

from cocotb.triggers import Timer

from quadring_dv import BOOL, Bench, BenchTest, ClockDomain, Covergroup, Env
from quadring_dv.benches._shared.promises import throughout, within

BENCH = Bench()

NOTICE_CYCLES = 3
FLUSH_CYCLES = 20


class FlushEnv(Env):
    def build_phase(self) -> None:
        self.near = ClockDomain("near_clk_i", self)
        self.far = ClockDomain("far_clk_i", self)
        self.cover = Covergroup("request", self, by=["reset", "clear"], in_flush=BOOL)
        self.cover.cross("by", "in_flush")
        self.far.each_cycle(self.check_far_side)

    def check_far_side(self) -> None:
        if self.pins.far_flush_o:
            self.check(self.pins.near_flush_o, 1, "near_flush_o during the far side's flush")


class _Requests(BenchTest[FlushEnv]):
    far_period_ns: float
    timeout_cycles = 100_000

    def configure(self) -> None:
        self.env.far.period_ns = self.far_period_ns
        self.slower = max(self.env.near, self.env.far, key=lambda clock: clock.period_ns)

    async def request(self, by: str, cycles: int = 1) -> None:
        env, pins = self.env, self.pins
        await env.near.cycles(1)
        env.cover.sample(by=by, in_flush=pins.near_flush_o)
        if by == "reset":
            await env.near.reset(cycles - 1)
        else:
            pins.near_clear_i = 1
            await throughout(env.near, cycles, lambda: pins.near_flush_o, "a flush in the clear")
            pins.near_clear_i = 0
        await Timer(1, "ps")

    async def flush_ends(self) -> None:
        pins = self.pins
        await within(self.slower, FLUSH_CYCLES, lambda: not pins.near_flush_o, "the flush's end")
        await throughout(self.slower, 8, lambda: not pins.near_flush_o, "no second flush")

    async def stimulus(self) -> None:
        env, pins = self.env, self.pins
        await self.flush_ends()
        for by in "reset", "clear":
            await self.request(by)
            await within(env.far, NOTICE_CYCLES, lambda: pins.far_flush_o, "the far side's flush")
            await self.flush_ends()

            # The far side stays in the flush for as long as its cause does.
            holding = self.start(self.request(by, round(40 * self.slower.period_ns / 10)))
            await self.slower.cycles(8)
            await throughout(self.slower, 28, lambda: pins.far_flush_o, f"a flush in a long {by}")
            await holding
            await self.flush_ends()

        # A second request comes at every point of the first one's flush.
        for gap in range(1, round(12 * self.slower.period_ns / 10)):
            for by in "reset", "clear":
                await self.request("clear")
                await env.near.cycles(gap)
                await self.request(by)
                await self.flush_ends()


class SlowFarSide(_Requests):
    """The far clock is about five times slower, so it can miss a short pulse."""

    far_period_ns = 49.3


class FastFarSide(_Requests):
    """The far clock is about four times faster."""

    far_period_ns = 2.7
