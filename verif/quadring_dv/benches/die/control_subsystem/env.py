"""The control subsystem's ports, and how a host and the engines use them."""

from collections.abc import Mapping, Sequence
from typing import Any

from quadring.bundle.contents import memory_bytes
from quadring.spec import subsystems
from quadring.spec.frames import DIE_COMMAND, DIE_REPORT, WRITE_PERMIT
from quadring.spec.oasm import SEQUENCER_STATUS, TCS_WORDS
from quadring.spec.ram_access import RAM_RESPONSE
from quadring.spec.registers import (
    HOST_REQUEST,
    HOST_RESPONSE,
    LOAD_ENTRY_BITS,
    LOAD_POINTER,
    REGISTERS,
    LoadTarget,
)
from quadring.spec.uop import QUEUE_RANGE, Queue
from quadring.timing import assemble
from quadring_dv import BenchTest, Env
from quadring_dv.benches._shared.promises import within
from quadring_dv.benches._shared.ring_bands import as_words
from quadring_dv.benches._shared.subsystem_ports import Struct

HOLD = "CLO H RSM 0"
START_CYCLES = TCS_WORDS + 20  # the sequencer clears its registers first


class ControlEnv(Env):
    epoch = 6

    def build_phase(self) -> None:
        self.command, self.report = Struct("command_i", DIE_COMMAND), Struct("report_o", DIE_REPORT)
        self.permit, self.rams = Struct("permit_o", WRITE_PERMIT), Struct("ram_i", RAM_RESPONSE)
        self.requests = Struct.lanes("engines_o", subsystems.ENGINE_REQUEST)
        self.responses = Struct.lanes("engines_i", subsystems.ENGINE_RESPONSE)
        self.lookups = Struct.lanes("lookups_i", subsystems.LOOKUP_REQUEST)
        self.work = Struct("work_i", subsystems.COMPUTE_WORK)
        self.memory = Struct("memory_o", subsystems.MEMORY_COMMAND)
        self.memory_status = Struct("memory_i", subsystems.MEMORY_STATUS)
        self.transfer = Struct("transfer_o", subsystems.TRANSFER_COMMAND)
        self.transfer_status = Struct("transfer_i", subsystems.TRANSFER_STATUS)
        self._load = Struct("load_o", subsystems.LOAD)
        self.loads: list[tuple[int, int, int]] = []
        self.swaps = 0
        self.clock.each_cycle(self.note_pulses)

    def note_pulses(self) -> None:
        self.swaps += self.memory["swap"]
        if self._load["valid"]:
            bits = self.signal("load_o").bits()[
                -LOAD_ENTRY_BITS[LoadTarget(self._load["target"])] :
            ]
            self.loads.append((self._load["target"], self._load["entry"], int(bits, 2)))


class ControlTest(BenchTest[ControlEnv]):
    timeout_cycles = 8000

    async def access(self, name: str, data: int | None = None) -> int:
        pins, offset = self.pins, REGISTERS[name].offset
        pins.request_i = HOST_REQUEST.pack(write=data is not None, offset=offset, data=data or 0)
        pins.request_valid_i = pins.response_ready_i = 1
        await within(self.clock, 20, lambda: pins.request_ready_o, f"room for an access to {name}")
        pins.request_valid_i = 0
        await within(self.clock, 0, lambda: pins.response_valid_o, f"the answer of {name}")
        response = HOST_RESPONSE.unpack(pins.response_o)
        self.check(response["error"], 0, f"the error of {name}")
        return int(response["data"])

    async def read(self, name: str) -> int:
        return await self.access(name)

    async def write(self, **registers: int) -> None:
        for name, data in registers.items():
            await self.access(name, data)

    async def load(self, target: LoadTarget, entries: list[int], first: int = 0) -> None:
        await self.write(LOAD_POINTER=LOAD_POINTER.pack(target=target, entry=first))
        for word in as_words(memory_bytes(target, entries), size=4):
            await self.write(LOAD_DATA=word)
        await self.clock.cycles(5)

    async def pulse(self, port: Struct, cycles: int = 1, **fields: Any) -> None:
        port.set(**fields)
        await self.clock.cycles(cycles)
        port.set(**dict.fromkeys(fields, 0))

    async def begin(
        self, queues: Mapping[Queue, list[int]], program: Sequence[str], *, trained: bool = True
    ) -> None:
        """Returns as the program starts, which it does only once the memory is ready too."""
        env, first = self.env, 0
        for queue, uops in queues.items():
            await self.load(LoadTarget.UOP, uops, first)
            await self.access(f"QUEUE_{queue.name}", QUEUE_RANGE.pack(first=first, count=len(uops)))
            first += len(uops)
        await self.load(LoadTarget.OASM, assemble("\n".join(program)))
        env.command.set(go=1, epoch=env.epoch)
        env.transfer_status.set(link={"trained": trained})
        env.memory_status.set(ready=0)
        await self.write(CONTROL=1)
        await self.clock.cycles(START_CYCLES)
        self.check(await self.has_started(), False, "a start before the memory is ready")
        self.check(env.report["up"], 0, "the report before the start")
        env.memory_status.set(ready=1)
        deadline = self.clock.cycle + 20
        while not await self.has_started():
            self.check(self.clock.cycle < deadline, True, "a start once the memory is ready")

    async def has_started(self) -> bool:
        return bool(SEQUENCER_STATUS.unpack(await self.read("SEQUENCER_STATUS"))["started"])

    async def take(self, queue: Queue) -> int:
        """As its engine, takes the queue's next UOP. Returns the cycle of that issue."""
        request, response = self.env.requests[queue], self.env.responses[queue]
        response.set(ready=1)
        await within(self.clock, 60, lambda: request["offered"], f"an offer to {queue.name}")
        response.set(ready=0)
        return self.clock.cycle
