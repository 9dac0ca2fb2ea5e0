"""Between the hub and two dies, everything crosses noisy wires once, in order and whole."""

from collections.abc import Callable

from quadring.spec.frames import DIE_COMMAND, DIE_REPORT, FaultCause
from quadring.spec.hub import ACCESS_WINDOW, HUB_TO_DIE
from quadring.spec.machine import WORD_BITS
from quadring.spec.packet import EPOCH_BITS
from quadring.spec.registers import HOST_REQUEST, HOST_RESPONSE
from quadring.spec.wires import DRAIN_CYCLES, MAX_FLIGHT, REPLAY_FLITS, RETRY_CYCLES
from quadring_dv import (
    Beat,
    Bench,
    BenchTest,
    ClockDomain,
    Env,
    Scoreboard,
    StreamSink,
    StreamSource,
    pack_lanes,
    random_words,
    unpack_lanes,
)
from quadring_dv.benches._shared.promises import throughout, within
from quadring_dv.benches._shared.ram_backdoor import PROBES, flip, word_of
from quadring_dv.benches._shared.subsystem_ports import Struct
from quadring_dv.benches._shared.wire_faults import WireFaultAgent, hub_lanes

BENCH = Bench(
    top="hub_rig",
    search=["../../../models/wires"],
    probes=PROBES,
    watches=["to_dies", "u_links.tensor_retried"],
)
DIES = range(2)
ONE_WAY = MAX_FLIGHT + DRAIN_CYCLES + 50
REFUSED_REQUEST = (1 << HOST_REQUEST.width) - 1


class HubEnv(Env):
    def build_phase(self) -> None:
        self.host = ClockDomain("clk_i", self)
        self.die = ClockDomain("die_clk_i", self, reset="rst_ni")
        self.wires = WireFaultAgent(
            "wires", self, [w for d in DIES for w in hub_lanes(d, 2).values()]
        )
        self.sources: dict[str, StreamSource] = {}
        self.sinks: dict[str, StreamSink] = {}
        self.boards: dict[str, Scoreboard] = {}
        for name in "request0", "request1", "tensor":
            self.join(name, self.host, self.die)
        for name in "response0", "response1", "result":
            self.join(name, self.die, self.host)
        self.host.each_cycle(self.count_retries)

    def join(self, name: str, start: ClockDomain, end: ClockDomain) -> None:
        self.sources[name] = StreamSource(f"{name}_in", self, clock=start)
        self.sinks[name] = StreamSink(f"{name}_out", self, clock=end, may_retract=True)
        self.boards[name] = Scoreboard(name, self)
        self.sinks[name].observe(self.boards[name].actual)

    def on_reset(self) -> None:
        self.retries = 0

    def count_retries(self) -> None:
        self.retries += self.pins.retries_o if self.clock.cycle > 8 else 0


class HubTest(BenchTest[HubEnv]):
    def configure(self) -> None:
        self.env.die.period_ns = 10 * 1.5 ** self.rng.uniform(-1, 1)
        self.epoch = 0

    def flight(self) -> int:
        return self.rng.choice([0, self.rng.randint(1, MAX_FLIGHT)])

    async def begin(self) -> None:
        self.pins.flight_i = pack_lanes([self.flight() for _ in self.env.wires.lanes], 8)
        await self.reset()
        await self.flush()

    async def command(self, **fields: int) -> None:
        self.pins.command_i = word = DIE_COMMAND.pack(epoch=self.epoch, **fields)
        both = pack_lanes([word] * len(DIES), DIE_COMMAND.width)
        await self.arrives(lambda: self.pins.commands_o == both, "the command")

    async def arrives(self, holds: Callable[[], object], what: str) -> None:
        await within(self.clock, ONE_WAY, holds, what)

    async def flush(self) -> None:
        self.epoch = (self.epoch + 1) % (1 << EPOCH_BITS)
        await self.command(go=0)
        await self.clock.cycles(DRAIN_CYCLES)
        await self.command(go=1)

    def send(self, name: str, count: int) -> list[int]:
        widths = {"request": HOST_REQUEST.width, "response": HOST_RESPONSE.width}
        widths |= {"tensor": WORD_BITS, "result": WORD_BITS + 1}
        words = random_words(self.rng, count, widths[name.rstrip("01")])
        self.env.sources[name].queue(words)
        return words

    def traffic(self, count: int) -> None:
        for name, board in self.env.boards.items():
            board.expect_all(self.send(name, count))

    def reports(self) -> list[Beat]:
        words = unpack_lanes(self.pins.reports_o, len(DIES), DIE_REPORT.width)
        return [Beat(DIE_REPORT.unpack(word)) for word in words]

    async def levels_cross(self) -> None:
        pins, rng = self.pins, self.rng
        pins.reports_i = reports = rng.getrandbits(len(DIES) * DIE_REPORT.width)
        pins.irq_i = irq = rng.getrandbits(len(DIES))
        await self.command(go=1, admit=rng.getrandbits(1), camera_limit=rng.getrandbits(4))
        await self.arrives(lambda: (pins.reports_o, pins.irq_o) == (reports, irq), "the news")


class LongestFlight(HubTest):
    """Over perfect wires the streams keep up with the slower clock, and a stall costs no retry."""

    def flight(self) -> int:
        return MAX_FLIGHT

    def check_unused_wires(self) -> None:
        first, last = self.to_dies
        self.check([first["result_acks"], last["tensors"]], [0, 0], "the wires that a die ignores")

    async def stimulus(self) -> None:
        env = self.env
        await self.begin()
        self.full_speed()
        await self.clock.cycles(ONE_WAY)
        self.to_dies = Struct.lanes("to_dies", HUB_TO_DIE)
        self.clock.each_cycle(self.check_unused_wires)
        slower = max(env.host, env.die, key=lambda clock: clock.period_ns)
        start = slower.cycle
        for name in "tensor", "result":
            env.boards[name].expect_all(self.send(name, 900))
        await self.drain()
        self.check(slower.cycle - start < 900 + ONE_WAY, True, "a word in every cycle")
        with env.sinks["tensor"].stalled(), env.sinks["result"].stalled():
            self.traffic(20)
            await self.clock.cycles(3 * RETRY_CYCLES)
        await self.drain()
        self.check(env.retries, 0, "retries")


class Noise(HubTest):
    """Flips and bursts on every lane cost retries, and nothing else."""

    async def harm(self) -> None:
        while True:
            for lane in self.env.wires.idle_lanes():
                self.rng.choice([self.env.wires.flip, self.env.wires.burst])(lane)
            await self.clock.cycles(40)

    async def stimulus(self) -> None:
        await self.begin()
        harming = self.start(self.harm())
        for _ in range(6):
            self.traffic(30)
            await self.levels_cross()
            await self.drain()
        harming.cancel()
        self.check(self.env.retries > 0, True, "retries")


class EachRetryCounts(HubTest):
    """A word that is lost on any of the six streams is counted as one retry."""

    async def stimulus(self) -> None:
        env = self.env
        await self.begin()
        self.full_speed()
        lanes = {"request0": 0, "tensor": 0, "response0": 1, "request1": 2, "response1": 3}
        for count, (name, lane) in enumerate(3 * [*lanes.items(), ("result", 3)], 1):
            env.wires.mute(lane, 30)
            await self.clock.cycles(3)
            env.boards[name].expect_all(self.send(name, 1))
            await self.drain()
            await self.clock.cycles(2 * MAX_FLIGHT + 20)
            self.check(env.retries, count, f"retries after {name}")


class FlushesAndResets(HubTest):
    """A flush drops just the streams' words. Nothing on the wires outlives a reset."""

    def flight(self) -> int:
        return MAX_FLIGHT

    async def stimulus(self) -> None:
        env, pins = self.env, self.pins
        await self.begin()
        with env.sinks["tensor"].stalled(), env.sinks["result"].stalled():
            self.send("tensor", 30), self.send("result", 30)
            await self.clock.until(lambda: not any(s.unsent for s in env.sources.values()))
            env.boards["request1"].expect_all(self.send("request1", 10))
            await self.flush()
        self.traffic(5)
        await self.drain()
        for _ in range(3):
            await self.reset()
            await self.clock.cycles(2 * ONE_WAY)
            pins.reports_i = pins.irq_i = -1
            await self.command(go=1)
            await self.arrives(lambda: pins.irq_o, "the interrupts")
            self.full_speed()
            self.send("request0", 2), self.send("response1", 2)
            await self.clock.cycles(MAX_FLIGHT // 2)
            pins.reports_i = pins.irq_i = pins.command_i = 0
            resetting = self.start(self.reset(2))
            await self.dut.rst_ni.falling_edge
            await self.dut.clk_i.falling_edge
            self.check(pins.irq_o, 0, "irq_o as soon as the reset begins")
            await self.dut.clk_i.falling_edge
            self.check(pins.reports_o, 0, "reports_o after the reset's first edge")
            await resetting

            def is_quiet() -> bool:
                return not any([pins.reports_o, pins.irq_o, pins.commands_o, pins.retries_o])

            await throughout(self.clock, ONE_WAY, is_quiet, "nothing from before the reset")


class ResetDuringARetry(HubTest):
    """A retry in the reset's first cycle is not counted."""

    async def stimulus(self) -> None:
        await self.begin()
        self.full_speed()
        self.env.wires.mute(0, 30)
        await self.clock.cycles(3)
        self.send("tensor", 1)
        while not int(self.dut.u_links.tensor_retried.value):
            await self.dut.clk_i.falling_edge
        resetting = self.start(self.reset())
        await self.dut.clk_i.falling_edge
        self.check(self.pins.retries_o, 0, "retries_o after the reset's first edge")
        await resetting


class DamagedInARam(HubTest):
    """A word that goes bad while it waits is never passed on as good."""

    async def spoil_last(self, name: str, count: int, ram: str) -> None:
        """Flips the last word while the receiver's queue holds it, and expects the others."""
        with self.env.sinks[name].stalled():
            words = self.send(name, count)
            await self.clock.until(lambda: not self.env.sources[name].unsent)
            await self.clock.cycles(ONE_WAY)
            word = word_of(f"{ram}.u_receiver.u_queue", count - 1)
            flip(word, self.rng.randrange(word.width))
            self.env.boards[name].expect_all(words[:-1])

    async def stimulus(self) -> None:
        env, count = self.env, min(ACCESS_WINDOW, REPLAY_FLITS) - 1
        await self.begin()
        await self.spoil_last("request1", count, "gen_die[1].u_port.u_accesses")
        env.boards["request1"].expect(REFUSED_REQUEST)
        await self.spoil_last("response0", count, "u_links.gen_die[0].u_accesses")
        env.boards["response0"].expect(HOST_RESPONSE.pack(error=1))
        for die, name, ram in (0, "tensor", "gen_die[0].u_port"), (1, "result", "u_links"):
            await self.spoil_last(name, count, f"{ram}.u_streams")
            await self.drain()
            await self.clock.cycles(ONE_WAY)
            causes = [FaultCause.LOST_DATA if each == die else FaultCause.NONE for each in DIES]
            self.check([report.cause for report in self.reports()], causes, f"causes for a {name}")
            await self.flush()
        self.traffic(5)
