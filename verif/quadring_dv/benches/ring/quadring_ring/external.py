"""Words pass from one die to another through the external memory, whatever that memory does."""

from dataclasses import replace

from quadring.spec.frames import FRAME_FAULT, FaultCause, RingState
from quadring.spec.machine import FRAME_BITS, WORD_BYTES
from quadring.spec.ring_registers import RING_INTERRUPTS
from quadring_dv.benches._shared.ring_bands import as_words
from quadring_dv.benches._shared.ring_campaign import PICTURES
from quadring_dv.benches._shared.ring_memory_faults import MemoryFaultTest
from quadring_dv.benches._shared.ring_rig import RingEnv, RingTest
from quadring_dv.benches._shared.tiny_network import TINY_STREAMED_DEPTH, tiny_streamed_network
from quadring_dv.programs.relay import relay_bundle

IMAGE_WORDS, PIECE_WORDS = 50, 7


class StreamedNetwork(RingTest[RingEnv]):
    """Weights stream and rows spill, with every write followed beside the machine model's."""

    simulators = ("verilator",)
    streaming_depth = TINY_STREAMED_DEPTH

    def is_tracing(self) -> bool:
        return True

    async def stimulus(self) -> None:
        await self.load(self.compile(tiny_streamed_network(self.rng.getrandbits(16))))
        self.queue_frames(2)
        await self.drain()
        for count in "FETCHED_WORDS", "SPILLED_WORDS":
            self.check(await self.total(count) > 0, True, count)


class RelayTest(MemoryFaultTest):
    def make_bundle(self) -> None:
        image = self.rng.randbytes(IMAGE_WORDS * WORD_BYTES)
        machine = replace(self.env.machine, external_memory=True)
        self.network = bundle = relay_bundle(machine, image, PIECE_WORDS)
        for _ in range(PICTURES):
            frame = self.rng.randbytes(bundle.input.words * WORD_BYTES)
            parts = zip(bundle.outputs, (frame, image), strict=True)
            results = {output.name: output.from_stream(data) for output, data in parts}
            self.env.pictures.append((as_words(frame), results))


class EveryMemoryFault(RelayTest):
    """Each fault aborts with its cause and leaves the bus clean. A lone abort needs no flush."""

    async def stimulus(self) -> None:
        env = self.env
        await self.prepare()
        for _, fault in self.memory_faults().values():
            env.feed(3)
            await fault()
            await self.carries_on()
            await self.come_to_rest()
        causes = {name for name in env.endings if name.isupper()} - {"LINK_DOWN"}
        expected = {"EXTERNAL_READ", "EXTERNAL_WRITE", "EXTERNAL_TIMEOUT", "HOST_ABORT"}
        self.check(sorted(causes), sorted(expected), "the causes")
        before, epoch = env.endings.copy(), (await self.status()).epoch
        env.excused |= {FaultCause.INPUT_SHORT, FaultCause.HOST_ABORT}
        with env.sink.stalled():
            for excess in 0, -5, 0, 0:
                env.send(excess)
            await self.clock.cycles(self.frame_timeout // 2)
            await self.set_ring("FRAME_ABORT", (env.sent - 2) % (1 << FRAME_BITS))
        await self.come_to_rest()
        endings = {"exact": 2, "INPUT_SHORT": 1, "HOST_ABORT": 1}
        self.check(dict(env.endings - before), endings, "the endings")
        self.check((await self.status()).epoch, epoch, "the epoch, which a flush would raise")


class FlushWaitsForTheMemory(RelayTest):
    """No die starts again while a write of the last epoch could still land."""

    async def stimulus(self) -> None:
        await self.prepare()
        await self.come_to_rest()
        await self.set_ring("TRAIN_TIMEOUT", 0)
        await self.set_ring("RING_INTERRUPT_ENABLE", RING_INTERRUPTS.pack(fault=1))
        self.retries = False
        self.env.excused.add(FaultCause.EXTERNAL_TIMEOUT)
        self.env.feed(1)
        await self.clock.until(lambda: self.pins.memory_writing_o)
        self.pins.memory_silent_i = 1
        await self.wait_for("the fault's interrupt", lambda: self.pins.irq_o)
        fault = FRAME_FAULT.unpack(await self.ring("LAST_FAULT"))
        self.check(fault, {"cause": FaultCause.EXTERNAL_TIMEOUT, "die": 0}, "LAST_FAULT")
        await self.clock.cycles(self.train_timeout)
        self.check(await self.status(), {"state": RingState.FLUSH}, "RING_STATUS")
        self.pins.memory_silent_i = 0
        await self.carries_on()
        await self.come_to_rest()
