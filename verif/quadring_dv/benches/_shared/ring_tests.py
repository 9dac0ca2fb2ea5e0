"""Tests for a ring of two dies or more, which the benches of the die and the ring share."""

from dataclasses import replace
from typing import Any

import numpy as np
from cocotb.simtime import get_sim_time
from cocotb.triggers import ReadOnly

from quadring.examples import yolo_like_network
from quadring.run.camera import camera_lanes
from quadring.run.driver import camera_writes
from quadring.run.model.camera import bridge_output
from quadring.run.sensor import blanking
from quadring.spec.camera import CAMERA_STATUS, DropCause
from quadring.spec.oasm import PINS
from quadring.spec.registers import REGISTERS
from quadring.timing import identity, parallel, pin, pulse, sync, ttl_init
from quadring.timing.release import Sequences
from quadring_dv import Beat, ClockDomain, DvpSensor, Transactor
from quadring_dv.benches._shared.camera_frames import random_frame
from quadring_dv.benches._shared.ring_rig import RingEnv, RingTest
from quadring_dv.benches._shared.sequences.host import BusyHost, Frames
from quadring_dv.benches._shared.tiny_network import tiny_network

PERIOD_PS = 9000


class CameraEnv(RingEnv):
    def build_phase(self) -> None:
        super().build_phase()
        self.pixel_clock = ClockDomain("dvp_pclk_i", self, period_ns=27.1)
        self.sensor = DvpSensor("dvp", self, clock=self.pixel_clock)


class CoincidentEdges(RingTest[RingEnv]):
    """On one clock, edges composed to coincide on several dies do, in every frame of a network."""

    simulators = ("verilator",)

    steady = True

    def die_periods_ps(self) -> list[int]:
        return [PERIOD_PS] * self.env.machine.dies

    async def watch_pins(self, edges: list[tuple[int, int]]) -> None:
        """Notes each change of the pins of all dies, with its cycle."""
        while True:
            await self.dut.ttl_o.value_change
            await ReadOnly()
            edges.append((int(get_sim_time("ps")) // PERIOD_PS, self.pins.ttl_o))

    async def stimulus(self) -> None:
        dies = self.env.machine.dies
        # Die 1's pins are too far apart for one word, so its edges need a preamble.
        pins = [pin(0, 3), pin(1, 0), pin(1, 31), pin(2, 20), pin(3, 7)][: dies + 1]
        width, delay = self.rng.randint(8, 40), self.rng.choice([0, 7, 300])
        before = parallel(map(ttl_init, pins)) >> sync(range(dies), code=5) >> identity(delay)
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


class ConstrainedHost(RingTest[RingEnv]):
    """Flat and extreme frames are exact, while the host polls and stalls."""

    simulators = ("verilator",)

    def build_phase(self) -> None:
        super().build_phase()
        self.frames = Transactor("frames", self, self.send_frame)

    async def send_frame(self, frame: Beat) -> None:
        await self.clock.cycles(frame.gap)
        self.queue_frames(1, frame.low, frame.high)
        await self.env.tensors.driver.sent()

    async def stimulus(self) -> None:
        await self.load(self.compile(tiny_network(self.rng.getrandbits(16))))
        await BusyHost.run(self.env, frames=self.frames)
        await self.finish_frames(Frames.count)


class CameraTest(RingTest[CameraEnv]):
    simulators = ("verilator",)

    async def camera_status(self) -> dict[str, Any]:
        return CAMERA_STATUS.unpack(await self.env.bus.read(REGISTERS["CAMERA_STATUS"].address(0)))

    async def wait_for_buffer(self) -> int:
        """Returns the cause of the last drop."""
        while True:
            await self.env.pixel_clock.cycles(100)
            if (status := await self.camera_status())["buffer_free"]:
                return int(status["last_drop"])


class CameraToTopK(CameraTest):
    """A detector with every YOLO26 block, from the DVP pins; the first frame breaks at its end."""

    goal = "latency"  # with a packed input, which the camera's queue must not follow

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
