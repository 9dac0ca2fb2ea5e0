"""Each well-formed access reaches its target once, and every access is answered in order."""

from collections import deque
from functools import partial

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

BENCH = Bench(configs=[Config(Dies=1, Outstanding=2), Config(Dies=2), Config(Dies=4)])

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
        self.inboxes = [StreamSink("request", self, lane=lane) for lane in lanes]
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

    async def access(self, write: bool, outcome: str = "done") -> None:
        rng = self.rng
        pages = [*range(self.dies), RING_BASE // DIE_STRIDE]
        die = rng.randrange(len(pages))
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


class ResetUnderTraffic(BridgeTest):
    """A reset forgets the accesses in flight."""

    async def stimulus(self) -> None:
        for _ in range(6):
            self.start(self.random_accesses(30))
            await self.clock.cycles(self.rng.randint(2, 40))
            await self.reset()
        await self.random_accesses(30)
