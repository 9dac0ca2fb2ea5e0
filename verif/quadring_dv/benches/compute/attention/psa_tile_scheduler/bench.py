"""Every output is compared on every cycle, under random issues and writes."""

from typing import Any

from quadring.spec.kernels import ATTENTION_BODY, MAX_HEADS, PASS_JOB, Pass
from quadring.spec.machine import FRAME_BITS, GROUP_BITS, ROW_BITS
from quadring.spec.uop import UOP
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Covergroup,
    Env,
    Fsm,
    StreamSource,
    reset_under_traffic,
)
from quadring_dv.benches._shared.attention_passes import pass_jobs

BENCH = Bench(fsms=[Fsm("state_q", {"Idle": ["Offer"], "Offer": ["Finish"], "Finish": ["Idle"]})])


class SchedulerEnv(Env):
    def build_phase(self) -> None:
        self.starts = StreamSource("start", self, layouts={"uop": UOP})
        self.offers = Covergroup("offer", self, kind=list(Pass), issued=BOOL, unwritten=BOOL)
        self.offers.cross("kind", "issued")
        self.clock.each_cycle(self.step)

    def on_reset(self) -> None:
        self.passes: list[dict[str, Any]] = []
        self.unwritten = 0
        self.running = False
        self.pins.issue_i = self.pins.written_i = 0

    def backlog(self) -> str | None:
        return f"a UOP is still running, in phase {self.phase}" if self.running else None

    @property
    def phase(self) -> str:
        if not self.running:
            return "idle"
        if not self.passes:
            return "finishing" if self.unwritten else "done"
        kind: Pass = self.passes[0]["kind"]
        return "held" if kind in (Pass.MIX, Pass.PRODUCT) and self.unwritten else kind.name

    def step(self) -> None:
        self.compare()
        self.advance()
        pins, rng = self.pins, self.rng
        pins.issue_i = self.phase in Pass.__members__ and rng.random() < 0.5
        pins.written_i = self.unwritten > 0 and rng.random() < 0.3

    def compare(self) -> None:
        phase, pins = self.phase, self.pins
        expected = {
            "start_ready_o": phase == "idle",
            "pass_valid_o": bool(self.passes),
            "finishing_o": phase in ("finishing", "done"),
            "done_o": phase == "done",
        }
        if self.passes:
            expected["released_o"] = phase != "held"
            self.check(PASS_JOB.unpack(pins.pass_job_o), self.passes[0], "the pass on offer")
            kind = self.passes[0]["kind"]
            self.offers.sample(kind=kind, issued=pins.issue_i, unwritten=self.unwritten > 0)
        self.check({name: getattr(pins, name) for name in expected}, expected, f"in {phase}, pins")

    def advance(self) -> None:
        phase, pins = self.phase, self.pins
        if self.starts.monitor.fired:
            uop = UOP.unpack(pins.start_uop_i)
            self.running = True
            rows = range(uop["row"], uop["row"] + uop["rows"])
            self.passes = pass_jobs(ATTENTION_BODY.unpack(uop["body"]), pins.start_frame_i, rows)
        if pins.issue_i:
            self.unwritten += self.passes.pop(0)["kind"] != Pass.MAXIMUM
        self.unwritten -= pins.written_i
        self.running &= phase != "done"


class SchedulerTest(BenchTest[SchedulerEnv]):
    async def run_uop(self, heads: int) -> None:
        rng, most_groups = self.rng, ((1 << GROUP_BITS) - 1) // heads
        body = ATTENTION_BODY.unpack(rng.getrandbits(ATTENTION_BODY.width)) | {"heads": heads}
        body |= {name: rng.randint(1, most_groups) for name in ("key_groups", "value_groups")}
        body["product"] = heads < MAX_HEADS and rng.random() < 0.3
        uop = {name: rng.getrandbits(ROW_BITS) for name in ("row", "rows")}
        uop["body"] = ATTENTION_BODY.pack(**body)
        await self.env.starts.send([{"uop": uop, "frame": rng.getrandbits(FRAME_BITS)}])


class EveryPass(SchedulerTest):
    """UOPs follow at once or after a rest, and each runs every pass of every head."""

    async def stimulus(self) -> None:
        rng = self.rng
        for heads in (1, MAX_HEADS, 2):
            await self.run_uop(heads)
        await self.drain()
        for _ in range(40):
            await self.run_uop(rng.randint(1, 3))
            if rng.random() < 0.2:
                await self.drain()


class ResetUnderTraffic(SchedulerTest):
    """Neither a UOP nor its unwritten passes outlive a reset."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic, longest=30)

    async def traffic(self) -> None:
        for _ in range(4):
            await self.run_uop(heads=2)
