"""Every register resets, reads, writes and refuses as the spec says, and has its side effects."""

from pyuvm import uvm_status_e

from quadring.spec.frames import (
    ASKED_FOR,
    CONTEXTS,
    FRAME_CONTEXT,
    FRAME_FAULT,
    FaultCause,
    RingState,
)
from quadring.spec.machine import MAX_DIES
from quadring.spec.registers import DIE_STRIDE, HOST_REQUEST, HOST_RESPONSE, Access
from quadring.spec.ring_registers import (
    FRAME_ABORT,
    RING_COMMAND,
    RING_INTERRUPTS,
    RING_REGISTERS,
    RING_STATUS,
)
from quadring_dv import (
    BOOL,
    BenchTest,
    Covergroup,
    Env,
    RegisterModel,
    Scoreboard,
    StreamSink,
    pack_lanes,
)
from quadring_dv.benches._shared.host_port import HostAdapter, HostPort

READABLE = [name for name, spec in RING_REGISTERS.items() if spec.access != Access.WRITE_ONLY]
SETTINGS = ("FRAME_WORDS", "FRAME_TIMEOUT", "TRAIN_TIMEOUT", "RETRAIN_LIMIT")
COUNTS = {
    "admitted_i": "FRAMES_ADMITTED",
    "completed_i": "FRAMES_COMPLETED",
    "aborted_i": "FRAMES_ABORTED",
    "retrained_i": "RETRAINS",
    "hub_retries_i": "HUB_RETRIES",
}
PULSES = ("abort_o", "retry_o", "restart_o")


class RegisterEnv(Env):
    def build_phase(self) -> None:
        self.port = HostPort("port", self)
        self.model = RegisterModel(RING_REGISTERS, self.port.sequencer, HostAdapter("adapter"))
        self.cancels, self.cancelled = StreamSink("cancel", self), Scoreboard("cancelled", self)
        self.cancels.observe(self.cancelled.actual)
        self.pulses = Scoreboard("pulses", self)
        self.cover = Covergroup("access", self, written=RING_REGISTERS.keys(), locked=BOOL)
        self.cover.cross("written", "locked")
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.model.reset()
        self.was_down = 0

    def follow(self) -> None:
        pins, model = self.pins, self.model
        for name in PULSES:
            if getattr(pins, name):
                self.pulses.actual(name)
        for event, count in COUNTS.items():
            model[count] = (model[count] + getattr(pins, event)) % (1 << 32)
        cause, down = FRAME_FAULT.unpack(pins.fault_i)["cause"], self.status["link_down"]
        unasked = pins.faulted_i and cause not in ASKED_FOR
        model["FAULTS"] = (model["FAULTS"] + unasked) % (1 << 32)
        model["CAUSES_SEEN"] |= pins.faulted_i << cause
        model["RING_INTERRUPT_STATUS"] |= RING_INTERRUPTS.pack(
            fault=unasked, frame_aborted=pins.aborted_i, link_down=down and not self.was_down
        )
        self.was_down = down

    @property
    def status(self) -> dict[str, int]:
        return RING_STATUS.unpack(self.pins.status_i)


class RegisterTest(BenchTest[RegisterEnv]):
    async def show(self, state: RingState) -> None:
        rng, pins, model = self.rng, self.pins, self.env.model
        status = RING_STATUS.unpack(rng.getrandbits(RING_STATUS.width)) | {"state": state}
        pins.status_i = model["RING_STATUS"] = RING_STATUS.pack(**status)
        contexts = [rng.getrandbits(FRAME_CONTEXT.width) for _ in range(CONTEXTS)]
        pins.contexts_i = pack_lanes(contexts, FRAME_CONTEXT.width)
        for index, context in enumerate(contexts):
            model[f"CONTEXT{index}"] = context
        await self.clock.cycles(2)

    async def write(self, name: str, value: int) -> None:
        env, spec = self.env, RING_REGISTERS[name]
        locked = env.status["state"] not in (RingState.STOPPED, RingState.DOWN)
        refused = spec.access == Access.READ_ONLY or (spec.locked and locked)
        env.cover.sample(written=name, locked=locked)
        if name == "RING_COMMAND":
            command = RING_COMMAND.unpack(value)
            env.pulses.expect_all(["abort_o"] * command["flush"] + ["retry_o"] * command["retry"])
        if name == "FRAME_ABORT":
            env.cancelled.expect(FRAME_ABORT.unpack(value)["frame"])
        if name == "FRAME_WORDS" and not refused:
            env.pulses.expect("restart_o")
        status = await env.model.by_name[name].write(value)
        self.check(status == uvm_status_e.UVM_NOT_OK, refused, f"refusal of a write to {name}")

    async def mirror(self) -> None:
        model, pins = self.env.model, self.pins
        model["LAST_FAULT"] = pins.fault_i
        await model.check(*READABLE)
        for name in SETTINGS:
            self.check(getattr(pins, f"{name.lower()}_o"), model[name], name)
        flags = [model["RING_HOLD"], model["FRAME_CHECK"]]
        self.check([pins.hold_o, pins.checks_last_o], flags, "hold_o and checks_last_o")
        pending = model["RING_INTERRUPT_STATUS"] & model["RING_INTERRUPT_ENABLE"]
        self.check(pins.irq_o, pending != 0, "irq_o")

    async def raise_events(self, cycles: int) -> None:
        rng = self.rng
        for last in [False] * cycles + [True]:
            for event in *COUNTS, "faulted_i":
                setattr(self.pins, event, not last and rng.random() < 0.3)
            self.pins.hub_retries_i = 0 if last else rng.getrandbits(6)
            cause, die = rng.choice(list(FaultCause)), rng.randrange(MAX_DIES)
            self.pins.fault_i = FRAME_FAULT.pack(cause=cause, die=die)
            await self.clock.cycles(1)


class AccessAndReset(RegisterTest):
    """Each register is written, locked and not, and nothing else changes; reset undoes it."""

    async def stimulus(self) -> None:
        await self.mirror()
        for state in RingState.STOPPED, RingState.RUN:
            await self.show(state)
            for name in RING_REGISTERS:
                value = self.rng.getrandbits(32)
                for each in value, value ^ 0xFFFF_FFFF:
                    await self.write(name, each)
                    await self.mirror()
        for state in RingState:
            await self.show(state)
            await self.write("FRAME_WORDS", self.rng.getrandbits(32))
            await self.mirror()
        await self.raise_events(20)
        await self.drain()  # a reset would forgive a missing pulse
        await self.reset()
        await self.show(RingState.STOPPED)
        await self.mirror()


class UnknownOffsets(RegisterTest):
    """Offsets one bit away from a register's are refused, and so is a read of a command."""

    async def stimulus(self) -> None:
        known = {spec.offset for spec in RING_REGISTERS.values()}
        near = {offset ^ 1 << bit for offset in known for bit in range(DIE_STRIDE.bit_length() - 1)}
        accesses = [
            (0, spec.offset) for name, spec in RING_REGISTERS.items() if name not in READABLE
        ]
        accesses += [(write, offset) for offset in sorted(near - known) for write in (0, 1)]
        requests = [HOST_REQUEST.pack(write=w, offset=at, data=0xFFFF_FFFF) for w, at in accesses]
        refusals = [HOST_RESPONSE.pack(error=1)] * len(requests)
        self.check(await self.env.port.exchange(requests), refusals, "responses")
        await self.mirror()


class EventsAndInterrupts(RegisterTest):
    """Events are counted, and interrupt until they are cleared."""

    async def stimulus(self) -> None:
        for _ in range(30):
            await self.write("RING_INTERRUPT_ENABLE", self.rng.getrandbits(32))
            await self.show(self.rng.choice(list(RingState)))
            await self.raise_events(self.rng.randint(0, 12))
            await self.mirror()
            for name in "RING_INTERRUPT_STATUS", "CAUSES_SEEN":
                await self.write(name, self.rng.getrandbits(32))


class EventDuringClear(RegisterTest):
    """A fault in the very cycle of the write that clears it is not lost."""

    async def stimulus(self) -> None:
        self.full_speed()
        self.pins.fault_i = FaultCause.LINK_DOWN
        for name in "RING_INTERRUPT_STATUS", "CAUSES_SEEN":
            await self.clock.cycles(2)
            self.pins.faulted_i = 1
            clear = HOST_REQUEST.pack(write=1, offset=RING_REGISTERS[name].offset, data=0xFFFF_FFFF)
            await self.env.port.requests.send([clear])
            self.pins.faulted_i = 0
            await self.env.port.responses.receive()
            await self.mirror()


class CountsWrap(RegisterTest):
    """Counts that are preset just below a power of two carry into it, or wrap."""

    async def stimulus(self) -> None:
        registers = {f"{event[:-2]}_q": count for event, count in COUNTS.items()}
        registers |= {"retrains_q": registers.pop("retrained_q"), "faults_q": "FAULTS"}
        for preset in 0x7FFF_FFFE, 0xFFFF_FFFE:
            for register, count in registers.items():
                setattr(self.pins, register, preset)
                self.env.model[count] = preset
            await self.raise_events(40)
            await self.mirror()


class AbortsInARow(RegisterTest):
    """No write to `FRAME_ABORT` is lost, however long the one before it waits."""

    async def stimulus(self) -> None:
        env, offset = self.env, RING_REGISTERS["FRAME_ABORT"].offset
        self.full_speed()
        env.cancels.rate = 0.2
        frames = [self.rng.getrandbits(FRAME_ABORT.width) for _ in range(12)]
        env.cancelled.expect_all(frames)
        await env.port.exchange([HOST_REQUEST.pack(write=1, offset=offset, data=f) for f in frames])


class BackToBack(RegisterTest):
    """An access is answered in each cycle, and a stalled answer is not overwritten."""

    async def stimulus(self) -> None:
        self.full_speed()
        reads = [HOST_REQUEST.pack(offset=RING_REGISTERS[name].offset) for name in SETTINGS]
        values = [HOST_RESPONSE.pack(data=RING_REGISTERS[name].reset) for name in SETTINGS]
        await self.env.port.check_pace(2 * reads, 2 * values)
