"""Compiled networks go in through the host's ports, and must come out of the ring bit for bit."""

from dataclasses import replace
from typing import TypeVar

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ReadOnly

from quadring.examples import example_network, random_network, yolo_like_network
from quadring.run.camera import camera_lanes
from quadring.run.driver import camera_writes
from quadring.run.model.camera import bridge_output
from quadring.run.sensor import blanking
from quadring.spec.camera import CAMERA_STATUS, DropCause
from quadring.spec.machine import MAX_DIES
from quadring.spec.oasm import PINS
from quadring.spec.registers import INTERRUPTS, REGISTERS
from quadring.timing import identity, parallel, pin, pulse, sync, ttl_init
from quadring.timing.release import Sequences
from quadring_dv import AxiLiteMaster, Bench, ClockDomain, StreamSink, StreamSource
from quadring_dv.agents.dvp import DvpSensor
from quadring_dv.benches.camera_frames import random_frame
from quadring_dv.benches.tiny_network import tiny_network
from quadring_dv.benches.whole_networks import NetworkEnv, NetworkTest, small_machine

BENCH = Bench(top="ring_with_clocks", configs=[small_machine(dies=4)], system=True)
PERIOD_PS = 9000


class RingEnv(NetworkEnv):
    def build_phase(self) -> None:
        super().build_phase()
        self.host = self.bus = AxiLiteMaster("axil", self, rate=1.0)
        self.tensors = StreamSource("tensor_t", self)
        self.sink = StreamSink("result_t", self)


class CameraEnv(RingEnv):
    def build_phase(self) -> None:
        super().build_phase()
        self.pixel_clock = ClockDomain("dvp_pclk_i", self, period_ns=27.1)
        self.sensor = DvpSensor("dvp", self, clock=self.pixel_clock)


EnvT = TypeVar("EnvT", bound=RingEnv)


class RingTest(NetworkTest[EnvT]):
    def die_periods_ps(self) -> list[int]:
        return self.rng.sample(range(7000, 13000, 2), MAX_DIES)

    def start_of_simulation_phase(self) -> None:
        super().start_of_simulation_phase()
        # No agent lives on these clocks, so they run without waking Python.
        for die, period in enumerate(self.die_periods_ps()):
            Clock(getattr(self.dut, f"die{die}_clk"), period, "ps", impl="gpi").start()

    async def finish_frames(self, count: int) -> None:
        await self.drain()
        self.check(await self.total("FRAMES_DONE"), count, "FRAMES_DONE")
        self.check(await self.total("LINK_ERRORS"), 0, "LINK_ERRORS")
        self.check(await self.total("DEADLINE_MISSES"), 0, "DEADLINE_MISSES")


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


class ResetAndRestart(RingTest[RingEnv]):
    """After a reset, and after a stop, in mid-frame, the next frames are exact and interrupt."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        env, bundle = self.env, self.compile(tiny_network(self.rng.getrandbits(16)))
        for use_reset in (True, False):
            await self.load(bundle)
            with env.sink.stalled():
                env.sink.monitor.may_retract = True
                await env.tensors.send(range(self.rng.randint(70, 120)))
                await self.clock.cycles(self.rng.randint(1, 400))
                await (self.reset() if use_reset else self.load(bundle))
        enable = REGISTERS["INTERRUPT_ENABLE"].address(env.machine.dies - 1)
        await env.bus.write(enable, INTERRUPTS.pack(frame_done=1))
        self.check(self.pins.irq_o, 0, "irq_o before a frame")
        self.queue_frames(2)
        await self.finish_frames(2)
        self.check(self.pins.irq_o, 1, "irq_o after a frame")


class CoincidentEdges(RingTest[RingEnv]):
    """On one clock, edges composed to coincide on several dies do, in every frame of a network."""

    simulators = ("verilator",)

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
