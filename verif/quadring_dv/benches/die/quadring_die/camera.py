"""The camera and the die's clean-ups."""

from quadring.run.camera import camera_lanes
from quadring.run.model.camera import bridge_output
from quadring.run.sensor import SensorFrame, blanking
from quadring.spec.camera import DropCause
from quadring.spec.registers import REGISTERS
from quadring.spec.ring_registers import RING_COMMAND, RING_REGISTERS
from quadring_dv.benches._shared import ring_tests
from quadring_dv.benches._shared.camera_frames import random_frame
from quadring_dv.benches._shared.ring_rig import ALONE
from quadring_dv.benches._shared.tiny_network import tiny_network


class CameraAroundCleanUps(ring_tests.CameraTest):
    """A flush drops the frame in hand, and none is taken while the ring drains for a swap."""

    injects_faults = True
    only_with = ALONE

    async def send(self, frame: SensorFrame) -> None:
        await self.env.sensor.send_frame(map(bytes, frame.lines), *blanking(frame.settings))

    async def stimulus(self) -> None:
        bus, bundle = self.env.bus, self.compile(tiny_network(self.rng.getrandbits(16)))
        canvas = (bundle.input.width, bundle.input.height)
        frame = random_frame(self.rng, (16, 16), canvas, camera_lanes(self.interface))
        for _ in range(2):  # which fills both banks of descriptors
            await self.load(bundle, frame.settings)

        await self.wait_for_buffer()
        sending = self.start(self.send(frame))
        for _ in range(8):
            await self.dut.dvp_href_i.rising_edge
        await bus.write(RING_REGISTERS["RING_COMMAND"].address(), RING_COMMAND.pack(flush=1))
        await sending
        self.check(await self.wait_for_buffer(), DropCause.ABORTED, "the cause of the drop")

        with self.env.sink.stalled():
            self.expect_result(bridge_output(frame.lines, frame.settings))
            await self.send(frame)
            await self.wait_for_buffer()
            await bus.write(REGISTERS["DESCRIPTOR_SWAP"].address(0), 1)
            await self.clock.cycles(100)
            await self.send(frame)
        await self.drain()
        self.check(await self.wait_for_buffer(), DropCause.NO_BUFFER, "the cause of the drop")
        self.expect_result(bridge_output(frame.lines, frame.settings))
        await self.send(frame)
