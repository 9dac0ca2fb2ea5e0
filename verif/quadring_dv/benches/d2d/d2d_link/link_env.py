"""One link, judged by its own ports: what it is given must leave it, on the wire or to SRAM."""

from collections import deque
from dataclasses import replace

from quadring.spec.frames import FaultCause
from quadring.spec.link import Packet, Route, journey, packets_of
from quadring.spec.memory import CURSOR, DMA_JOB, LOOKUP
from quadring.spec.packet import FLIT, HEADER, FlitKind
from quadring.spec.uop import MESSAGE, SIGNAL, SYNC_UPDATE
from quadring_dv import Beat, Env, Scoreboard, StreamMonitor, WatchedClock
from quadring_dv.benches._shared.link_traffic import MessageCutter, PacketAssembler, carried


def flow_of(packet: Beat) -> tuple[int, bool]:
    """Order holds within one source's bands, and within its grants."""
    return packet.header["route"]["source"], packet.header["length"] > 0


class LinkEnv(Env):
    """A link needs its neighbours, so this is always made with `watching`."""

    def build_phase(self) -> None:
        self.ring = self.parameter("Dies")
        self.packets = Scoreboard("packets", self, key=flow_of)
        self.assembler = PacketAssembler(self.clock, self.packets.actual)
        messages, flits = {"message": MESSAGE}, {"flit": FLIT}
        sends = StreamMonitor("send", self, layouts=messages)
        MessageCutter(self, sends, StreamMonitor("payload", self), self.expect_on_wire)
        StreamMonitor("grant", self, layouts=messages, may_retract=True).observe(self.take_grant)
        StreamMonitor("next", self, layouts=flits, fields=["flit"]).observe(self.send_flit)

        previous = WatchedClock("", self, clock="previous_clk_i", reset="previous_rst_ni")
        previous.when_reset(lambda: self.flits.clear())
        StreamMonitor(
            "previous", self, clock=previous, layouts=flits, fields=["flit"], may_retract=True
        ).observe(self.receive_flit)
        self.deliveries, self.errors = Scoreboard("deliveries", self), Scoreboard("errors", self)
        jobs = StreamMonitor("write_job", self, layouts={"write_job": DMA_JOB})
        jobs.observe(lambda job: self.deliver(job=job))
        StreamMonitor("write", self, fields=["data"]).observe(lambda word: self.deliver(word=word))
        syncs = StreamMonitor("sync", self, layouts={"update": SYNC_UPDATE})
        syncs.observe(lambda update: self.deliver(sync=update))
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.is_fresh = True
        self.flits: list[int] = []
        self.arrivals: deque[Packet] = deque()
        """Packets for this die, from the first that has not been looked up."""

    def backlog(self) -> str | None:
        return (
            f"{self.message_prefix}a packet arrived and was not looked up"
            if self.arrivals
            else None
        )

    def follow(self) -> None:
        pins = self.pins
        if self.is_fresh and pins.train_i:
            self.take_grant(MESSAGE.unpack(MESSAGE.pack(dies=1 << self.next_die())))
        self.is_fresh = False
        if pins.lookup_done_i:
            self.place_packet()
        if pins.write_done_i:
            self.deliver(written=True)
        if pins.error_o:
            self.errors.actual(FaultCause(pins.error_cause_o))
            self.errors.refuse_unexpected()

    def next_die(self) -> int:
        return (self.pins.die_id_i + 1) % self.ring

    def expect_on_wire(self, packet: Packet) -> None:
        self.packets.expect(carried(packet))

    def take_grant(self, message: dict) -> None:
        used = {name: message[name] for name in ("dies", "frame", "signal")}
        self.expect_on_wire(*packets_of(used, [], ring=self.ring, source=self.pins.die_id_i))

    def send_flit(self, flit: Beat) -> None:
        self.assembler.epoch = self.pins.epoch_i
        self.assembler.add(flit)

    def receive_flit(self, flit: Beat) -> None:
        """Its framing and its seals are for the sender's environment to check."""
        if flit.kind != FlitKind.TRAILER:
            self.flits.append(flit.data)
            return
        header = HEADER.unpack(self.flits[0])
        place = {name: header[name] for name in ("descriptor", "frame", "row", "group", "offset")}
        route, signal = Route(**header["route"]), SIGNAL.pack(**header["signal"])
        packet = Packet(route, **place, signal=signal, payload=tuple(self.flits[1:]))
        self.flits.clear()
        if route.hops > 1:
            onward = dict(journey(self.ring, route.source, route.dies))[self.next_die()]
            self.expect_on_wire(replace(packet, route=onward))
        if route.dies >> self.pins.die_id_i & 1:
            self.arrivals.append(packet)
            self.pass_grants()

    def place_packet(self) -> None:
        self.check(bool(self.arrivals), True, "a packet has arrived for the lookup")
        packet = self.arrivals.popleft()
        self.check(vars(packet), LOOKUP.unpack(self.pins.lookup_request_o), "the packet looked up")
        if job := packet.write_job(CURSOR.unpack(self.pins.lookup_cursor_i)):
            words = ({"word": word} for word in packet.payload)
            self.deliveries.expect_all([{"job": job}, *words, {"written": True}])
            self.expect_signal(packet)
        else:
            self.errors.expect(FaultCause.PACKET_REFUSED)
        self.pass_grants()

    def pass_grants(self) -> None:
        """A packet without payload needs no lookup."""
        while self.arrivals and not self.arrivals[0].payload:
            self.expect_signal(self.arrivals.popleft())

    def expect_signal(self, packet: Packet) -> None:
        if update := packet.sync_update():
            self.deliveries.expect({"sync": update})

    def deliver(self, **step: object) -> None:
        self.deliveries.actual(step)
        self.deliveries.refuse_unexpected()
