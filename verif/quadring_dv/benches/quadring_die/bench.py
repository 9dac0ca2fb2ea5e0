"""One die runs a whole network, and its OASM program decides when but never what."""

from dataclasses import replace

from pyuvm import uvm_component

from quadring.bundle import Bundle
from quadring.bundle.contents import memory_bytes
from quadring.examples import example_network
from quadring.spec.oasm import Csr
from quadring.spec.registers import HOST_REQUEST, HOST_RESPONSE, INTERRUPTS, LoadTarget
from quadring.spec.uop import UOP, Opcode, Queue
from quadring.timing.events import Epoch, Event, frame_loop
from quadring.timing.instructions import nop, set_bits
from quadring_dv import Bench, StreamSink, StreamSource
from quadring_dv.benches.tiny_network import tiny_network
from quadring_dv.benches.whole_networks import NetworkEnv, NetworkTest, small_machine
from quadring_dv.checks import check

BENCH = Bench(top="lone_die", configs=[small_machine(dies=1)], system=True)


class RegisterPort:
    def __init__(self, parent: uvm_component) -> None:
        self.requests = StreamSource("request", parent, layouts={"data": HOST_REQUEST}, rate=1.0)
        self.responses = StreamSink("response", parent, layouts={"data": HOST_RESPONSE}, rate=1.0)

    async def _access(self, requests: list[dict[str, int]]) -> list[int]:
        self.requests.queue(requests)
        responses = await self.responses.receive(len(requests))
        check(sum(response.error for response in responses), 0, "refused accesses")
        return [response.data for response in responses]

    async def write_all(self, writes: list[tuple[int, int]]) -> None:
        await self._access([{"write": 1, "offset": at, "data": data} for at, data in writes])

    async def read(self, address: int) -> int:
        return (await self._access([{"offset": address}]))[0]


class DieEnv(NetworkEnv):
    def build_phase(self) -> None:
        super().build_phase()
        self.host = RegisterPort(self)
        self.tensors = StreamSource("in", self)
        self.sink = StreamSink("out", self)


class DieTest(NetworkTest[DieEnv]):
    def tiny_bundle(self) -> tuple[Bundle, int]:
        """With the number of its compute UOPs."""
        bundle = self.compile(tiny_network(self.rng.getrandbits(16)))
        uops = bundle.dies[0].entries(LoadTarget.UOP)
        opcodes = [UOP.unpack(uops[at])["opcode"] for at in bundle.dies[0].queues[Queue.COMPUTE]]
        return bundle, len(opcodes) - opcodes.count(Opcode.JOIN)

    async def load_with_program(self, bundle: Bundle, program: list[int]) -> None:
        (die,) = bundle.dies
        memories = die.memories | {LoadTarget.OASM: memory_bytes(LoadTarget.OASM, program)}
        await self.load(replace(bundle, dies=(replace(die, memories=memories),)))

    async def check_interrupts(self, **raised: int) -> None:
        self.check(await self.total("INTERRUPT_STATUS"), INTERRUPTS.pack(**raised), "interrupts")


class ExampleNetwork(DieTest):
    """Every operator on one die, whose rings share SRAM."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        await self.load(self.compile(example_network(self.rng.getrandbits(16), size=12)))
        self.queue_frames(2)
        await self.drain()
        await self.check_interrupts(frame_done=1)


class ImpossibleDeadlines(DieTest):
    """A program that wants a whole frame issued at once counts a miss each frame, and is exact."""

    async def stimulus(self) -> None:
        bundle, uops = self.tiny_bundle()
        events = tuple(Event(0, csr, uops) for csr in (Csr.LOAD, Csr.PLAY, Csr.DUE))
        await self.load_with_program(bundle, frame_loop([Epoch(events, awaited=uops)]))
        self.queue_frames(2)
        await self.drain()
        # The loop has already entered the third frame.
        self.check(await self.total("DEADLINE_MISSES"), 3, "DEADLINE_MISSES")
        await self.check_interrupts(frame_done=1, deadline_miss=1)


class LateRelease(DieTest):
    """No result leaves until both LOAD and PLAY have released its UOPs."""

    async def stimulus(self) -> None:
        bundle, uops = self.tiny_bundle()
        early, late = self.rng.sample([Csr.LOAD, Csr.PLAY], 2)
        for first, second in ((early, late), (late, early)):
            loop = frame_loop([Epoch((Event(0, first, uops), Event(2000, second, uops)), uops)])
            await self.load_with_program(bundle, loop)
            start = self.clock.cycle
            self.queue_frames(1)
            await self.drain()
            self.check(self.clock.cycle - start > 1900, True, f"waited for {second.name}")


class FaultyProgram(DieTest):
    """A program drives its pins, then meets an unknown instruction, and the host is told."""

    async def stimulus(self) -> None:
        program = [set_bits(Csr.TTL, 0xF0, 0x90), 0x00C00000, set_bits(Csr.TTL, 1, 1), nop("H")]
        await self.load_with_program(self.tiny_bundle()[0], program)
        await self.clock.cycles(10)
        self.check(self.pins.ttl_o, 0x90, "ttl_o")
        await self.check_interrupts(sequencer_fault=1)
