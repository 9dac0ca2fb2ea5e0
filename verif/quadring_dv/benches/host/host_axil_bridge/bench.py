"""Each well-formed access reaches its target once, and every access is answered in order."""

from collections import deque
from functools import partial
from itertools import product

import cocotb
from cocotb.triggers import gather

from quadring.spec.machine import MAX_DIES
from quadring.spec.registers import DIE_STRIDE, HOST_REQUEST, HOST_RESPONSE
from quadring.spec.ring_registers import RING_BASE
from quadring_dv import (
    BOOL,
    AxiLiteMaster,
    AxiResponse,
    Beat,
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    Scoreboard,
    StreamSink,
    StreamSource,
    Transactor,
    find_signal,
    random_word,
)
from quadring_dv.benches._shared.sequences.host import AccessesAgainstStalls

PATIENCE = 511
BENCH = Bench(
    configs=[
        Config(Dies=1, Outstanding=2, Patience=PATIENCE),
        Config(Dies=2, Patience=PATIENCE),
        Config(Dies=4, Patience=PATIENCE),
    ]
)

WHOLE_WORD = 0b1111
OUTCOMES = {
    "done": AxiResponse.OKAY,
    "absent die": AxiResponse.DECERR,
    "unaligned": AxiResponse.SLVERR,
    "partial": AxiResponse.SLVERR,
    "refused": AxiResponse.SLVERR,
}


class BridgeEnv(Env):
    def build_phase(self) -> None:
        self.dies = self.parameter("Dies")
        lanes = range(self.dies + 1)
        self.bus = AxiLiteMaster("axil", self)
        self.inboxes = [StreamSink("request", self, lane=lane, may_retract=True) for lane in lanes]
        # Each die has a handshake of its own, but all see the same request.
        for inbox in self.inboxes:
            inbox.bus.payload["request"] = find_signal("request_o")
        self.outboxes = [StreamSource("response", self, lane=lane) for lane in lanes]
        self.requests = Scoreboard("requests", self, key=lambda request: request.write)
        self.accesses = Transactor("accesses", self, self.start_access)
        self.cover = Covergroup(
            "access",
            self,
            write=BOOL,
            outcome=OUTCOMES.keys(),
            die=lanes,
            leader=["address", "neither", "data"],
        )
        self.cover.cross("write", "outcome", ignore=lambda *bins: bins == ("no", "partial"))
        self.cover.cross("write", "die")

    def connect_phase(self) -> None:
        for die, inbox in enumerate(self.inboxes):
            inbox.observe(partial(self.serve, die))
        self.bus.aw.observe(self.sample_leader)

    def on_reset(self) -> None:
        self.answers: list[deque[int]] = [deque(), deque()]
        """What the dies will say to the coming reads, and to the coming writes."""

    def sample_leader(self, _: int) -> None:
        lead = self.bus.aw.monitor.count - self.bus.w.monitor.count - self.pins.axil_wvalid_i
        self.cover.sample(leader="address" if lead > 0 else "data" if lead < 0 else "neither")

    def serve(self, die: int, word: int) -> None:
        request = Beat(HOST_REQUEST.unpack(word), die=die)
        self.requests.actual(request)
        self.outboxes[die].queue([self.answers[request.write].popleft()])

    async def start_access(self, access: Beat) -> None:
        cocotb.start_soon(self.access(access.write, access.outcome))
        await self.clock.cycles(access.gap)

    def address_of(self, lane: int) -> int:
        return lane * DIE_STRIDE if lane < self.dies else RING_BASE

    async def access(self, write: bool, outcome: str = "done", die: int | None = None) -> None:
        rng = self.rng
        pages = [*range(self.dies), RING_BASE // DIE_STRIDE]
        die = rng.randrange(len(pages)) if die is None else die
        absent = [page for page in range(2 * MAX_DIES) if page not in pages]
        page = rng.choice(absent) if outcome == "absent die" else pages[die]
        offset = rng.randrange(0, DIE_STRIDE, 4) + (outcome == "unaligned") * rng.randint(1, 3)
        data = random_word(rng, 32)
        read_data = data if outcome == "done" and not write else 0
        self.cover.sample(write=write, outcome=outcome, die=die)
        if outcome in ("done", "refused"):
            self.requests.expect(Beat(write=write, die=die, offset=offset, data=data * write))
            self.answers[write].append(HOST_RESPONSE.pack(error=outcome != "done", data=read_data))
        address, response = page * DIE_STRIDE + offset, OUTCOMES[outcome]
        if write:
            strobe = rng.randrange(WHOLE_WORD) if outcome == "partial" else WHOLE_WORD
            await self.bus.write(address, data, strobe=strobe, expect=response)
        else:
            value = await self.bus.read(address, expect=response)
            if not self.clock.in_reset:
                self.check(value, read_data, f"the read of {address:#x}")


class BridgeTest(BenchTest[BridgeEnv]):
    async def random_accesses(self, count: int) -> None:
        accesses = []
        for _ in range(count):
            write = self.rng.random() < 0.5
            faults = ["unaligned", "refused", "absent die"] + ["partial"] * write
            outcome = self.rng.choice(faults) if self.rng.random() < 0.3 else "done"
            accesses.append(self.env.access(write, outcome))
        await gather(*accesses)


class RandomAccesses(BridgeTest):
    """Good and bad reads and writes overlap, while every channel and die stalls."""

    async def stimulus(self) -> None:
        await self.random_accesses(400)


class ConstrainedAccesses(BridgeTest):
    """A sequence of accesses overlaps with bursts of stalls on every channel that can stall."""

    async def stimulus(self) -> None:
        await AccessesAgainstStalls.run(self.env, outcomes=list(OUTCOMES))
        await self.clock.cycles(1)  # in which the last access starts


class BackToBack(BridgeTest):
    """One access is issued in each cycle, and neither reads nor writes starve the others."""

    async def stimulus(self) -> None:
        self.full_speed()
        for write in False, True:
            start = self.clock.cycle
            await gather(*(self.env.access(write) for _ in range(100)))
            if self.parameter("Outstanding") >= 8:
                self.check(self.clock.cycle - start <= 108, True, "100 accesses at full rate")
        order: list[int] = []
        for inbox in self.env.inboxes:
            inbox.observe(lambda word: order.append(HOST_REQUEST.unpack(word)["write"]))
        await gather(*(self.env.access(write) for write in 20 * [True] + 20 * [False]))
        self.check(order, 20 * [0, 1], "turns")


class SilentDies(BridgeTest):
    """Exactly `Outstanding` accesses precede the first answer, which does not wait for READY."""

    async def stimulus(self) -> None:
        self.full_speed()
        for outbox in self.env.outboxes:
            outbox.rate = 0
        accesses = [self.start(self.env.access(write=number % 2 == 0)) for number in range(40)]
        await self.clock.cycles(60)
        self.check(self.env.requests.matched, self.parameter("Outstanding"), "accesses in flight")
        self.full_speed()
        with self.env.bus.b.stalled(), self.env.bus.r.stalled():
            await self.clock.cycles(10)
            self.check([self.pins.axil_bvalid_o, self.pins.axil_rvalid_o], [1, 1], "answers")
        await gather(*accesses)


class OneChannelStalls(BridgeTest):
    """However many answers of one kind wait for the host, accesses of the other kind end."""

    async def stimulus(self) -> None:
        env = self.env
        for write, channel in (False, env.bus.r), (True, env.bus.b):
            with channel.stalled():
                waiting = [self.start(env.access(write)) for _ in range(24)]
                await self.clock.cycles(200)
                await gather(*(env.access(not write) for _ in range(24)))
            await gather(*waiting)


class SilentTarget(BridgeTest):
    """A target that stops fails its accesses and no others, and its late answers go nowhere."""

    async def fails(self, lane: int, count: int) -> int:
        """The cycles that so many reads take."""
        start, address = self.clock.cycle, self.env.address_of(lane)
        reads = (self.env.bus.read(address, expect=AxiResponse.SLVERR) for _ in range(count))
        self.check(await gather(*reads), (0,) * count, "the data of failed reads")
        return self.clock.cycle - start

    async def stimulus(self) -> None:
        env, room = self.env, self.parameter("Outstanding")
        self.full_speed()
        for lane, has_taken in product(range(env.dies + 1), (room, 0)):
            env.requests.expect_all([Beat(write=False, die=lane, offset=0, data=0)] * has_taken)
            env.answers[0].extend([HOST_RESPONSE.pack(data=0xDEAD)] * has_taken)
            with (env.outboxes if has_taken else env.inboxes)[lane].stalled():
                cycles = await self.fails(lane, room)
                self.check(0 < cycles - PATIENCE < room + 10, True, f"giving up after {cycles}")
                self.check(await self.fails(lane, 20) < 60, True, "later accesses fail at once")
                await env.bus.write(env.address_of(lane), 1, expect=AxiResponse.SLVERR)
                await env.access(write=True, die=(lane + 1) % (env.dies + 1))
                # The target comes back while accesses to another keep the bridge busy.
                others = [env.access(True, die=(lane + 1) % (env.dies + 1)) for _ in range(80)]
                busy = [self.start(access) for access in others]
            await self.clock.cycles(2 * room + 10)
            await env.access(write=False, die=lane)
            await gather(*busy)


class SlowTarget(BridgeTest):
    """Each access has the whole of the bridge's patience."""

    async def stimulus(self) -> None:
        self.full_speed()
        for _ in range(2):
            with self.env.outboxes[0].stalled():
                access = self.start(self.env.access(write=False, die=0))
                await self.clock.cycles(PATIENCE - 4)
            await access


class ResetUnderTraffic(BridgeTest):
    """A reset forgets the accesses in flight."""

    async def stimulus(self) -> None:
        for _ in range(6):
            self.start(self.random_accesses(30))
            await self.clock.cycles(self.rng.randint(2, 40))
            await self.reset()
        await self.reset_with_answers_waiting()
        await self.random_accesses(30)

    async def reset_with_answers_waiting(self) -> None:
        """AXI wants both valids low at once, before any clock edge."""
        env, pins = self.env, self.pins
        with env.bus.b.stalled(), env.bus.r.stalled():
            for write in True, False:
                self.start(env.access(write))
            await self.clock.until(lambda: pins.axil_bvalid_o and pins.axil_rvalid_o)
            resetting = self.start(self.reset())
            await self.clock.cycles(1)
            self.check([pins.axil_bvalid_o, pins.axil_rvalid_o], [0, 0], "the valids in a reset")
            await resetting
