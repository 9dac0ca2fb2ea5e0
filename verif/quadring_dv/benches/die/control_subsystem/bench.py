"""With stand-ins for the other subsystems: what is loaded, what may issue, and what freezes."""

from collections.abc import Mapping
from typing import Any

from quadring.spec.activity import ACTIVITY_SELECT, ENGINE_TRACE, EXTERNAL_TRACE, EngineActivity
from quadring.spec.external import EXTERNAL_SETTINGS, EXTERNAL_STATE, EXTERNAL_STATUS
from quadring.spec.frames import FaultCause
from quadring.spec.kernels import ATTENTION_BODY
from quadring.spec.machine import BANKS
from quadring.spec.memory import CURSOR
from quadring.spec.oasm import SEQUENCER_STATUS, TRIGGER_ANSWER, Fault
from quadring.spec.ram_access import READ_POINTER, Ram
from quadring.spec.registers import IDENTITY, INTERRUPTS, LoadTarget
from quadring.spec.uop import COMPUTE_BODY, EXTERNAL_BODY, SYNC_UPDATE, UOP, WINDOW, Opcode, Queue
from quadring.spec.wires import COPIES
from quadring_dv import Bench, pack_lanes
from quadring_dv.benches._shared.promises import throughout, within
from quadring_dv.benches._shared.ram_backdoor import PROBES, flip, word_of
from quadring_dv.benches._shared.subsystem_ports import under_icarus
from quadring_dv.benches.schedule.oasm_sequencer.lockstep import trigger_wires

from .env import HOLD, START_CYCLES, ControlTest

SIZES = {"BankDepth": 4, "UopDepth": 8, "Descriptors": 4, "OasmWords": 32, "SyncCounters": 4}
BENCH = Bench(configs=under_icarus(Dies=2, ExternalMemory=1, **SIZES), probes=PROBES)

WINDOW_OF_ONE = {field.name: int("pad" not in field.name) for field in WINDOW.fields}
ATTENTION = {"tokens": 1, "heads": 1, "key_groups": 1, "value_groups": 1, "tag": 9}
POOL = UOP.pack(
    opcode=Opcode.MAX, rows=2, body=COMPUTE_BODY.pack(segments=1, window=WINDOW_OF_ONE, tag=5)
)
ATTEND = UOP.pack(opcode=Opcode.ATTENTION, rows=1, body=ATTENTION_BODY.pack(**ATTENTION))
OUTPUT = UOP.pack(opcode=Opcode.OUTPUT, rows=2)
GRANT = UOP.pack(opcode=Opcode.GRANT)
MOVE = UOP.pack(opcode=Opcode.EXTERNAL, body=EXTERNAL_BODY.pack(plane_words=1, words=1, planes=1))
RELEASE = ["AMK - LOAD 3.0 3", "AMK - PLAY 3.0 3"]


def pause(cycles: int) -> list[str]:
    return [f"CLO - TIM {cycles}", "CLO H RSM 4"]


def init(*queues: Queue) -> str:
    return f"CLO - INIT {sum(1 << queue for queue in queues)}"


class Commands(ControlTest):
    """The host's writes reach the other subsystems, and their news reaches its registers."""

    async def stimulus(self) -> None:
        env = self.env
        self.pins.die_id_i = 1
        self.check(
            IDENTITY.unpack(await self.read("IDENTITY")), {"die": 1, "dies": 2, "version": 1}, "id"
        )
        await self.write(CONSTANT_WORDS=7, SCRUB_INTERVAL=9, CAMERA_CONTROL=3, DESCRIPTOR_SWAP=1)
        await self.load(LoadTarget.SRAM, [word := self.rng.getrandbits(128)], first=3)
        self.check(env.loads, [(LoadTarget.SRAM, 3, word)], "the loads")
        shown = [env.memory["constants"], env.memory["scrub_interval"], env.transfer["camera"]]
        self.check([*shown, env.swaps], [7, 9, 3, 1], "the commands")
        self.check([env.permit["first"], env.permit["limit"]], [7, 4 * BANKS], "the permit")
        self.check([env.transfer["stopped"], env.transfer["camera_hold"]], [1, 1], "at rest")
        await self.begin({}, [HOLD], trained=False)
        self.check(await self.read("STATUS"), 0, "STATUS before training")
        env.command.set(admit=1, camera_limit=1)
        env.transfer_status.set(link={"trained": 1, "slots_held": 5}, camera=3)
        env.memory_status.set(swap_pending=1)
        await self.clock.cycles(2)
        self.check([await self.read(name) for name in ("STATUS", "CAMERA_STATUS")], [3, 3], "news")
        self.check(await self.read("LINK_STATUS"), env.transfer_status["link"], "LINK_STATUS")
        shown = [env.transfer[name] for name in ("epoch", "flush", "stopped", "camera_hold")]
        self.check([*shown, env.report["wants_swap"]], [env.epoch, 0, 0, 0, 1], "a running die")
        self.check(self.pins.engines_rst_no, 1, "the engines' reset")
        counters = {"frame_done": "FRAMES_DONE", "link_retry": "LINK_RETRIES"}
        counters |= {"camera_taken": "CAMERA_TAKEN", "camera_dropped": "CAMERA_DROPPED"}
        for event, register in (counters | {"link_error": "LINK_ERRORS"}).items():
            await self.pulse(env.transfer_status, **{event: 1})
            self.check(await self.read(register), 1, register)
        self.check(env.report["camera_frames"], 1, "the report of the camera's frames")
        await self.pulse(env.memory_status, corrected=1, scrubbed_loss=1)
        await self.write(INTERRUPT_ENABLE=INTERRUPTS.pack(reload=1))
        raised = INTERRUPTS.pack(frame_done=1, link_error=1, camera_drop=1, corrected=1, reload=1)
        self.check([await self.read("INTERRUPT_STATUS"), self.pins.irq_o], [raised, 1], "raised")


class Releases(ControlTest):
    """A compute UOP is shown after LOAD and offered after PLAY, and a late one is counted."""

    async def stimulus(self) -> None:
        env, engine = self.env, self.env.requests[Queue.COMPUTE]
        program = [init(Queue.COMPUTE), *pause(30), RELEASE[0], *pause(30), RELEASE[1]]
        program += ["AMK - DUE 3.0 1", "AMK - AWAIT 3.0 1", "CLO H RSM 8", "CLO - TTL 1", HOLD]
        await self.begin({Queue.COMPUTE: [POOL]}, program)
        for state, what in ((0, 0), "before LOAD"), ((1, 0), "before PLAY"):
            await self.clock.cycles(15)
            self.check((engine["shown"], engine["offered"]), state, f"the UOP {what}")
            await self.clock.cycles(15)
        await self.clock.cycles(30)
        self.check([engine["uop"], engine["frame"], self.pins.ttl_o], [POOL, 0, 0], "before issue")
        await self.take(Queue.COMPUTE)
        await within(self.clock, 10, lambda: self.pins.ttl_o, "the pin after the awaited issue")
        self.check([engine["frame"], env.report["issued_frames"]], [1, 1], "the next frame")
        self.check(await self.read("DEADLINE_MISSES"), 1, "DEADLINE_MISSES")
        env.command.set(go=0)
        await throughout(self.clock, 8, lambda: self.pins.ttl_o, "the pin through a flush")
        self.check([self.pins.engines_rst_no, env.transfer["flush"]], [0, 1], "the flush")
        await self.write(CONTROL=0)
        await within(self.clock, 1, lambda: not self.pins.ttl_o, "the pin of a stopped die")


class ResetLowersThePins(ControlTest):
    """It does so with no clock edge."""

    async def stimulus(self) -> None:
        await self.begin({}, ["CLO - TTL 1", HOLD])
        await within(self.clock, 20, lambda: self.pins.ttl_o, "the pin")
        self.pins.rst_ni = 0
        await within(self.clock, 0, lambda: not self.pins.ttl_o, "the pin in a reset")


class WaitsAndGates(ControlTest):
    """A UOP waits for a local and a remote counter, and for its engine's enable and gap."""

    async def stimulus(self) -> None:
        env, output = self.env, self.env.requests[Queue.OUTPUT]
        first, second = ({"enable": 1, "counter": counter, "step": 1} for counter in (1, 2))
        waiting = OUTPUT | UOP.pack(wait0=first, wait1=second)
        queues = {Queue.OUTPUT: [waiting, OUTPUT], Queue.GRANT: [GRANT | UOP.pack(signal=first)]}
        program = [*pause(20), init(*queues), f"SFS - GAP &{Queue.OUTPUT:02X}", "CLO - GAP 12"]
        await self.begin(queues, [*program, *pause(120), "CLO - ENABLE 0", HOLD])
        await throughout(self.clock, 10, lambda: not output["shown"], "nothing before the enable")
        self.check(env.report["unused"], 0, "the report of a die with work")
        await self.take(Queue.GRANT)
        await self.pulse(env.responses[Queue.GRANT], done=1)
        await throughout(self.clock, 10, lambda: output["shown"] > output["offered"], "a wait")
        self.pins.sync_valid_i = 1
        self.pins.sync_update_i = SYNC_UPDATE.pack(counter=2, stamp={"step": 1})
        await within(self.clock, 10, lambda: self.pins.sync_ready_o, "room for the update")
        self.pins.sync_valid_i = 0
        issued = await self.take(Queue.OUTPUT)
        await within(self.clock, 20, lambda: output["offered"], "the next UOP")
        self.check(self.clock.cycle - issued, 13, "cycles from an issue to the next offer")
        await self.clock.cycles(120)
        self.check((output["shown"], output["offered"]), (1, 0), "a planned UOP, once disabled")


class ExternalPort(ControlTest):
    """A fetch is offered only while FETCH is ahead, and a spill at once."""

    async def stimulus(self) -> None:
        env, pins, fetch = self.env, self.pins, self.env.requests[Queue.FETCH]
        await self.write(EXTERNAL_BASE=5 << 12, EXTERNAL_CONSTANTS=6, EXTERNAL_WORDS=7)
        settings = EXTERNAL_SETTINGS.pack(base_page=5, constants=6, words=7)
        self.check(pins.external_o, settings, "external_o")
        queues = {Queue.FETCH: [MOVE], Queue.SPILL: [MOVE]}
        await self.begin(queues, [init(*queues), *pause(40), "AMK - FETCH 3.0 2", HOLD])
        await self.take(Queue.SPILL)
        await self.clock.cycles(1)
        self.check(pins.external_trace_o, EXTERNAL_TRACE.pack(issued=0b10), "the spill's trace")
        await throughout(self.clock, 10, lambda: not fetch["offered"], "no fetch before FETCH")
        for _ in range(2):
            await self.take(Queue.FETCH)
        await throughout(self.clock, 10, lambda: not fetch["offered"], "no third fetch")
        await self.pulse(env.responses[Queue.FETCH], 3, moves=1)
        await self.pulse(env.responses[Queue.SPILL], 2, moves=1)
        await self.pulse(env.responses[Queue.FETCH], done=1)
        counts = [await self.read(n) for n in ("FETCHED_WORDS", "SPILLED_WORDS", "FETCHES_DONE")]
        self.check(counts, [3, 2, 1], "the counts")
        pins.external_i = EXTERNAL_STATUS.pack(busy=1, read_error=1)
        state = await self.read("EXTERNAL_STATE")
        self.check(state, EXTERNAL_STATE.pack(present=1, busy=1), "EXTERNAL_STATE")
        self.check(env.report["cause"], FaultCause.EXTERNAL_READ, "the cause")


class Counts(ControlTest):
    """The engines' reports reach the profile, the activity counts and the trace."""

    async def cycles_of(self, queue: Queue, activity: EngineActivity) -> int:
        await self.write(ACTIVITY_SELECT=ACTIVITY_SELECT.pack(engine=queue, activity=activity))
        return await self.read("ACTIVITY_CYCLES")

    async def stimulus(self) -> None:
        env, response = self.env, self.env.responses[Queue.COMPUTE]
        program = [init(Queue.COMPUTE), *pause(20), *RELEASE, HOLD]
        await self.begin({Queue.COMPUTE: [POOL, ATTEND]}, program)
        for beats in 1, 2:
            await self.take(Queue.COMPUTE)
            await self.clock.cycles(1)
            self.check(self.pins.trace_o, ENGINE_TRACE.pack(issued=1), "the trace of an issue")
            for cycles, name in enumerate(("moves", "refused", "blocked", "gated"), 1):
                await self.pulse(response, cycles, **{name: 1})
            for left in reversed(range(beats)):
                await self.pulse(env.work, beat=1, last_beat=not left, accesses=3)
            await self.pulse(response, done=1)
            await self.clock.cycles(1)
            self.check(self.pins.trace_o, ENGINE_TRACE.pack(done=1), "the trace of a completion")
        env.command.set(go=0)
        await self.clock.cycles(5)
        for beats, tag in (1, 5), (2, 9):
            await self.write(PROFILE_TAG=tag)
            totals = [await self.read(f"PROFILE_{name}") for name in ("BEATS", "ACCESSES", "GATED")]
            self.check(totals, [beats, 3 * beats, 4], f"the profile of tag {tag}")
        counts = {each: await self.cycles_of(Queue.COMPUTE, each) for each in EngineActivity}
        self.check([*counts.values()][:3], [2, 4, 6], "cycles of moving, conflict and stream")
        self.check(min(counts.values()) > 0, True, "each activity is seen")
        self.check(await self.read("GATED_CYCLES"), 8, "GATED_CYCLES")
        await self.write(CONTROL=0)
        self.check(await self.cycles_of(Queue.COMPUTE, EngineActivity.MOVING), 0, "after a stop")
        await self.write(PROFILE_TAG=5)
        self.check(await self.read("PROFILE_BEATS"), 0, "the profile after a stop")


class Faults(ControlTest):
    """Each fault freezes the die with its own cause, and a flush lets it run again."""

    async def look_up(self, queue: Queue, **cursor: Any) -> None:
        self.pins.cursor_i, self.pins.lookups_done_i = CURSOR.pack(**cursor), 1 << queue
        await self.clock.cycles(1)
        self.pins.lookups_done_i = 0

    async def expect_freeze(self, cause: FaultCause) -> None:
        env, request = self.env, self.env.requests[Queue.OUTPUT]
        await within(self.clock, 30, lambda: env.report["cause"], f"the fault {cause.name}")
        frozen = [env.permit["aborted"], env.memory["aborted"], request["offered"]]
        self.check([env.report["cause"], *frozen], [cause, 1, 1, 0], "a frozen die")
        await self.pulse(env.rams, lost_bundle=1)  # a frozen die may read words never written
        await self.pulse(env.command, 3, go=0)
        env.command.set(go=1)
        await self.clock.cycles(3)

    async def stimulus(self) -> None:
        env, request = self.env, self.env.requests[Queue.OUTPUT]
        await self.write(CONSTANT_WORDS=2)
        queues = {Queue.COMPUTE: [POOL], Queue.OUTPUT: [OUTPUT, GRANT]}
        await self.begin(queues, [init(*queues), HOLD])
        fits: Mapping[str, Any] = {"valid": 1, "base": 2, "shape": {"height": 2}}
        link, short = env.transfer_status, {**fits, "shape": {"height": 1}}
        await self.look_up(Queue.GRANT)
        await self.look_up(Queue.OUTPUT, **fits)
        env.lookups[Queue.COMPUTE].set(lookup={"descriptor": 1})
        await self.look_up(Queue.COMPUTE, **short)
        env.lookups[Queue.COMPUTE].clear()
        await self.pulse(env.memory_status, lost=1)
        self.check([env.permit["aborted"], env.report["cause"]], [1, 0], "a lost word's cycle")
        for cause, harm in (
            (FaultCause.ROUTE, lambda: self.pulse(link, link_error=1, link_cause=FaultCause.ROUTE)),
            (FaultCause.LINK_DOWN, lambda: self.pulse(link, link_dead=1)),
            (FaultCause.BAD_ADDRESS, lambda: self.pulse(env.memory_status, stray_read=1)),
            (FaultCause.BAD_ADDRESS, lambda: self.pulse(env.responses[Queue.TAIL], bad_write=1)),
            (FaultCause.LOST_DATA, lambda: self.pulse(env.rams, lost_data=1)),
            (FaultCause.BAD_DESCRIPTOR, lambda: self.look_up(Queue.INPUT, **{**fits, "base": 1})),
            (FaultCause.BAD_UOP, lambda: self.look_up(Queue.COMPUTE, **short)),
            (FaultCause.BAD_UOP, lambda: self.take(Queue.OUTPUT)),  # the next is not an OUTPUT
            (FaultCause.LOST_BUNDLE, lambda: self.pulse(env.rams, lost_bundle=1)),
        ):
            await within(self.clock, START_CYCLES, lambda: request["offered"], "a UOP on offer")
            self.check([env.report["cause"], env.permit["aborted"]], [0, 0], "no fault")
            reloads = INTERRUPTS.unpack(await self.read("INTERRUPT_STATUS"))["reload"]
            self.check(reloads, 0, "the call to reload, with the bundle whole")
            await harm()
            await self.expect_freeze(cause)
        self.check(INTERRUPTS.unpack(await self.read("INTERRUPT_STATUS"))["reload"], 1, "reload")


class DamagedUop(ControlTest):
    """A UOP with a flipped bit is never offered."""

    async def stimulus(self) -> None:
        env, request = self.env, self.env.requests[Queue.OUTPUT]
        await self.begin({Queue.OUTPUT: [OUTPUT, OUTPUT]}, [init(Queue.OUTPUT), HOLD])
        flip(word_of("u_scheduler.u_uops.u_ram", 1), UOP.width - 1)
        await self.take(Queue.OUTPUT)
        await throughout(self.clock, 10, lambda: not request["offered"], "no offer")
        self.check(env.report["cause"], FaultCause.LOST_BUNDLE, "the cause")


class DamagedCounter(ControlTest):
    """A flipped bit that makes a counter look ready releases no UOP."""

    async def stimulus(self) -> None:
        env, request = self.env, self.env.requests[Queue.OUTPUT]
        waiting = OUTPUT | UOP.pack(wait0={"enable": 1, "counter": 1, "step": 1})
        await self.begin({Queue.OUTPUT: [OUTPUT, waiting]}, [init(Queue.OUTPUT), HOLD])
        step_bit = SYNC_UPDATE.pack(stamp={"step": 1}).bit_length() - 1
        flip(word_of("u_scheduler.u_counters.u_ram.u_ram", 1), step_bit)
        await self.take(Queue.OUTPUT)
        await throughout(self.clock, 20, lambda: not request["offered"], "no offer")
        self.check(env.report["cause"], FaultCause.LOST_DATA, "the cause")


class Triggers(ControlTest):
    """Die 0 triggers an armed die, and not again until it has heard. Die 1 waits and answers."""

    def answer(self, **fields: int) -> None:
        wires = pack_lanes([TRIGGER_ANSWER.pack(**fields)] * COPIES, TRIGGER_ANSWER.width)
        self.pins.answers_i = wires << COPIES * TRIGGER_ANSWER.width

    async def stimulus(self) -> None:
        pins = self.pins
        triggers = ["CLO H RSM 16", "CLO - TRIG 5", "CLO H RSM 16", "CLO - TRIG 6"]
        await self.begin({}, ["CLO - SLAVES 2", *triggers, HOLD])
        for answer, sent in (
            ({}, (0, 0)),
            ({"armed": 1}, (1, 5)),
            ({"armed": 1, "heard": 1}, (0, 6)),
        ):
            self.answer(**answer)
            await self.clock.cycles(30)
            self.check(
                pins.triggers_o, trigger_wires(*sent), f"the trigger after the answer {answer}"
            )
        await self.write(CONTROL=0)
        pins.die_id_i = 1
        waits = ["SFS - SCP CDM", "CHI - SCP 0x80000000", "CLO - SCP 5", "CLO H RSM 2"]
        # With no slaves of its own, die 1 must not wait for the others to hear it.
        await self.begin({}, ["CLO H RSM 16", *waits, init(Queue.SEND), HOLD])
        for trigger, answer in ((0, 0), {"armed": 1}), ((1, 5), {"heard": 1}):
            pins.triggers_i = trigger_wires(*trigger)
            await self.clock.cycles(30)
            copies = [TRIGGER_ANSWER.pack(**answer)] * COPIES
            self.check(pins.answer_o, pack_lanes(copies, TRIGGER_ANSWER.width), "the answer")
        faults = SEQUENCER_STATUS.unpack(await self.read("SEQUENCER_STATUS"))["faults"]
        self.check(faults >> Fault.INIT_FAILURE & 1, 1, "the fault of a queue with no UOPs")
        self.check(
            await self.read("INTERRUPT_STATUS"), INTERRUPTS.pack(sequencer_fault=1), "raised"
        )


class ReadBack(ControlTest):
    """The host reads each of its RAMs, and another subsystem's, and a load reaches only its own."""

    async def stimulus(self) -> None:
        await self.load(LoadTarget.UOP, [0x1111, 0x2222])
        await self.load(LoadTarget.OASM, [0x3333, 0x4444])
        await self.load(LoadTarget.SRAM, [5, 6])
        await self.begin({}, [HOLD])
        await self.write(CONTROL=0)
        for ram, word in (Ram.UOP, 0x2222), (Ram.OASM, 0x4444), (Ram.PROFILE, 0), (Ram.HEAP, 77):
            await self.write(READ_POINTER=READ_POINTER.pack(ram=ram, entry=1))
            if ram == Ram.HEAP:
                await self.pulse(self.env.rams, found=1, data=word)
            self.check(await self.read("READ_DATA"), word, f"a word of {ram.name}")
