"""Compiled networks go in through the host's ports, and must come out of the ring bit for bit."""

import json
import os
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress

import cocotb
import numpy as np

from quadring.backend.fit import TooLargeError
from quadring.bundle import Bundle
from quadring.examples import Network, example_network, random_network
from quadring.run.driver import Writes, swap_sequence
from quadring.spec.frames import CONTEXTS, FRAME_FAULT, FaultCause
from quadring.spec.machine import FRAME_BITS, MAX_DIES
from quadring.spec.packet import VCS, FlitKind
from quadring.spec.registers import IDENTITY, INTERRUPTS, REGISTERS
from quadring.spec.ring_registers import ACCESS_TIMEOUT, RING_INTERRUPTS
from quadring.spec.wires import RETRY_LIMIT
from quadring.timing import assemble
from quadring_dv import AxiResponse, Covergroup
from quadring_dv.benches._shared import ring_tests
from quadring_dv.benches._shared.link_faults import UNTIL_HEALED, WHOLE_PACKET, LinkFault
from quadring_dv.benches._shared.promises import within
from quadring_dv.benches._shared.ring_campaign import HOST_PERIOD_PS, CampaignTest
from quadring_dv.benches._shared.ring_faults import BAD_DESCRIPTORS, BAD_UOPS, FaultTest
from quadring_dv.benches._shared.ring_memory_faults import MemoryFaultTest
from quadring_dv.benches._shared.ring_rig import RingEnv, RingTest, rig_bench
from quadring_dv.benches._shared.ring_upsets import SHOWERED
from quadring_dv.benches._shared.tiny_network import (
    TINY_STREAMED_DEPTH,
    tiny_network,
    tiny_split_network,
    tiny_streamed_network,
)
from quadring_dv.benches._shared.whole_networks import small_machine

from .external import EveryMemoryFault, FlushWaitsForTheMemory, StreamedNetwork
from .upsets import EveryRamIsDamaged, Shower

__all__ = ["EveryMemoryFault", "EveryRamIsDamaged", "FlushWaitsForTheMemory", "Shower"]
__all__ += ["StreamedNetwork"]

BENCH = rig_bench(small_machine(dies=4, external_memory=True), probes=["shared_axi_memory::words"])
SPLIT_FRAME_CYCLES = 8000  # four frames in flight, which take their turns
STREAMED_FRAME_CYCLES = 9000
SWAP_ADDRESSES = {REGISTERS["DESCRIPTOR_SWAP"].address(die) for die in range(MAX_DIES)}

CoincidentEdges = ring_tests.CoincidentEdges
ConstrainedHost = ring_tests.ConstrainedHost
CameraToTopK = ring_tests.CameraToTopK


class ExampleNetwork(RingTest[RingEnv]):
    """Every operator, on four dies with four different clocks, each of which computes."""

    async def stimulus(self) -> None:
        size, frames = (16, 3) if cocotb.SIM_NAME == "Verilator" else (8, 2)
        bundle = self.compile(example_network(self.rng.getrandbits(16), size))
        await self.load(bundle)
        self.queue_frames(frames)
        await self.finish_frames(frames)
        for die in range(self.env.machine.dies):
            beats = await self.env.bus.read(REGISTERS["PROFILE_BEATS"].address(die))
            self.check(beats > 0, True, f"die {die} has computed")


class SplitNetwork(ExampleNetwork):
    """The same with every layer on all dies, which exchange halos and gather groups."""

    simulators = ("verilator",)
    goal = "latency"


class RandomNetworks(RingTest[RingEnv]):
    """One random network replaces another without a reset."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        for _ in range(2):
            await self.load(self.draw_bundle())
            self.queue_frames(2)
            await self.finish_frames(2)

    def draw_bundle(self) -> Bundle:
        """The rig's dies are small, so a few networks do not fit."""
        while True:
            network = random_network(np.random.default_rng(self.rng.getrandbits(32)), steps=3)
            with suppress(TooLargeError):
                return self.compile(network)


class StalledHost(RingTest[RingEnv]):
    """With clocks 4:1 apart and the results stalled, every ring fills; frame numbers then wrap."""

    simulators = ("verilator",)

    def die_periods_ps(self) -> list[int]:
        return self.rng.sample([5000, 5200, 19000, 20000], MAX_DIES)

    async def stimulus(self) -> None:
        await self.load(self.compile(tiny_network(self.rng.getrandbits(16))))
        with self.env.sink.stalled():
            self.queue_frames(40)
            await self.clock.cycles(20_000)
            self.check(self.env.tensors.unsent > 0, True, "the stall reaches the input")
        await self.finish_frames(40)


class FourInFlight(CampaignTest):
    """With the results stalled, four frames are admitted, the fifth waits, and none is lost."""

    async def stimulus(self) -> None:
        await self.prepare()
        await self.come_to_rest()
        env = self.env
        first, words = env.sent, self.network.input.words
        with env.sink.stalled():
            env.feed(CONTEXTS + 2)
            await self.clock.cycles(3 * self.frame_timeout)
            self.check((await self.status()).in_flight, CONTEXTS, "frames in flight")
            self.check(await self.ring("FRAMES_ADMITTED") - first, CONTEXTS, "frames admitted")
            self.check(env.tensors.unsent, 2 * words, "beats that wait")
        await self.come_to_rest()
        self.check(env.completed - first, CONTEXTS + 2, "exact frames")


class ReloadInMidFrame(CampaignTest):
    """Loading a bundle aborts the frames in flight, even half of one, and starts afresh."""

    async def stimulus(self) -> None:
        env = self.env
        await self.prepare()
        await self.come_to_rest()
        env.excused.add(FaultCause.STOPPED)
        env.open.append({})
        env.sent += 1
        await env.tensors.send(range(self.rng.randrange(1, self.network.input.words)))
        await self.start_ring()
        self.check(env.aborted, 1, "aborted frames")
        enable = REGISTERS["INTERRUPT_ENABLE"].address(env.machine.dies - 1)
        await env.bus.write(
            REGISTERS["INTERRUPT_STATUS"].address(env.machine.dies - 1),
            INTERRUPTS.pack(frame_done=1),
        )
        await env.bus.write(enable, INTERRUPTS.pack(frame_done=1))
        self.check(self.pins.irq_o, 0, "irq_o before a frame")
        self.retries = False
        await self.carries_on()
        await self.come_to_rest()
        self.check(self.pins.irq_o, 1, "irq_o after a frame")
        await self.set_die(env.machine.dies - 1, "INTERRUPT_STATUS", INTERRUPTS.pack(frame_done=1))
        self.check(self.pins.irq_o, 0, "irq_o once its clearing is answered")


class OneFrameAborts(CampaignTest):
    """A short frame, a long one and one that the host gives up each end alone, among exact ones."""

    async def stimulus(self) -> None:
        env = self.env
        await self.prepare()
        await self.come_to_rest()
        before, words = env.endings.copy(), self.network.input.words
        epoch = (await self.status()).epoch
        env.excused |= {FaultCause.INPUT_SHORT, FaultCause.INPUT_LONG, FaultCause.HOST_ABORT}
        with env.sink.stalled():
            given_up = env.sent + 2
            for excess in 0, -1, 0, 0, 1 - words, 0, 1, words, 0:
                env.send(excess)
            await self.clock.cycles(self.frame_timeout)
            await self.set_ring("FRAME_ABORT", given_up % (1 << FRAME_BITS))
        await self.come_to_rest()
        endings = {"exact": 4, "INPUT_SHORT": 2, "INPUT_LONG": 2, "HOST_ABORT": 1}
        self.check(dict(env.endings - before), endings, "the endings")
        self.check((await self.status()).epoch, epoch, "the epoch, which a flush would raise")


class SplitFrameAborts(OneFrameAborts):
    """The same with every layer on all dies, and four pixels per beat."""

    goal, frame_cycles = "latency", SPLIT_FRAME_CYCLES

    def make_network(self) -> Network:
        return tiny_split_network(self.rng.getrandbits(16))

    async def stimulus(self) -> None:
        await super().stimulus()
        self.check(self.network.input.words, 16 * 16 // 4, "beats in a frame")


class SlowSwap(CampaignTest):
    """However slowly the host swaps the dies' descriptors, no frame runs on a mix of two sets."""

    async def stimulus(self) -> None:
        env = self.env
        await self.prepare()
        env.feed(3)
        swapped = set()
        for step in swap_sequence(self.network):
            await self.follow([step])
            if isinstance(step, Writes):
                swapped |= {*step.pairs[:, 0].tolist()} & SWAP_ADDRESSES
            if 0 < len(swapped) < MAX_DIES:
                admitted = await self.ring("FRAMES_ADMITTED")
                await self.clock.cycles(self.frame_timeout)
                self.check(await self.ring("FRAMES_ADMITTED"), admitted, "frames in mid-swap")
        await self.carries_on()
        await self.come_to_rest()


class MasterAnswersItself(RingTest[RingEnv]):
    """Die 0 may be among its own slaves, and then wakes once it waits for a trigger."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        bundle = self.compile(tiny_network(self.rng.getrandbits(16)))
        program = assemble("CLO - SLAVES 1\nCLO H RSM 18\nCLO - TTL 5\nCLO H RSM 0")
        await self.load_with_program(bundle, program)
        await within(self.clock, 2000, lambda: self.pins.ttl_o == 5, "die 0's pins")


class StoppedClock(CampaignTest):
    """A die whose clock stops hangs neither the host's port nor a frame, and can come back."""

    async def stimulus(self) -> None:
        env, die = self.env, self.rng.randrange(MAX_DIES)
        await self.prepare()
        await self.come_to_rest()
        self.stop_clock(die)
        identity, start = REGISTERS["IDENTITY"].address, self.clock.cycle
        for _ in range(20):
            await env.bus.read(identity(die), expect=AxiResponse.SLVERR)
        self.check(self.clock.cycle - start < ACCESS_TIMEOUT + 500, True, "one time-out in all")
        other = (die + 1) % MAX_DIES
        self.check(IDENTITY.unpack(await env.bus.read(identity(other)))["die"], other, "a live die")

        self.retries = False
        env.excused |= {FaultCause.TIMEOUT, FaultCause.LINK_DOWN}
        env.feed(1)
        await self.wait_for("the link-down interrupt", lambda: self.pins.irq_o)
        self.check((await self.status()).silent, 1 << die, "the silent die")
        self.start_clock(die)
        self.retries = True
        await self.carries_on()
        await self.come_to_rest()
        self.check(IDENTITY.unpack(await env.bus.read(identity(die)))["die"], die, "the same die")


def _never_on_this_ring(fault: str, vc: str, position: str) -> bool:
    """Only grants, which have no payload, cross the dateline."""
    starts_later = LinkFault[fault] in WHOLE_PACKET and position != "HEADER"
    return starts_later or (vc, position) == ("1", "PAYLOAD")


class CoveredFaultTest(FaultTest):
    def build_phase(self) -> None:
        super().build_phase()
        self.cover = Covergroup(
            "campaign",
            self,
            kind=self.faults.keys(),
            light=SHOWERED,
            fault=LinkFault,
            vc=range(VCS),
            position=FlitKind,
            uop=BAD_UOPS.keys(),
            descriptor=BAD_DESCRIPTORS.keys(),
        )
        self.cover.cross("fault", "vc", "position", ignore=_never_on_this_ring)

    def note(self, **harm: Hashable) -> None:
        self.cover.sample(**harm)


class EveryLinkFault(CoveredFaultTest):
    """Each fault of a link, on each channel, at each place in a packet. Only an upset aborts."""

    timeout_cycles = 600_000

    async def stimulus(self) -> None:
        await self.prepare()
        for fault in LinkFault:
            retries = await self.total("LINK_RETRIES")
            for vc, position in {target[1:] for target in self.env.faults.targets(fault)}:
                self.env.feed(3)
                await self.strike(fault, vc=vc, position=position)
            await self.carries_on()
            await self.come_to_rest()
            if fault <= LinkFault.TRUNCATE:
                self.check(
                    await self.total("LINK_RETRIES") > retries, True, f"{fault.name} retries"
                )


class DeadLink(FaultTest):
    """A link that stays dead is given up, and its sender named, long before a frame's time-out."""

    async def stimulus(self) -> None:
        await self.prepare()
        await self.set_ring("FRAME_TIMEOUT", 0)
        await self.set_ring("RING_INTERRUPT_ENABLE", RING_INTERRUPTS.pack(fault=1))
        self.retries, link = False, self.rng.randrange(MAX_DIES)
        await self.strike(LinkFault.DEAD, UNTIL_HEALED, link=link)
        await self.wait_for("the fault's interrupt", lambda: self.pins.irq_o)
        fault = FRAME_FAULT.unpack(await self.ring("LAST_FAULT"))
        self.check(fault, {"cause": FaultCause.LINK_DOWN, "die": link}, "LAST_FAULT")
        retries = await self.env.bus.read(REGISTERS["LINK_RETRIES"].address(link))
        self.check(retries, RETRY_LIMIT, "LINK_RETRIES")
        self.env.faults.heal()
        await self.carries_on()
        await self.come_to_rest()


class EveryBadProgram(CoveredFaultTest):
    """Each kind of bad UOP and descriptor is named, and the ring runs once it is mended."""

    timeout_cycles = 600_000

    async def stimulus(self) -> None:
        await self.prepare()
        for spoil, names in (self.bad_uop, BAD_UOPS), (self.bad_descriptor, BAD_DESCRIPTORS):
            for name in names:
                await spoil(name)
                await self.carries_on()
        await self.come_to_rest()


class FaultCampaign(CoveredFaultTest):
    """Faults of every kind, a few at a time, on drifting clocks that are up to 4:1 apart."""

    timeout_cycles = 100_000_000

    def die_periods_ps(self) -> list[int]:
        ratio = self.rng.choice([1.1, 1.1, 2, 4])
        fastest = HOST_PERIOD_PS / ratio ** self.rng.choice([0, 0.5, 1, 1])
        spread = [0, 1, self.rng.random(), self.rng.random()]
        return [2 * round(fastest * ratio**power / 2) for power in self.rng.sample(spread, 4)]

    def certain_faults(self) -> list[str]:
        """Those that even the shortest campaign has."""
        return list(self.faults)

    async def stimulus(self) -> None:
        rng, shares = self.rng, [share for share, _ in self.faults.values()]
        self.syncs_every_frame = rng.random() < 0.25
        await self.prepare()
        more = int(os.environ.get("QUADRING_FAULTS", 0)) - len(self.certain_faults())
        kinds = [*self.certain_faults(), *rng.choices(list(self.faults), shares, k=max(more, 0))]
        for kind in rng.sample(kinds, len(kinds)):
            await self.inject(kind)
            if rng.random() < 0.3:
                await self.carries_on()
                await self.come_to_rest()
        if seeds := int(os.environ.get("QUADRING_SHARES", 0)):
            self.env.wires.take_share(self.seed, seeds)
        await self.shower(int(os.environ.get("QUADRING_SHOWER", 100)))
        tally: dict[str, object] = {
            "kinds": Counter(kinds),
            "endings": self.env.endings,
            "cycles": self.clock.cycle,
        }
        tally["flipped"] = [sorted(wires) for wires in self.env.wires.flipped]
        tally["wires"] = sum(map(len, self.env.wires.lanes))
        self.logger.info(f"campaign: {json.dumps(tally)}")


class SplitFaultCampaign(FaultCampaign):
    """The same with every layer on all dies, so that every link carries tensors."""

    goal, frame_cycles = "latency", SPLIT_FRAME_CYCLES

    def make_network(self) -> Network:
        return tiny_split_network(self.rng.getrandbits(16))


class StreamedFaultCampaign(FaultCampaign, MemoryFaultTest):
    """The same with weights and rows in the external memory, which has faults of its own."""

    streaming_depth, frame_cycles = TINY_STREAMED_DEPTH, STREAMED_FRAME_CYCLES

    def build_phase(self) -> None:
        super().build_phase()
        self.faults |= self.memory_faults()
        # These need constants in the SRAM, and here all of them stream.
        del self.faults["double upset in a constant"], self.faults["bad descriptor"]
        self.memory_cover = Covergroup("memory", self, fault=self.memory_faults().keys())

    def note(self, **harm: Hashable) -> None:
        if harm.get("kind") in self.memory_faults():
            self.memory_cover.sample(fault=harm["kind"])
        else:
            super().note(**harm)

    def certain_faults(self) -> list[str]:
        return list(self.memory_faults())

    def make_network(self) -> Network:
        return tiny_streamed_network(self.rng.getrandbits(16))

    async def shower(self, faults: int) -> None:
        """It only comes to rest. A shower needs constants, and the other campaigns have one."""
        await self.carries_on()
        await self.come_to_rest()
