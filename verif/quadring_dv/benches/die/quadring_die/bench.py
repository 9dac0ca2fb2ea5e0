"""A die runs a whole network, and its OASM program decides when but never what.

A lone die has no link, so the tests of what passes between dies run on a pair of them.
"""

import numpy as np

from quadring.bundle import Bundle
from quadring.examples import Builder, example_network
from quadring.spec.activity import ACTIVITY_SELECT, EngineActivity
from quadring.spec.oasm import SEQUENCER_STATUS, Fault
from quadring.spec.registers import INTERRUPTS, LOAD_POINTER, REGISTERS, LoadTarget
from quadring.spec.ring_registers import RING_COMMAND, RING_REGISTERS
from quadring.spec.uop import UOP, Opcode, Queue
from quadring.timing import (
    Morphism,
    Sequences,
    assemble,
    await_issue,
    compile_to_oasm_calls,
    deadline,
    engine,
    engine_disable,
    engine_enable,
    engine_gap,
    engine_init,
    identity,
    load,
    parallel,
    pin,
    play,
    sequence,
    sync,
    ttl_init,
    words_of,
)
from quadring_dv.benches._shared import ring_tests
from quadring_dv.benches._shared.promises import throughout, within
from quadring_dv.benches._shared.ring_rig import ALONE, PAIR, RingEnv, RingTest, rig_bench
from quadring_dv.benches._shared.tiny_network import tiny_network
from quadring_dv.benches._shared.whole_networks import small_machine

from . import inside, watchers
from .camera import CameraAroundCleanUps
from .counters_and_faults import CountersMatchThePorts, FaultsFreezeTheDie
from .memories import EveryRamReadsBack, ScrubbingMends
from .random_programs import RandomPrograms
from .watchers import WatchedDetector, WatchedEngines, WatchedOperators

__all__ = ["CameraAroundCleanUps", "CountersMatchThePorts", "FaultsFreezeTheDie", "RandomPrograms"]
__all__ += ["EveryRamReadsBack", "ScrubbingMends"]
__all__ += ["WatchedDetector", "WatchedEngines", "WatchedOperators"]

BENCH = rig_bench(
    small_machine(1),
    small_machine(2, only="verilator"),
    probes=watchers.INSTANCES,
    watches=(*inside.WATCHES, *watchers.WATCHES),
)
ENGINES = (Queue.COMPUTE, Queue.INPUT, Queue.OUTPUT)
DELAY = 2500

LATE_LOAD = f"""
CLO - INIT {{engines}}
AMK - PLAY 3.0 {{uops}}
CLO - TIM {DELAY}
CLO H RSM 4
AMK - LOAD 3.0 {{uops}}
CLO H RSM 0
"""
FAULTY = f"""
CLO - INIT {1 << Queue.SEND}
CLO - TIMEOUT 20
CLO H RSM 2
CLO - TTL 0x90
CLO - &7F 0
CLO - TTL 1
"""


def frame_loop(work: Morphism) -> list[int]:
    init = parallel(engine_init(engine(0, queue)) for queue in ENGINES)
    return words_of(compile_to_oasm_calls(init >> work)[0], loop=True)


class DieTest(RingTest[RingEnv]):
    only_with = ALONE
    steady = True

    def die_periods_ps(self) -> list[int]:
        return [self.clock.period_ps]

    def tiny_bundle(self) -> tuple[Bundle, int]:
        """With the number of its compute UOPs."""
        bundle = self.compile(tiny_network(self.rng.getrandbits(16)))
        uops = bundle.dies[0].entries(LoadTarget.UOP)
        opcodes = [UOP.unpack(uops[at])["opcode"] for at in bundle.dies[0].queues[Queue.COMPUTE]]
        return bundle, len(opcodes) - opcodes.count(Opcode.JOIN)

    async def check_interrupts(self, **raised: int) -> None:
        self.check(await self.total("INTERRUPT_STATUS"), INTERRUPTS.pack(**raised), "interrupts")


class ExampleNetwork(DieTest):
    """Every operator on one die, whose rings share SRAM."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        await self.load(self.compile(example_network(self.rng.getrandbits(16), 12, with_norm=True)))
        self.queue_frames(2)
        await self.drain()
        await self.check_interrupts(frame_done=1)


class ImpossibleDeadlines(DieTest):
    """A program that wants a whole frame issued at once counts a miss each frame, and is exact."""

    async def stimulus(self) -> None:
        bundle, uops = self.tiny_bundle()
        work = load(0, uops) >> play(0, uops) >> deadline(0, uops) >> await_issue(0, uops)
        await self.load_with_program(bundle, frame_loop(work))
        self.queue_frames(2)
        await self.drain()
        # The loop has already entered the third frame.
        self.check(await self.total("DEADLINE_MISSES"), 3, "DEADLINE_MISSES")
        await self.check_interrupts(frame_done=1, deadline_miss=1)


class HeldBack(DieTest):
    """A late LOAD, a late PLAY, a disabled engine and a gap each delay the result, and no more."""

    async def stimulus(self) -> None:
        bundle, uops = self.tiny_bundle()
        pause, output = identity(DELAY), engine(0, Queue.OUTPUT)
        release = load(0, uops) >> play(0, uops)
        programs = {
            "PLAY": frame_loop(
                load(0, uops, slack=DELAY) >> pause >> play(0, uops) >> await_issue(0, uops)
            ),
            "ENABLE": frame_loop(
                engine_disable(output)
                >> release
                >> pause
                >> engine_enable(output)
                >> await_issue(0, uops)
            ),
            "GAP": frame_loop(
                engine_gap(engine(0), DELAY // (uops - 1)) >> release >> await_issue(0, uops)
            ),
            "LOAD": assemble(LATE_LOAD.format(engines=sum(1 << q for q in ENGINES), uops=uops)),
        }
        for cause, program in programs.items():
            await self.load_with_program(bundle, program)
            start = self.clock.cycle
            self.queue_frames(1)
            await self.drain()
            self.check(self.clock.cycle - start > DELAY - 200, True, f"waited for {cause}")


class DisabledEnginesSleep(DieTest):
    """An engine that the program has not enabled does not even wake to plan its first UOP."""

    async def gated_cycles(self, queue: Queue) -> int:
        select = ACTIVITY_SELECT.pack(engine=queue)
        await self.env.bus.write(REGISTERS["ACTIVITY_SELECT"].address(0), select)
        return await self.total("GATED_CYCLES")

    async def stimulus(self) -> None:
        def wakes(queue: Queue) -> list[int]:
            return assemble(f"CLO - TIM 200\nCLO H RSM 4\nCLO - INIT {1 << queue}\nCLO H RSM 0")

        slept = []
        for queue in Queue.INPUT, Queue.OUTPUT:
            await self.load_with_program(self.tiny_bundle()[0], wakes(queue))
            await self.clock.cycles(DELAY // 2)
            slept.append(await self.gated_cycles(Queue.OUTPUT))
        self.check(slept[0] - slept[1] > 40, True, f"it slept longer while disabled: {slept}")


class StallsAreCounted(DieTest):
    """A host that stalls shows in the counts of the stream's engine, and each word is counted."""

    async def cycles_of(self, queue: Queue, activity: EngineActivity) -> int:
        select = ACTIVITY_SELECT.pack(engine=queue, activity=activity)
        await self.env.bus.write(REGISTERS["ACTIVITY_SELECT"].address(0), select)
        return await self.total("ACTIVITY_CYCLES")

    async def stimulus(self) -> None:
        self.full_speed()
        net = Builder(np.random.default_rng(self.rng.getrandbits(16)), (1, 3, 12, 12))
        await self.load(bundle := self.compile(net.finish(net.conv(net.input, 16, 1))))
        await self.clock.cycles(DELAY)
        with self.env.sink.stalled():
            # More results than the wires to the hub can hold.
            self.queue_frames(2)
            await self.clock.cycles(3 * DELAY)
        await self.drain()
        moved = await self.cycles_of(Queue.OUTPUT, EngineActivity.MOVING)
        self.check(moved, 2 * bundle.result_words, "cycles in which a result was read")
        for queue in Queue.OUTPUT, Queue.INPUT:
            stalled = await self.cycles_of(queue, EngineActivity.STREAM)
            self.check(
                stalled > DELAY // 2, True, f"{stalled} cycles of {queue.name} are its stream's"
            )
        self.check(
            await self.cycles_of(Queue.COMPUTE, EngineActivity.STREAM), 0, "compute's stream"
        )


class FaultyProgram(DieTest):
    """The host hears of an engine without UOPs, a trigger that never comes, and a bad operand."""

    async def stimulus(self) -> None:
        await self.load_with_program(self.tiny_bundle()[0], assemble(FAULTY))
        await self.clock.cycles(1000)
        self.check(self.pins.ttl_o, 0x90, "ttl_o")
        await self.check_interrupts(sequencer_fault=1)
        self.check(self.pins.irq_o, 0, "irq_o before its enable")
        enable = INTERRUPTS.pack(sequencer_fault=1)
        await self.env.bus.write(REGISTERS["INTERRUPT_ENABLE"].address(0), enable)
        await within(self.clock, 50, lambda: self.pins.irq_o, "the interrupt")
        faults = (Fault.INIT_FAILURE, Fault.TRIGGER_TIMEOUT, Fault.OPERAND_RANGE, Fault.HALT)
        status = SEQUENCER_STATUS.pack(faults=sum(1 << fault for fault in faults), started=1)
        self.check(await self.total("SEQUENCER_STATUS"), status, "SEQUENCER_STATUS")


class FlushKeepsPinsAndCounts(DieTest):
    """A flush neither fires an active-low strobe nor clears a count. A stop does both."""

    async def counts(self) -> list[int]:
        return [await self.total(name) for name in ("ACTIVITY_CYCLES", "PROFILE_BEATS")]

    async def stimulus(self) -> None:
        strobe = Sequences(before=ttl_init(pin(0, 2), on=True))
        await self.load(self.compile(tiny_network(self.rng.getrandbits(16)), strobe))
        self.queue_frames(1)
        await self.drain()
        counts = await self.counts()
        self.check(min(counts) > 0, True, "a frame is counted")
        bus, flush = self.env.bus, RING_COMMAND.pack(flush=1)
        flushing = self.start(bus.write(RING_REGISTERS["RING_COMMAND"].address(), flush))
        await throughout(self.clock, 800, lambda: self.pins.ttl_o == 1 << 2, "the strobe is high")
        await flushing
        self.check(await self.counts(), counts, "the counts after the flush")
        self.queue_frames(1)
        await self.drain()
        await bus.write(REGISTERS["CONTROL"].address(0), 0)
        self.check([*await self.counts(), self.pins.ttl_o], [0, 0, 0], "counts and pins in a stop")


class APointerAloneLoadsNothing(DieTest):
    """The host points at the first entry of each memory and writes no word; frames stay exact."""

    async def stimulus(self) -> None:
        await self.load(self.tiny_bundle()[0])
        # The two swaps put the descriptors that are in use in the shadow bank, and back.
        pointers = [("LOAD_POINTER", LOAD_POINTER.pack(target=target)) for target in LoadTarget]
        swap = ("DESCRIPTOR_SWAP", 1)
        for name, value in ("CONTROL", 0), swap, *pointers, swap, ("CONTROL", 1):
            await self.env.bus.write(REGISTERS[name].address(0), value)
            await self.clock.cycles(20)
        self.queue_frames(1)


class ConstrainedHost(ring_tests.ConstrainedHost):
    """Flat and extreme frames are exact, while the host polls and stalls."""

    only_with = ALONE


class CoincidentEdges(ring_tests.CoincidentEdges):
    """Edges composed to coincide on two dies do."""

    only_with = PAIR


class SyncsInARow(RingTest[RingEnv]):
    """A die on an eighth of die 0's clock takes each of several syncs, which follow at once."""

    only_with = PAIR

    def die_periods_ps(self) -> list[int]:
        return [2500, 20_000]

    async def stimulus(self) -> None:
        syncs = sequence(sync([1], code=code) for code in (1, 1, 2, 1))
        await self.load(self.compile(tiny_network(self.rng.getrandbits(16)), Sequences(syncs)))
        self.queue_frames(3)
        await self.drain()
        self.check(await self.total("FRAMES_DONE"), 3, "FRAMES_DONE")


class CameraToTopK(ring_tests.CameraToTopK):
    """A detector runs from the DVP pins, and its first frame breaks."""

    only_with = PAIR
