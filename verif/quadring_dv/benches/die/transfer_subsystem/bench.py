"""As die 0 of a pair, each source reaches its own port of the memory, and each report is true."""

from dataclasses import replace
from typing import Any

from cocotb.triggers import gather

from quadring.bundle.rings import Descriptor
from quadring.run.model.camera import bridge_output
from quadring.run.sensor import blanking
from quadring.spec.camera import CAMERA_STATUS
from quadring.spec.frames import WRITE_PERMIT, FaultCause
from quadring.spec.machine import ADDRESS_BITS, WORD_BITS
from quadring.spec.packet import LINK_STATUS
from quadring.spec.ram_access import Ram
from quadring.spec.subsystems import TRANSFER_COMMAND, TRANSFER_STATUS
from quadring.spec.uop import MESSAGE, SYNC_UPDATE, TRANSFER_BODY, UOP
from quadring.spec.wires import ACK_CYCLES, RETRY_CYCLES, RETRY_LIMIT
from quadring_dv import (
    Beat,
    Bench,
    BenchTest,
    ClockDomain,
    DvpSensor,
    Env,
    Scoreboard,
    StreamSink,
    StreamSource,
    random_words,
)
from quadring_dv.benches._shared.camera_frames import pixel_words, random_frame
from quadring_dv.benches._shared.promises import throughout, within
from quadring_dv.benches._shared.ring_bands import RingBand, random_ring
from quadring_dv.benches._shared.subsystem_ports import (
    SLEEP_CYCLES,
    Engine,
    MemoryStandIn,
    Struct,
    rams_that_answer,
    under_icarus,
)

from .other_die import OtherDie

BENCH = Bench(configs=under_icarus(Dies=2))
EPOCH, SIGNAL = 5, {"enable": 1, "counter": 7, "step": 9}
LINK_WRITES, INPUT_WRITES = SEND_READS, OUTPUT_READS = range(2)
EVENTS = ("link_error", "link_retry", "link_dead", "camera_taken", "camera_dropped", "frame_done")


class TransferEnv(Env):
    def build_phase(self) -> None:
        ClockDomain("clk_i", self)
        previous = ClockDomain("previous_clk_i", self, reset="rst_ni", period_ns=11)
        self.pixel_clock = ClockDomain("dvp_pclk_i", self, reset="rst_ni", period_ns=17)
        self.sensor = DvpSensor("dvp", self, clock=self.pixel_clock)
        self.other = OtherDie(self, previous, EPOCH)
        self.words: dict[int, int] = {}
        self.rings: list[Descriptor] = []
        self.memory = MemoryStandIn(self, self.words, self.rings.__getitem__)
        self.engines = {name: Engine(name, self) for name in ("input", "output", "send", "grant")}
        self.command = Struct("command_i", TRANSFER_COMMAND)
        self.status = Struct("status_o", TRANSFER_STATUS)
        self.permit = Struct("permit_i", WRITE_PERMIT)
        self.host = StreamSource("in", self, rate=0.5)
        self.results, self.updates = Scoreboard("results", self), Scoreboard("updates", self)
        StreamSink("out", self, rate=0.5, may_retract=True).observe(self.results.actual)
        StreamSink("sync", self, rate=0.3, fields=["update"]).observe(self.updates.actual)
        self.events: list[str] = []
        self.send_was_blocked = self.has_camera = False
        self.clock.each_cycle(self.check_reports)

    def on_reset(self) -> None:
        self.permit.set(limit=1 << ADDRESS_BITS)
        self.command.set(flush=1, stopped=1, epoch=EPOCH)
        self.pins.engines_rst_ni = 0

    def check_reports(self) -> None:
        pins, memory, engines = self.pins, self.memory, self.engines
        reads, writes = pins.reads_granted_i, pins.writes_granted_i
        lost_reads = memory.wanted(memory.reads) & ~reads
        lost_writes = memory.wanted(memory.writes) & ~writes
        # No port shows the stalls of the camera or the link, so those flags are taken on trust.
        starved = engines["input"].response["blocked"] if self.has_camera else not pins.in_valid_i
        engines["input"].check_activity(moves=writes & 2, refused=lost_writes & 2, blocked=starved)
        stalled = pins.out_valid_o and not pins.out_ready_i
        engines["output"].check_activity(moves=reads & 2, refused=lost_reads & 2, blocked=stalled)
        blocked = engines["send"].response["blocked"]
        engines["send"].check_activity(moves=reads & 1, refused=lost_reads & 1, blocked=blocked)
        self.check(blocked <= engines["send"].open, True, "only an open send is blocked")
        self.send_was_blocked |= bool(blocked)
        engines["grant"].check_activity(moves=0, refused=0)
        self.check(engines["grant"].response["gated"], 0, "the grant queue's gate")
        for name in "output", "send":
            self.check(engines[name].response["bad_write"], 0, f"{name}'s bad_write")
        self.events += [name for name in EVENTS if self.status[name]]


class TransferTest(BenchTest[TransferEnv]):
    timeout_cycles = 4000
    shown_cycles = 1

    async def begin(self) -> None:
        env = self.env
        await self.clock.cycles(10)
        env.command.set(flush=0, stopped=0)
        self.pins.engines_rst_ni = 1
        env.other.expect(MESSAGE.unpack(0) | {"dies": 1 << env.other.die}, [])
        env.other.send(MESSAGE.unpack(0) | {"dies": 0b10 >> env.other.die}, [])
        await within(self.clock, 100, self.is_trained, "training")

    def is_trained(self) -> bool:
        return bool(LINK_STATUS.unpack(self.env.status["link"])["trained"])

    def band(self, pixel_major: bool, **shape: int) -> tuple[RingBand, list[int]]:
        """With its words, in the order of its walk. Its descriptor is the newest."""
        ring = random_ring(self.rng, **{"width": 2, "groups": 2, "wide": 0} | shape)
        self.env.rings.append(ring := replace(ring, owner=1))
        band = RingBand.draw(self.rng, ring, pixel_major)
        return band, random_words(self.rng, len(band.addresses()), WORD_BITS)

    def stored_band(self, pixel_major: bool, **shape: int) -> tuple[RingBand, list[int]]:
        band, words = self.band(pixel_major, **shape)
        self.env.words |= dict(zip(band.addresses(), words, strict=True))
        return band, words

    def message(self, band: RingBand, **fields: int) -> dict[str, Any]:
        place = {"frame": band.frame, "row": band.rows.start, "signal": SIGNAL}
        return place | {"groups": band.ring.groups, "words": band.words} | fields

    async def issue(self, engine: str, band: RingBand, **fields: Any) -> None:
        body = TRANSFER_BODY.pack(descriptor=self.env.rings.index(band.ring), **fields)
        uop = UOP.pack(row=band.rows.start, rows=len(band.rows), body=body)
        await self.env.engines[engine].issue(uop, band.frame, self.shown_cycles)

    def check_writes(self, port: int, band: RingBand, words: list[int]) -> None:
        writes = [{"addr": a, "wdata": w} for a, w in zip(band.addresses(), words, strict=True)]
        self.check(self.env.memory.written[port][-len(writes) :], writes, "the writes")

    async def take_input(self) -> None:
        band, words = self.band(pixel_major=True)
        self.env.host.queue(words)
        await self.issue("input", band)
        await self.env.engines["input"].finish()
        self.check_writes(INPUT_WRITES, band, words)

    async def give_output(self, last: int) -> None:
        band, words = self.stored_band(pixel_major=True)
        ends = [0] * (len(words) - 1) + [last]
        self.env.results.expect_all(Beat(data=w, last=e) for w, e in zip(words, ends, strict=True))
        await self.issue("output", band, last=last)
        await self.env.engines["output"].finish()

    async def send_band(self, **shape: int) -> None:
        band, words = self.stored_band(pixel_major=False, **shape)
        self.env.other.expect(self.message(band, dies=0b10, descriptor=300), words)
        await self.issue("send", band, dies=0b10, remote_descriptor=300, remote_signal=SIGNAL)
        await self.env.engines["send"].finish()

    async def receive_band(self) -> None:
        env, (band, words) = self.env, self.band(pixel_major=False)
        env.other.send(self.message(band, dies=0b01, descriptor=len(env.rings) - 1), words)
        stamp = {"step": SIGNAL["step"], "frame": band.frame}
        env.updates.expect(SYNC_UPDATE.pack(counter=SIGNAL["counter"], stamp=stamp))
        await within(self.clock, 300, lambda: not env.updates.pending, "the band's signal")
        self.check_writes(LINK_WRITES, band, words)

    async def grant(self) -> None:
        self.env.other.expect(MESSAGE.unpack(0) | {"dies": 0b10, "frame": 6, "signal": SIGNAL}, [])
        body = TRANSFER_BODY.pack(dies=0b10, remote_descriptor=9, remote_signal=SIGNAL)
        await self.env.engines["grant"].issue(UOP.pack(row=3, rows=2, body=body), frame=6)
        self.check(self.env.engines["grant"].open, 0, "open grants")


class AllAtOnce(TransferTest):
    """Bands go in, out, to the other die and from it together."""

    async def stimulus(self) -> None:
        await self.begin()
        await self.grant()
        await gather(self.take_input(), self.give_output(1), self.send_band(), self.receive_band())
        await self.give_output(last=0)
        self.check(self.env.events, ["frame_done"], "the events")


class AsDieOne(TransferTest):
    """The link trains under the die's own number."""

    async def stimulus(self) -> None:
        self.pins.die_id_i, self.env.other.die = 1, 0
        await self.begin()


class EachWakesAlone(TransferTest):
    """Each engine's clock runs for its own work, from its planning on, and stops after it."""

    shown_cycles = 20

    async def check_planned(self, name: str) -> None:
        await self.clock.cycles(self.shown_cycles)
        self.check(self.env.engines[name].response["ready"], 1, f"{name} is ready for its offer")

    async def stimulus(self) -> None:
        await self.begin()
        work = {"input": self.take_input, "output": lambda: self.give_output(0)}
        for name, run in 2 * [*work.items(), ("send", self.send_band)]:
            await self.clock.cycles(SLEEP_CYCLES)
            await gather(run(), self.check_planned(name))
            awake = [n for n in (*work, "send") if not self.env.engines[n].response["gated"]]
            self.check(awake, [name], "the engines that are awake")


class Frozen(TransferTest):
    """No word of a result or of a band leaves a frozen die."""

    async def stimulus(self) -> None:
        env = self.env
        await self.begin()
        env.permit.set(aborted=1)
        await self.issue("output", self.stored_band(pixel_major=True)[0], last=1)
        await self.issue("send", self.stored_band(pixel_major=False)[0], dies=0b10)
        await throughout(self.clock, 80, lambda: not self.pins.out_valid_o, "no result")
        self.check(env.events, [], "the events")


class Forbidden(TransferTest):
    """The input's bad write is its own to report, and the link's is the grant queue's."""

    async def stimulus(self) -> None:
        env = self.env
        await self.begin()
        env.permit.set(limit=0)

        def refusals() -> list[int]:
            return [env.engines[name].response["bad_write"] for name in ("input", "grant")]

        await self.issue("input", self.band(pixel_major=True)[0])
        await within(self.clock, 10, lambda: refusals() == [1, 0], "the input's refusal")
        band, words = self.band(pixel_major=False, groups=1)
        env.other.send(self.message(band, dies=0b01, descriptor=1), words)
        await within(self.clock, 100, lambda: refusals() == [1, 1], "the link's refusal")


class LinkTrouble(TransferTest):
    """A bad packet, a lack of credits and dead wires each show, and a flush clears the link."""

    async def stimulus(self) -> None:
        env = self.env
        await self.begin()
        env.other.sent += 1
        env.other.send(MESSAGE.unpack(0) | {"dies": 0b01}, [])
        await within(self.clock, 60, lambda: env.status["link_error"], "the error")
        self.check(env.status["link_cause"], FaultCause.SEQUENCE, "its cause")
        env.other.is_dead = True
        band, _ = self.stored_band(pixel_major=False, width=1, groups=8)
        await self.issue("send", band, dies=0b10)
        patience = RETRY_CYCLES * (RETRY_LIMIT + 1)
        await within(self.clock, patience, lambda: env.status["link_dead"], "the link's death")
        self.check(env.events.count("link_retry"), RETRY_LIMIT, "retries")
        self.check(env.send_was_blocked, True, "the send is blocked")
        env.command.set(flush=1)
        await within(self.clock, 10, lambda: not self.is_trained(), "the flush")
        await self.clock.cycles(30)
        acks = self.env.signal("previous_return_o")
        await throughout(self.clock, 2 * ACK_CYCLES, lambda: acks.bits()[0] == "0", "silent wires")


class Camera(TransferTest):
    """The camera takes the host's place. A held or broken frame is dropped without a trace."""

    async def stimulus(self) -> None:
        env, frame = self.env, random_frame(self.rng, (4, 6), (2, 3))
        env.has_camera = True
        env.command.set(camera=frame.settings.packed, camera_hold=1)
        await self.begin()
        ring = random_ring(self.rng, width=2, groups=1, wide=0, ring_rows=3, height=3)
        env.rings.append(ring)
        await self.issue("input", band := RingBand(ring, 0, range(3), pixel_major=True))
        env.host.queue([1])
        lines = list(map(bytes, frame.lines))
        for hold, sent in (1, lines[:1]), (0, [*lines[:-1], bytes(4)]), (0, lines):
            env.command.set(camera_hold=hold)
            await env.pixel_clock.cycles(32)
            is_free = CAMERA_STATUS.unpack(env.status["camera"])["buffer_free"]
            self.check(is_free, 1 - hold, "buffer_free")
            await env.sensor.send_frame(sent, *blanking(frame.settings))
        await env.engines["input"].finish()
        await self.clock.cycles(5)
        self.check_writes(INPUT_WRITES, band, pixel_words(bridge_output(*frame)))
        self.check(env.events, [*["camera_dropped"] * 2, "camera_taken"], "the events")
        self.check(env.host.unsent, 1, "beats that wait on the tensor port")
        env.command.set(camera=0)
        band, _ = self.band(pixel_major=True)
        await self.issue("input", band)


class RamsAnswer(TransferTest):
    """The RAMs of the input engine, the camera and the link answer the host of a stopped die."""

    async def stimulus(self) -> None:
        rams = [Ram.INPUT_FOLD, *range(Ram.CAMERA_LINES, Ram.PATCH_ROW + 1)]
        self.check(await rams_that_answer(self), rams, "the RAMs that answer")
