"""Every register resets, reads, writes and refuses as the spec says, and has its side effects."""

from collections import deque
from itertools import product

from pyuvm import uvm_status_e

from quadring.spec.activity import ACTIVITY_SELECT, LAYER_TOTALS
from quadring.spec.camera import CAMERA_SETTINGS, CAMERA_STATUS
from quadring.spec.external import EXTERNAL_BASE, EXTERNAL_SETTINGS, EXTERNAL_STATE
from quadring.spec.machine import BANKS, LAYER_TAGS
from quadring.spec.oasm import SEQUENCER_STATUS
from quadring.spec.packet import LINK_STATUS
from quadring.spec.ram_access import RAM_REQUEST, RAM_RESPONSE, READ_POINTER
from quadring.spec.registers import (
    DIE_STRIDE,
    HARDWARE_VERSION,
    HOST_REQUEST,
    HOST_RESPONSE,
    IDENTITY,
    INTERRUPTS,
    LOAD_POINTER,
    REGISTERS,
    STATUS,
    Access,
    LoadTarget,
)
from quadring.spec.uop import QUEUE_RANGE, Queue
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    RegisterModel,
    Scoreboard,
    pack_lanes,
    random_word,
    transfer_cycles,
)
from quadring_dv.benches._shared.host_port import HostAdapter, HostPort
from quadring_dv.benches._shared.load_model import SMALL_MEMORIES, LoadModel

BENCH = Bench(configs=[Config(), Config(only=None, Dies=2, ExternalMemory=1, **SMALL_MEMORIES)])

EVENTS = [field.name for field in INTERRUPTS.fields]
COUNTS = {
    "frame_done": "FRAMES_DONE",
    "deadline_miss": "DEADLINE_MISSES",
    "link_error": "LINK_ERRORS",
    "link_retry": "LINK_RETRIES",
    "camera_take": "CAMERA_TAKEN",
    "camera_drop": "CAMERA_DROPPED",
    "corrected": "CORRECTED_WORDS",
    "word_fetched": "FETCHED_WORDS",
    "word_spilled": "SPILLED_WORDS",
    "fetch_done": "FETCHES_DONE",
}
PORT_COUNTS = ("FETCHED_WORDS", "SPILLED_WORDS", "FETCHES_DONE")
PORT_SETTINGS = [f"EXTERNAL_{name}" for name in ("BASE", "CONSTANTS", "WORDS", "TIMEOUT")]
PORT_SETTINGS += ["QUEUE_FETCH", "QUEUE_SPILL"]
READABLE = [name for name, spec in REGISTERS.items() if spec.access != Access.WRITE_ONLY]
READABLE.remove("READ_DATA")  # it needs a RAM to answer
PROFILE_LATENCY = 3
REFUSED = HOST_RESPONSE.pack(error=1)


def request(name: str, data: int | None = None) -> int:
    return HOST_REQUEST.pack(write=data is not None, offset=REGISTERS[name].offset, data=data or 0)


class RegisterEnv(Env):
    def build_phase(self) -> None:
        dies = self.parameter("Dies")
        self.die = self.rng.randrange(dies)
        self.has_port = self.parameter("ExternalMemory")
        self.port = HostPort("port", self)
        self.swaps = Scoreboard("swaps", self)
        self.loads = LoadModel(self)
        resets = {
            "IDENTITY": IDENTITY.pack(die=self.die, dies=dies, version=HARDWARE_VERSION),
            "SRAM_WORDS": BANKS * self.parameter("BankDepth"),
        }
        self.model = RegisterModel(REGISTERS, self.port.sequencer, HostAdapter("adapter"), **resets)
        self.profile = [[self.rng.getrandbits(32) for _ in range(4)] for _ in range(LAYER_TAGS)]
        self.cover = Covergroup(
            "access", self, written=REGISTERS.keys(), running=BOOL, event=EVENTS, enabled=BOOL
        )
        self.cover.cross("written", "running")
        self.cover.cross("event", "enabled")

    def connect_phase(self) -> None:
        self.clock.each_cycle(self.look_up_profile)
        self.clock.each_cycle(self.watch_swaps)

    def watch_swaps(self) -> None:
        if self.pins.swap_o:
            self.swaps.actual("swap")

    def on_reset(self) -> None:
        self.pins.die_id_i = self.die
        self.pins.sequencer_status_i = self.rng.getrandbits(SEQUENCER_STATUS.width)
        self.pins.link_status_i = self.rng.getrandbits(LINK_STATUS.width)
        self.model.reset()
        self.loads.point(0)
        self.selected = 0
        self.tags = deque([0] * (PROFILE_LATENCY - 1))

    def look_up_profile(self) -> None:
        self.pins.activity_cycles_i, self.pins.gated_cycles_i = self.profile[self.selected][:2]
        self.selected = self.pins.activity_select_o
        self.tags.append(self.pins.profile_tag_o)
        self.pins.profile_i = pack_lanes(self.profile[self.tags.popleft()], 32)


class RegisterTest(BenchTest[RegisterEnv]):
    async def write(self, name: str, value: int) -> None:
        """Writes through the model, and adds the effects that access policies cannot describe."""
        env, spec, running = self.env, REGISTERS[name], self.env.model["CONTROL"]
        env.cover.sample(written=name, running=running)
        refused = spec.access == Access.READ_ONLY or bool(spec.locked and running)
        if name == "LOAD_DATA":
            shadow = LOAD_POINTER.unpack(env.loads.pointer)["target"] == LoadTarget.DESCRIPTOR
            refused = not env.loads.in_range or bool(
                self.pins.swap_pending_i if shadow else running
            )
        if name in PORT_SETTINGS:
            is_unaligned = name == "EXTERNAL_BASE" and EXTERNAL_BASE.unpack(value)["offset"]
            refused |= bool(is_unaligned or (value and not env.has_port))
        if name == "DESCRIPTOR_SWAP":
            env.swaps.expect("swap")
        if name == "LOAD_DATA" and not refused:
            env.loads.load(value)
        if name == "LOAD_POINTER" and not refused:
            env.loads.point(value)
        status = await env.model.by_name[name].write(value)
        self.check(status == uvm_status_e.UVM_NOT_OK, refused, f"refusal of a write to {name}")
        if not env.model["CONTROL"]:
            for count in COUNTS.values():
                env.model[count] = 0

    async def mirror(self, *names: str) -> None:
        """Compares the registers and the output pins with the model."""
        env, pins = self.env, self.pins
        env.model["LOAD_POINTER"], env.model["LOAD_CRC"] = env.loads.pointer, env.loads.crc
        ready = env.model["CONTROL"] & pins.ready_i
        env.model["STATUS"] = STATUS.pack(ready=ready, swap_pending=pins.swap_pending_i)
        state = EXTERNAL_STATE.pack(present=env.has_port, busy=pins.external_busy_i)
        env.model["EXTERNAL_STATE"] = state
        env.model["LINK_STATUS"] = pins.link_status_i
        env.model["SEQUENCER_STATUS"] = pins.sequencer_status_i
        env.model["CAMERA_STATUS"] = pins.camera_status_i
        totals, counts = (env.profile[env.model[n]] for n in ("PROFILE_TAG", "ACTIVITY_SELECT"))
        for field, total in zip(LAYER_TOTALS.fields, totals, strict=True):
            env.model[f"PROFILE_{field.name.upper()}"] = total
        env.model["ACTIVITY_CYCLES"], env.model["GATED_CYCLES"] = counts[:2]
        await env.model.check(*names)
        queues = pack_lanes(
            (env.model[f"QUEUE_{queue.name}"] for queue in Queue), QUEUE_RANGE.width
        )
        self.check(pins.queues_o, queues, "queues_o")
        camera = sum(
            env.model[f"CAMERA_{f.name.upper()}"] << at for at, f in CAMERA_SETTINGS.placed()
        )
        self.check(pins.camera_o, camera, "camera_o")
        base, *limits = (env.model[name] for name in PORT_SETTINGS[:4])
        settings = [*EXTERNAL_SETTINGS.unpack(pins.external_o).values()]
        self.check(settings, [EXTERNAL_BASE.unpack(base)["page"], *limits], "external_o")
        self.check(pins.constant_words_o, env.model["CONSTANT_WORDS"], "constant_words_o")
        self.check(pins.scrub_interval_o, env.model["SCRUB_INTERVAL"], "scrub_interval_o")
        self.check(pins.run_o, env.model["CONTROL"], "run_o")
        self.check(
            pins.irq_o, env.model["INTERRUPT_STATUS"] & env.model["INTERRUPT_ENABLE"] != 0, "irq_o"
        )

    async def raise_events(self, cycles: int) -> None:
        env = self.env
        for last in [False] * cycles + [True]:
            for bit, event in enumerate(
                [*EVENTS, *(each for each in COUNTS if each not in EVENTS)]
            ):
                fires = not last and self.rng.random() < 0.2
                setattr(self.pins, f"{event}_i", fires)
                if fires and event in EVENTS:
                    env.cover.sample(event=event, enabled=env.model["INTERRUPT_ENABLE"] >> bit & 1)
                    env.model["INTERRUPT_STATUS"] |= 1 << bit
                if fires and event in COUNTS and (env.has_port or COUNTS[event] not in PORT_COUNTS):
                    env.model[COUNTS[event]] += env.model["CONTROL"]
            await self.clock.cycles(1)


class AccessAndReset(RegisterTest):
    """Each register is written, stopped and running, and nothing else changes; reset undoes it."""

    async def stimulus(self) -> None:
        await self.mirror(*READABLE)
        for running in 0, 1:
            for name in self.rng.sample(list(REGISTERS), len(REGISTERS)):
                await self.write("CONTROL", running)
                self.pins.ready_i = self.rng.getrandbits(1)
                self.pins.swap_pending_i = self.rng.getrandbits(1)
                self.pins.camera_status_i = self.rng.getrandbits(CAMERA_STATUS.width)
                self.pins.external_busy_i = self.rng.getrandbits(1)
                value = self.rng.getrandbits(32)
                if name == "EXTERNAL_BASE":
                    value -= EXTERNAL_BASE.unpack(value)["offset"]  # and its inverse is unaligned
                await self.write(name, value)
                await self.mirror(*READABLE)
                await self.write(name, value ^ 0xFFFFFFFF)
                await self.mirror(name if name in READABLE else "LOAD_CRC")
        await self.raise_events(20)
        await self.drain()  # a reset would forgive a missing swap or load
        await self.reset()
        await self.mirror(*READABLE)


class NoExternalPort(RegisterTest):
    """A host may clear the port's registers on any die, and set them only where there is one."""

    async def stimulus(self) -> None:
        for name, value in product(PORT_SETTINGS, (1 << 12, 0)):
            await self.write(name, value)
            await self.mirror(name)


class LoadsWhileRunning(RegisterTest):
    """A running die refuses every load but the shadow bank's, and that too once it is to swap."""

    async def stimulus(self) -> None:
        for target, running, pending in product(LoadTarget, (0, 1), (0, 1)):
            await self.write("CONTROL", running)
            self.pins.swap_pending_i = pending
            await self.write("LOAD_POINTER", LOAD_POINTER.pack(target=target))
            for _ in range(8):
                await self.write("LOAD_DATA", self.rng.getrandbits(32))
            await self.mirror("LOAD_POINTER", "LOAD_CRC", "STATUS")


class ReadBack(RegisterTest):
    """Pipelined reads walk a RAM to its end. A running die refuses them, and forgets the word."""

    def answer(self) -> None:
        """As a RAM of three entries."""
        asked = RAM_REQUEST.unpack(self.pins.ram_o)
        entry = asked["pointer"]["entry"]
        found = asked["valid"] and entry < 3
        self.pins.ram_i = RAM_RESPONSE.pack(data=self.words[entry], found=1, last=1) if found else 0

    async def stimulus(self) -> None:
        self.words = [
            word := self.rng.getrandbits(32),
            word ^ 0xFFFF_FFFF,
            self.rng.getrandbits(32),
        ]
        self.clock.each_cycle(self.answer)
        self.full_speed()
        point, read = request("READ_POINTER", READ_POINTER.pack(ram=5)), request("READ_DATA")
        words = [(read, HOST_RESPONSE.pack(data=word)) for word in self.words]
        start, stop = (request("CONTROL", 1), 0), (request("CONTROL", 0), 0)
        script = [(read, REFUSED), (point, 0), (request("READ_DATA", 0), REFUSED), *words]
        script += [(read, REFUSED), (request("READ_POINTER"), self.pointer_at(3))]
        script += [(point, 0), start, (read, REFUSED), (point, REFUSED), stop, (read, REFUSED)]
        script += [(request("READ_POINTER"), self.pointer_at(0))]
        responses = await self.env.port.exchange([sent for sent, _ in script])
        self.check(responses, [answer for _, answer in script], "responses")

    def pointer_at(self, entry: int) -> int:
        return HOST_RESPONSE.pack(data=READ_POINTER.pack(ram=5, entry=entry))


class UnknownOffsets(RegisterTest):
    """Offsets one bit away from a register's are refused, and so is a read of a write-only one."""

    async def stimulus(self) -> None:
        known = {spec.offset for spec in REGISTERS.values()}
        near = {offset ^ 1 << bit for offset in known for bit in range(DIE_STRIDE.bit_length() - 1)}
        requests = [request("LOAD_DATA"), request("DESCRIPTOR_SWAP")] + [
            HOST_REQUEST.pack(write=write, offset=offset, data=0xFFFFFFFF)
            for offset in sorted(near - known)
            for write in (0, 1)
        ]
        self.check(await self.env.port.exchange(requests), [REFUSED] * len(requests), "responses")
        await self.mirror(*READABLE)


class EventsAndInterrupts(RegisterTest):
    """Events are counted while the die runs, and interrupt until they are cleared."""

    async def stimulus(self) -> None:
        for _ in range(50):
            await self.write("CONTROL", int(self.rng.random() < 0.8))
            await self.write("INTERRUPT_ENABLE", self.rng.getrandbits(32))
            await self.raise_events(self.rng.randint(0, 6))
            await self.mirror("INTERRUPT_STATUS", *COUNTS.values())
            await self.write("INTERRUPT_STATUS", self.rng.getrandbits(32))
            await self.mirror("INTERRUPT_STATUS")


class EventDuringClear(RegisterTest):
    """An event in the very cycle of the write that clears it is not lost."""

    async def stimulus(self) -> None:
        self.full_speed()
        await self.clock.cycles(2)
        for bit, event in enumerate(EVENTS):
            setattr(self.pins, f"{event}_i", 1)
            await self.env.port.requests.send([request("INTERRUPT_STATUS", 0xFFFFFFFF)])
            setattr(self.pins, f"{event}_i", 0)
            await self.env.port.responses.receive()
            self.env.model["INTERRUPT_STATUS"] = 1 << bit
            await self.mirror("INTERRUPT_STATUS")


class PipelinedLoads(RegisterTest):
    """Requests follow each other without a gap, yet a read never sees a stale CRC or profile."""

    async def stimulus(self) -> None:
        rng, loads = self.rng, self.env.loads
        for round_ in range(40):
            if round_ == 20:
                self.full_speed()
            loads.point(pointer := loads.random_pointer(rng))
            script = [(request("LOAD_POINTER", pointer), 0)]
            for word in (random_word(rng, 32) for _ in range(rng.randint(0, 18))):
                script.append((request("LOAD_DATA", word), 0 if loads.in_range else REFUSED))
                if loads.in_range:
                    loads.load(word)
            tag, select = rng.randrange(LAYER_TAGS), rng.getrandbits(ACTIVITY_SELECT.width)
            script += [
                (request("LOAD_CRC"), HOST_RESPONSE.pack(data=loads.crc)),
                (request("LOAD_POINTER"), HOST_RESPONSE.pack(data=loads.pointer)),
                (request("ACTIVITY_SELECT", select), 0),
                (request("ACTIVITY_CYCLES"), HOST_RESPONSE.pack(data=self.env.profile[select][0])),
                (request("PROFILE_TAG", tag), 0),
                (request("PROFILE_BEATS"), HOST_RESPONSE.pack(data=self.env.profile[tag][0])),
            ]
            responses = await self.env.port.exchange([sent for sent, _ in script])
            self.check(responses, [answer for _, answer in script], "responses")


class CountsCarry(RegisterTest):
    """Counts that are preset just below their top bit carry into it, and a stop clears them."""

    async def stimulus(self) -> None:
        for _ in range(2):
            await self.write("CONTROL", 1)
            for count in (c for c in COUNTS.values() if self.env.has_port or c not in PORT_COUNTS):
                setattr(self.pins, f"{count.lower().removesuffix('_words')}_q", 0x7FFF_FFFF)
                self.env.model[count] = 0x7FFF_FFFF
            await self.raise_events(30)
            await self.mirror(*COUNTS.values())
            await self.write("CONTROL", 0)
            await self.mirror(*COUNTS.values())


class ReadStraightAfterReset(RegisterTest):
    """A count and the interrupt are zero straight after a reset, before a stop could clear them."""

    async def stimulus(self) -> None:
        self.full_speed()
        for count in COUNTS.values():
            await self.write("CONTROL", 1)
            await self.write("INTERRUPT_ENABLE", 0xFFFFFFFF)
            await self.raise_events(30)
            await self.reset()
            self.check([self.pins.irq_o, self.pins.request_ready_o], [0, 1], "irq_o and ready")
            self.check(await self.env.port.exchange([request(count)]), [0], count)


class BackToBack(RegisterTest):
    """An access is answered in each cycle, but for three cycles after a word, tag or selection."""

    async def stimulus(self) -> None:
        env, names = self.env, 4 * ["IDENTITY", "SRAM_WORDS"]
        self.full_speed()
        values = [HOST_RESPONSE.pack(data=env.model[name]) for name in names]
        await env.port.check_pace([request(name) for name in names], values)
        cycles = transfer_cycles(env.port.requests)
        env.loads.load(0)
        for name in "LOAD_DATA", "PROFILE_TAG", "ACTIVITY_SELECT":
            await env.port.exchange([request(name, 0), request("IDENTITY")])
            self.check(cycles[-1] - cycles[-2] - 1, 3, f"cycles of waiting after {name}")
