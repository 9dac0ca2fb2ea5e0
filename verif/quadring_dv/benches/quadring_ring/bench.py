"""Compiled networks go in through the host's ports, and must come out of the ring bit for bit."""

import json
import os
from collections import Counter
from dataclasses import replace

import cocotb
import numpy as np
from cocotb.simtime import get_sim_time
from cocotb.triggers import ReadOnly

from quadring.examples import example_network, random_network, yolo_like_network
from quadring.run.camera import camera_lanes
from quadring.run.driver import camera_writes
from quadring.run.model.camera import bridge_output
from quadring.run.sensor import blanking
from quadring.spec.camera import CAMERA_STATUS, DropCause
from quadring.spec.frames import CONTEXTS, FaultCause
from quadring.spec.machine import MAX_DIES
from quadring.spec.oasm import PINS
from quadring.spec.registers import INTERRUPTS, REGISTERS
from quadring.timing import identity, parallel, pin, pulse, sync, ttl_init
from quadring.timing.release import Sequences
from quadring_dv import ClockDomain
from quadring_dv.agents.dvp import DvpSensor
from quadring_dv.agents.link_faults import LinkFault
from quadring_dv.benches.camera_frames import random_frame
from quadring_dv.benches.ring_rig import RingEnv, RingTest, rig_bench
from quadring_dv.benches.tiny_network import tiny_network

from .campaign import HOST_PERIOD_PS, CampaignTest
from .faults import BAD_DESCRIPTORS, BAD_UOPS, FaultTest

BENCH = rig_bench(dies=4)
PERIOD_PS = 9000


class CameraEnv(RingEnv):
    def build_phase(self) -> None:
        super().build_phase()
        self.pixel_clock = ClockDomain("dvp_pclk_i", self, period_ns=27.1)
        self.sensor = DvpSensor("dvp", self, clock=self.pixel_clock)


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


class RandomNetworks(RingTest[RingEnv]):
    """One random network replaces another without a reset."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        for _ in range(2):
            network = random_network(np.random.default_rng(self.rng.getrandbits(32)), steps=3)
            await self.load(self.compile(network))
            self.queue_frames(2)
            await self.finish_frames(2)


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


class EveryLinkFault(FaultTest):
    """Each fault of a link, on each channel, at each place in a packet."""

    timeout_cycles = 600_000

    async def stimulus(self) -> None:
        await self.prepare()
        for fault in LinkFault:
            for vc, position in {target[1:] for target in self.env.faults.targets(fault)}:
                self.env.feed(3)
                await self.strike(fault, vc=vc, position=position)
            await self.carries_on()
            await self.come_to_rest()


class EveryBadProgram(FaultTest):
    """Each kind of bad UOP and descriptor is named, and the ring runs once it is mended."""

    timeout_cycles = 600_000

    async def stimulus(self) -> None:
        await self.prepare()
        for spoil, names in (self.bad_uop, BAD_UOPS), (self.bad_descriptor, BAD_DESCRIPTORS):
            for name in names:
                await spoil(name)
                await self.carries_on()
        await self.come_to_rest()


class FaultCampaign(FaultTest):
    """Faults of every kind, a few at a time, on drifting clocks that are up to 4:1 apart."""

    timeout_cycles = 100_000_000

    def die_periods_ps(self) -> list[int]:
        ratio = self.rng.choice([1.1, 1.1, 2, 4])
        fastest = HOST_PERIOD_PS / ratio ** self.rng.choice([0, 0.5, 1, 1])
        spread = [0, 1, self.rng.random(), self.rng.random()]
        return [2 * round(fastest * ratio**power / 2) for power in self.rng.sample(spread, 4)]

    async def stimulus(self) -> None:
        await self.prepare()
        rng, shares = self.rng, [share for share, _ in self.faults.values()]
        more = int(os.environ.get("QUADRING_FAULTS", 0)) - len(self.faults)
        kinds = [*self.faults, *rng.choices(list(self.faults), shares, k=max(more, 0))]
        for kind in rng.sample(kinds, len(kinds)):
            await self.inject(kind)
            if rng.random() < 0.3:
                await self.carries_on()
                await self.come_to_rest()
        await self.carries_on()
        await self.come_to_rest()
        tally = {"kinds": Counter(kinds), "endings": self.env.endings, "cycles": self.clock.cycle}
        self.logger.info(f"campaign: {json.dumps(tally)}")


class CoincidentEdges(RingTest[RingEnv]):
    """On one clock, edges composed to coincide on several dies do, in every frame of a network."""

    simulators = ("verilator",)

    steady = True

    def die_periods_ps(self) -> list[int]:
        return [PERIOD_PS] * MAX_DIES

    async def watch_pins(self, edges: list[tuple[int, int]]) -> None:
        """Notes each change of the pins of all dies, with its cycle."""
        while True:
            await self.dut.ttl_o.value_change
            await ReadOnly()
            edges.append((int(get_sim_time("ps")) // PERIOD_PS, self.pins.ttl_o))

    async def stimulus(self) -> None:
        # Die 2's pins are too far apart for one word, so its edges need a preamble.
        pins = [pin(0, 3), pin(1, 20), pin(2, 0), pin(2, 31), pin(3, 7)]
        width, delay = self.rng.randint(8, 40), self.rng.choice([0, 7, 300])
        before = parallel(map(ttl_init, pins)) >> sync(range(MAX_DIES), code=5) >> identity(delay)
        before >>= parallel(pulse(each, width) for each in pins)
        bundle = self.compile(tiny_network(self.rng.getrandbits(16)), Sequences(before=before))
        edges: list[tuple[int, int]] = []
        self.start(self.watch_pins(edges))
        await self.load(bundle)
        self.queue_frames(3)
        await self.finish_frames(3)

        # The loop has already entered the fourth frame.
        await self.clock.cycles(delay + 200)
        high = sum(1 << PINS * each.die + each.index for each in pins)
        self.check([levels for _, levels in edges], [high, 0] * 4, "the pins' levels")
        self.check(np.diff([cycle for cycle, _ in edges])[::2].tolist(), [width] * 4, "widths")


class CameraToTopK(RingTest[CameraEnv]):
    """A detector with every YOLO26 block, from the DVP pins; the first frame breaks at its end."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        env = self.env
        bundle = self.compile(yolo_like_network(self.rng.getrandbits(16)))
        canvas, lanes = (bundle.input.width, bundle.input.height), camera_lanes(self.interface)
        broken, large, small = (
            random_frame(self.rng, size, canvas, lanes) for size in ((30, 30), (52, 39), (14, 20))
        )
        # The format is set once, at the start.
        format = broken.settings.format
        await self.load(bundle, broken.settings)

        await self.wait_for_buffer()
        lines = [*map(bytes, broken.lines[:-1]), bytes(broken.lines[-1, :-4])]
        await env.sensor.send_frame(lines, *blanking(broken.settings))
        for frame in (large, small):
            settings = replace(frame.settings, format=format)
            self.check(await self.wait_for_buffer(), DropCause.SHORT_LINE, "the cause of the drop")
            await env.bus.write_all(camera_writes(settings).pairs.tolist())
            self.expect_result(bridge_output(frame.lines, settings))
            await env.sensor.send_frame(map(bytes, frame.lines), *blanking(settings))
        await self.finish_frames(2)
        self.check(await self.total("CAMERA_TAKEN"), 2, "CAMERA_TAKEN")
        self.check(await self.total("CAMERA_DROPPED"), 1, "CAMERA_DROPPED")

    async def wait_for_buffer(self) -> int:
        """Returns the cause of the last drop."""
        while True:
            await self.env.pixel_clock.cycles(100)
            status = await self.env.bus.read(REGISTERS["CAMERA_STATUS"].address(0))
            if (fields := CAMERA_STATUS.unpack(status))["buffer_free"]:
                return int(fields["last_drop"])
