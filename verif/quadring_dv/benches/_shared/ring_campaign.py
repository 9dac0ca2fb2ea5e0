"""A host that keeps frames coming while faults strike, and holds the ring to its promise."""

from collections import Counter, deque
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from cocotb.triggers import Timer

from quadring.bundle.contents import memory_bytes
from quadring.examples import Network
from quadring.quantize.reference import run_graph
from quadring.spec.frames import ABORT_RECORD, CONTEXTS, FaultCause, RingState
from quadring.spec.machine import WORD_BYTES
from quadring.spec.memory import DESCRIPTOR_ENTRY
from quadring.spec.packet import LINK_STATUS
from quadring.spec.registers import LOAD_POINTER, REGISTERS, LoadTarget
from quadring.spec.ring_registers import RING_COMMAND, RING_INTERRUPTS, RING_REGISTERS, RING_STATUS
from quadring.timing import Sequences, sync
from quadring_dv import Beat, CheckError
from quadring_dv.benches._shared.link_faults import LinkFaultAgent
from quadring_dv.benches._shared.ring_bands import as_words
from quadring_dv.benches._shared.ring_rig import RingEnv, RingTest
from quadring_dv.benches._shared.tiny_network import tiny_network
from quadring_dv.benches._shared.whole_networks import as_frame
from quadring_dv.benches._shared.wire_faults import WireFaultAgent, ring_lanes

PICTURES = 11  # more than any ring holds, so that stale rows never pass for new ones
POLL_CYCLES = 48
HOST_PERIOD_PS = 10_000
# In cycles of the slowest clock: about twice what a frame and a training need.
FRAME_CYCLES, TRAIN_CYCLES = 3700, 1200
PATIENCE = 12  # frame time-outs without progress, before the ring counts as hung


class CampaignEnv(RingEnv):
    """Every frame must end, in order: exact, or aborted with a cause that is `excused`."""

    def build_phase(self) -> None:
        super().build_phase()
        self.faults = LinkFaultAgent("faults", self, self.machine.dies)
        dies = self.machine.dies
        lanes = [wires for die in range(dies) for wires in ring_lanes(die, dies).values()]
        self.wires = WireFaultAgent("wires", self, lanes)
        self.pictures: list[tuple[list[int], dict[str, Any]]] = []
        self.excused: set[FaultCause] = set()
        self.endings: Counter[str] = Counter()
        self.depth = 0  # frames to keep on the way

    def on_reset(self) -> None:
        super().on_reset()
        self.open: deque[dict[str, Any]] = deque()
        self.sent = self.completed = self.aborted = 0
        self.last_exact = -1

    def backlog(self) -> str | None:
        return f"{len(self.open)} frames have not ended" if self.open else None

    def feed(self, depth: int) -> None:
        self.depth = depth
        while len(self.open) < depth:
            self.send()

    def send(self, excess: int = 0) -> None:
        """A frame with so many beats more than it should have must not come out exact."""
        words, results = self.pictures[self.sent % PICTURES]
        self.open.append({"the frame": "an abort"} if excess else results)
        self.tensors.queue(as_frame((words * 2)[: len(words) + excess]))
        self.sent += 1

    def collect(self, beat: Beat) -> None:
        self._frame += beat.data.to_bytes(WORD_BYTES, "little")
        is_whole = len(self._frame) == self.bundle.result_words * WORD_BYTES
        self.check(beat.last, int(is_whole or beat.user), "TLAST")
        if not beat.last:
            return
        self.check(bool(self.open), True, "a frame is open for the result")
        expected, number = self.open.popleft(), self.completed + self.aborted
        if beat.user:
            record = ABORT_RECORD.unpack(beat.data)
            cause = FaultCause(record["cause"])
            self.check(record, {"frame": number, "reserved": 0}, "the abort record")
            self.check(cause in self.excused, True, f"a fault explains the cause {cause.name}")
            self.aborted += 1
        else:
            results = zip(self.bundle.outputs, self.bundle.split_results(self._frame), strict=True)
            self.check({output.name: value for output, value in results}, expected, "the results")
            self.completed, self.last_exact = self.completed + 1, number
        self.endings[cause.name if beat.user else "exact"] += 1
        self._frame = b""
        self.feed(self.depth)


class CampaignTest(RingTest[CampaignEnv]):
    simulators = ("verilator",)
    injects_faults = True
    retries = True  # whether the host answers a link-down interrupt
    syncs_every_frame = False  # which puts the trigger to work
    frame_cycles = FRAME_CYCLES

    async def ring(self, name: str) -> int:
        return await self.env.bus.read(RING_REGISTERS[name].address())

    async def set_ring(self, name: str, value: int) -> None:
        await self.env.bus.write(RING_REGISTERS[name].address(), value)

    async def status(self) -> Beat:
        return Beat(RING_STATUS.unpack(await self.ring("RING_STATUS")))

    async def read_die(self, die: int, name: str) -> int:
        return await self.env.bus.read(REGISTERS[name].address(die))

    async def set_die(self, die: int, name: str, value: int) -> None:
        await self.env.bus.write(REGISTERS[name].address(die), value)

    async def load_entries(self, die: int, target: LoadTarget, at: int, entries: list[int]) -> None:
        await self.set_die(die, "LOAD_POINTER", LOAD_POINTER.pack(target=target, entry=at))
        words = as_words(memory_bytes(target, entries), size=4)
        await self.env.bus.write_all((REGISTERS["LOAD_DATA"].address(die), word) for word in words)

    def descriptors(self) -> list[tuple[int, int]]:
        """The die and index of each one that is in use."""
        return [
            (die, index)
            for die, image in enumerate(self.network.dies)
            for index, entry in enumerate(image.entries(LoadTarget.DESCRIPTOR))
            if DESCRIPTOR_ENTRY.unpack(entry)["descriptor"]["valid"]
        ]

    async def host_abort(self) -> None:
        self.env.excused.add(FaultCause.HOST_ABORT)
        await self.set_ring("RING_COMMAND", RING_COMMAND.pack(flush=1))

    def note(self, **harm: Hashable) -> None:
        """Hears of each fault, for a subclass to count."""

    def make_network(self) -> Network:
        return tiny_network(self.rng.getrandbits(16))

    def make_bundle(self) -> None:
        """Sets `network`, and gives the environment its pictures with their results."""
        syncs = Sequences(sync(range(self.env.machine.dies))) if self.syncs_every_frame else None
        self.network = bundle = self.compile(self.make_network(), syncs)
        image, numbers = self.graph.input, np.random.default_rng(self.rng.getrandbits(64))
        for _ in range(PICTURES):
            stored = numbers.integers(-128, 128, (image.height, image.width, image.channels))
            values = run_graph(self.graph, stored)
            results = {output.name: values[output.name] for output in bundle.outputs}
            self.env.pictures.append((as_words(bundle.input.to_stream(stored)), results))

    async def prepare(self) -> None:
        """Loads a network, and shows that it runs."""
        self.make_bundle()
        self.slowness = max(*self.periods_ps, HOST_PERIOD_PS) / HOST_PERIOD_PS
        self.frame_timeout = int(self.frame_cycles * (1 + self.syncs_every_frame) * self.slowness)
        self.train_timeout = int(TRAIN_CYCLES * self.slowness)
        await self.start_ring()
        await self.carries_on()

    async def start_ring(self) -> None:
        await self.load(self.network)
        await self.set_ring("FRAME_TIMEOUT", self.frame_timeout)
        await self.set_ring("TRAIN_TIMEOUT", self.train_timeout)
        await self.set_ring("RING_INTERRUPT_ENABLE", RING_INTERRUPTS.pack(link_down=1))

    async def retry(self) -> None:
        self.env.endings["ring down"] += 1
        await self.set_ring("RING_INTERRUPT_STATUS", RING_INTERRUPTS.pack(link_down=1))
        await self.set_ring("RING_COMMAND", RING_COMMAND.pack(retry=1))

    async def wait_for(self, what: str, condition: Callable[[], object]) -> None:
        deadline = self.clock.cycle + PATIENCE * self.frame_timeout
        while not condition():
            if self.clock.cycle > deadline:
                raise CheckError(f"hang: {what} never came; RING_STATUS is {await self.status()}")
            if self.retries and self.pins.irq_o:
                await self.retry()
            await Timer(POLL_CYCLES * HOST_PERIOD_PS + 2, "ps")  # which lets the agents sleep

    async def frames_end(self) -> None:
        """Those that have been sent so far."""
        env, sent = self.env, self.env.sent
        await self.wait_for("the frames' ends", lambda: env.completed + env.aborted >= sent)

    async def carries_on(self) -> None:
        """Once the faults are over, a frame that is sent from now on must come out exact."""
        env = self.env
        env.feed(max(env.depth, 1))
        await self.wait_for("the end of the faults", lambda: env.faults.is_over)
        first = env.sent
        await self.wait_for("an exact frame", lambda: env.last_exact >= first)

    async def come_to_rest(self) -> None:
        """With every frame out, no context, credit or slot may be held, and the counts agree."""
        env = self.env
        env.feed(0)
        await self.wait_for("the last frame's end", lambda: not env.open)
        await self.clock.cycles(self.train_timeout // 2)
        at_rest = {"state": RingState.RUN, "in_flight": 0, "silent": 0}
        self.check(await self.status(), at_rest, "RING_STATUS at rest")
        for index in range(CONTEXTS):
            self.check(await self.ring(f"CONTEXT{index}"), 0, f"context {index} at rest")
        for die in range(env.machine.dies):
            link = LINK_STATUS.unpack(await env.bus.read(REGISTERS["LINK_STATUS"].address(die)))
            idle = {"credits_owed": 0, "slots_held": 0, "trained": env.machine.dies > 1}
            self.check(link, idle, f"link {die}")
        counts = {"ADMITTED": env.sent, "COMPLETED": env.completed, "ABORTED": env.aborted}
        for name, count in counts.items():
            self.check(await self.ring(f"FRAMES_{name}"), count, f"FRAMES_{name}")
        env.excused.clear()
