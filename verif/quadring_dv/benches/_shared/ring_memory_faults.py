"""The campaign's faults in the external memory, for a bundle that both fetches and spills."""

from collections.abc import Awaitable, Callable

from quadring.spec.external import EXTERNAL_STATE
from quadring.spec.frames import FaultCause
from quadring.spec.uop import Queue
from quadring_dv.benches._shared.ring_faults import FaultTest

SILENT_CYCLES = 300


class MemoryFaultTest(FaultTest):
    def memory_faults(self) -> dict[str, tuple[float, Callable[[], Awaitable[None]]]]:
        """Each with its share of a campaign."""
        return {
            "read error": (4, self.read_error),
            "write error": (4, self.write_error),
            "silent memory": (3, self.silent_memory),
            "abort in mid-burst": (6, self.abort_in_mid_burst),
        }

    async def start_ring(self) -> None:
        """The driver's limit on silence is far longer than these frames."""
        await super().start_ring()
        for die in range(self.env.machine.dies):
            await self.set_die(die, "EXTERNAL_TIMEOUT", SILENT_CYCLES)

    def die_with(self, *queues: Queue) -> int:
        dies = enumerate(self.network.dies)
        return self.rng.choice([n for n, die in dies if any(map(die.queues.get, queues))])

    async def fail(self, pin: str, die: int, *causes: FaultCause) -> None:
        self.env.excused.update(causes)
        setattr(self.pins, pin, 1 << die)
        await self.suffer(set(causes))
        setattr(self.pins, pin, 0)

    async def read_error(self) -> None:
        die = self.die_with(Queue.FETCH)
        await self.fail("memory_fails_reads_i", die, FaultCause.EXTERNAL_READ)

    async def write_error(self) -> None:
        die = self.die_with(Queue.SPILL)
        await self.fail("memory_fails_writes_i", die, FaultCause.EXTERNAL_WRITE)

    async def silent_memory(self) -> None:
        """The flush waits for the memory, so the ring goes down, perhaps for an earlier fault."""
        die = self.die_with(Queue.FETCH, Queue.SPILL)
        await self.fail("memory_silent_i", die, FaultCause.EXTERNAL_TIMEOUT, FaultCause.LINK_DOWN)

    async def abort_in_mid_burst(self) -> None:
        """The memory pauses, for less than its limit, so that the burst is open at the flush."""
        queue = self.rng.choice([Queue.FETCH, Queue.SPILL])
        die, pin = self.die_with(queue), f"memory_{'read' if queue == Queue.FETCH else 'writ'}ing_o"
        await self.wait_for("an open burst", lambda: getattr(self.pins, pin) >> die & 1)
        self.pins.memory_silent_i = 1 << die
        self.env.excused |= {FaultCause.HOST_ABORT, FaultCause.EXTERNAL_TIMEOUT}
        aborting = self.start(self.host_abort())
        await self.clock.cycles(SILENT_CYCLES // 2)
        self.pins.memory_silent_i = 0
        await aborting

    async def come_to_rest(self) -> None:
        """No burst may stay open either, once the fetches for the next frame have ended."""
        await super().come_to_rest()
        pins, deadline = self.pins, self.clock.cycle + self.frame_timeout
        for die in range(self.env.machine.dies):
            while (
                EXTERNAL_STATE.unpack(await self.read_die(die, "EXTERNAL_STATE"))["busy"]
                or (pins.memory_reading_o | pins.memory_writing_o) >> die & 1
            ):
                self.check(self.clock.cycle < deadline, True, f"the bus of die {die} falls idle")
