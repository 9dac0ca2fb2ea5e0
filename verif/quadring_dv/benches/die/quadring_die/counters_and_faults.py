"""Tests that look inside each of a pair of dies."""

from collections import Counter
from itertools import product

from quadring.examples import yolo_like_network
from quadring.spec.activity import ACTIVITY_SELECT, EngineActivity
from quadring.spec.frames import CONTEXTS, FaultCause
from quadring.spec.packet import FlitKind
from quadring.spec.registers import REGISTERS
from quadring.spec.uop import CORE_QUEUES, Queue
from quadring_dv.benches._shared.link_faults import LinkFault
from quadring_dv.benches._shared.ring_faults import BAD_UOPS, FaultTest
from quadring_dv.benches._shared.ring_rig import PAIR, RingEnv, RingTest

from .inside import Inside

AWAITS_THE_HOST = (Queue.INPUT, EngineActivity.STREAM)


class CountersMatchThePorts(RingTest[RingEnv]):
    """As a detector streams, each engine's counts are those of its trace and its SRAM ports."""

    only_with = PAIR
    steady = True

    async def select_and_read(self, die: int, select: str, value: int, register: str) -> int:
        await self.env.bus.write(REGISTERS[select].address(die), value)
        return await self.env.bus.read(REGISTERS[register].address(die))

    async def stimulus(self) -> None:
        dies = [Inside(die) for die in range(self.env.machine.dies)]
        for die in dies:
            self.start(die.count_activities())
        await self.load(bundle := self.compile(yolo_like_network(self.rng.getrandbits(16))))
        self.queue_frames(3)
        await self.finish_frames(3)
        for number, die in enumerate(dies):
            for queue in (queue for queue, uops in bundle.dies[number].queues.items() if uops):
                await self.check_activities(number, queue, die.cycles[queue])
            await self.check_layers(number, die)
            await self.check_gated_cycles(number, die)

    async def check_gated_cycles(self, die: int, inside: Inside) -> None:
        """The count runs on while it is read."""
        for queue in CORE_QUEUES:
            before, select = inside.gated[queue], ACTIVITY_SELECT.pack(engine=queue)
            count = await self.select_and_read(die, "ACTIVITY_SELECT", select, "GATED_CYCLES")
            self.check(before <= count <= inside.gated[queue], True, f"{queue.name}'s gated cycles")
            self.check(count > 0, queue != Queue.GRANT, f"{queue.name} has slept")

    async def check_activities(self, die: int, queue: Queue, busy: Counter[EngineActivity]) -> None:
        for activity in EngineActivity:
            select = ACTIVITY_SELECT.pack(engine=queue, activity=activity)
            count = await self.select_and_read(die, "ACTIVITY_SELECT", select, "ACTIVITY_CYCLES")
            what = f"{activity.name} cycles of die {die}'s {queue.name}"
            # The input engine waits for its stream from before the first frame to after the last.
            if activity < EngineActivity.WAITING and (queue, activity) != AWAITS_THE_HOST:
                self.check(count, busy[activity], what)
            elif activity != EngineActivity.HELD:
                self.check(count > 0, True, f"some {what}")

    async def check_layers(self, die: int, inside: Inside) -> None:
        layers = self.env.bundle.report["layers"]
        tags = {layer["tag"] for layer in layers if layer["die"] == die} - {None}
        total = accesses = gated = 0
        for tag in tags:
            total += await self.select_and_read(die, "PROFILE_TAG", tag, "PROFILE_CYCLES")
            beats = await self.env.bus.read(REGISTERS["PROFILE_BEATS"].address(die))
            self.check(beats > 0, True, f"layer {tag} of die {die} has had words")
            accesses += await self.env.bus.read(REGISTERS["PROFILE_ACCESSES"].address(die))
            gated += await self.env.bus.read(REGISTERS["PROFILE_GATED"].address(die))
        busy = inside.cycles[Queue.COMPUTE].total()
        self.check([total, accesses], [busy, inside.accesses], f"the totals of die {die}'s layers")
        self.check(0 < gated < inside.gated[Queue.COMPUTE], True, "the layers' gated cycles")


class FaultsFreezeTheDie(FaultTest):
    """Each source of a fault is named, and the die then issues, writes and sends out nothing."""

    only_with = PAIR
    timeout_cycles = 400_000

    async def stimulus(self) -> None:
        await self.prepare()
        env = self.env
        for die in range(env.machine.dies):
            self.start(Inside(die).check_when_frozen())
        await self.strike(LinkFault.UPSET, position=FlitKind.PAYLOAD)
        await self.carries_on()
        self.check(await self.total("LINK_ERRORS") > 0, True, "a damaged packet is counted")
        self.check(env.endings[FaultCause.TIMEOUT.name], 0, "time-outs for a damaged packet")
        header, status = await Inside(0).next_header(), await self.status()
        self.check(header["epoch"], status.epoch, "the epoch of a packet after the clean-up")
        await self.come_to_rest()
        env.feed(2)
        await self.strike(LinkFault.FLIP)
        await self.carries_on()
        self.check(await self.total("LINK_RETRIES") > 0, True, "a retry is counted")
        await self.acks_lost_for_good()
        await self.carries_on()
        for name in BAD_UOPS:
            await self.bad_uop(name)
            await self.carries_on()
        await self.come_to_rest()
        env.feed(1)
        for name, which in product(("beyond the SRAM", "among the constants"), self.descriptors()):
            await self.bad_descriptor(name, which)
            await self.carries_on()
        for _ in range(5):
            env.feed(CONTEXTS)
            await self.clock.cycles(self.rng.randint(1, 400))
            await self.stopped_die()
            await self.carries_on()
        await self.come_to_rest()
