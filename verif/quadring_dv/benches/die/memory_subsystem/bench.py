"""The engines, the host and the scrubber share the SRAM, and damage is told apart by its place."""

from collections import Counter

from cocotb.triggers import gather

from quadring.bundle.rings import Descriptor
from quadring.spec.machine import BANKS, SRAM_READ_LATENCY, WORD_BITS
from quadring.spec.memory import CURSOR
from quadring.spec.ram_access import RAM_REQUEST, RAM_RESPONSE, Ram
from quadring.spec.registers import LoadTarget
from quadring.spec.subsystems import (
    LOAD,
    LOOKUP_REQUEST,
    MEMORY_COMMAND,
    MEMORY_STATUS,
    READ_REQUEST,
    READ_RESPONSE,
    WRITE_REQUEST,
)
from quadring_dv import Bench, BenchTest, Env, random_words
from quadring_dv.benches._shared.lookup_server import cursor_of
from quadring_dv.benches._shared.promises import throughout, within
from quadring_dv.benches._shared.ram_backdoor import PROBES, flip_sram_bit
from quadring_dv.benches._shared.ring_bands import packed_descriptor, random_ring
from quadring_dv.benches._shared.subsystem_ports import Struct, rams_that_answer, under_icarus

DEPTH, DESCRIPTORS, CONSTANTS = 3, 4, 5
WORDS = BANKS * DEPTH
BENCH = Bench(configs=under_icarus(BankDepth=DEPTH, Descriptors=DESCRIPTORS), probes=PROBES)
ANSWER_CYCLES = SRAM_READ_LATENCY + 3


class MemoryEnv(Env):
    def build_phase(self) -> None:
        self.command = Struct("command_i", MEMORY_COMMAND)
        self.status, self.rams = Struct("status_o", MEMORY_STATUS), Struct("ram_o", RAM_RESPONSE)
        self.reads = Struct.lanes("reads_i", READ_REQUEST)
        self.words = Struct.lanes("words_o", READ_RESPONSE)
        self.writes = Struct.lanes("writes_i", WRITE_REQUEST)
        self.lookups = Struct.lanes("lookups_i", LOOKUP_REQUEST)
        self.alarms: Counter[str] = Counter()
        self.clock.each_cycle(self.count_alarms)

    def on_reset(self) -> None:
        self.command.set(aborted=1, constants=CONSTANTS)
        self.pins.engines_rst_ni = 0

    def count_alarms(self) -> None:
        statuses = ("stray_read", "corrected", "scrubbed_loss", "lost")
        self.alarms.update(name for name in statuses if self.status[name])
        self.alarms.update(name for name in ("lost_data", "lost_bundle") if self.rams[name])


class MemoryTest(BenchTest[MemoryEnv]):
    timeout_cycles = 3000

    async def load(self, target: LoadTarget, entries: list[int]) -> None:
        for entry, data in enumerate(entries):
            self.pins.load_i = LOAD.pack(valid=1, target=target, entry=entry, data=data)
            await self.clock.cycles(1)
        self.pins.load_i = LOAD.pack(target=target, data=self.rng.getrandbits(WORD_BITS))

    async def fill(self) -> None:
        self.contents = random_words(self.rng, WORDS, WORD_BITS)
        await self.load(LoadTarget.SRAM, self.contents)
        await self.load(LoadTarget.UOP, random_words(self.rng, 2, WORD_BITS))
        await self.clock.cycles(2)

    def set_running(self, runs: bool) -> None:
        self.env.command.set(aborted=not runs)
        self.pins.engines_rst_ni = runs

    async def read(self, port: int, address: int) -> int:
        self.env.reads[port].set(valid=1, address=address)
        await within(self.clock, 2, lambda: self.pins.reads_granted_o >> port & 1, "a read")
        self.env.reads[port].set(valid=0, address=0 if address >= CONSTANTS else CONSTANTS)
        await self.clock.cycles(SRAM_READ_LATENCY)
        self.check(self.env.words[port]["valid"], 1, f"a word on port {port}")
        return self.env.words[port]["data"]

    async def write(self, port: int, address: int) -> None:
        self.contents[address] = data = self.rng.getrandbits(WORD_BITS)
        self.env.writes[port].set(valid=1, address=address, data=data)
        await within(self.clock, 2, lambda: self.pins.writes_granted_o >> port & 1, "a write")
        self.env.writes[port].clear()

    async def check_alarms(self, what: str, **counts: int) -> None:
        await self.clock.cycles(3)
        self.check(
            sorted(self.env.alarms.items()), sorted(counts.items()), f"the alarms for {what}"
        )
        self.env.alarms.clear()

    def flip(self, address: int, bits: int) -> None:
        for bit in self.rng.sample(range(WORD_BITS), bits):
            flip_sram_bit("u_sram.", address, bit)


class Ports(MemoryTest):
    """Two ports meet in one bank, and each gets its own word. The host then reads those back."""

    async def ask(self, **pointer: int) -> list[tuple[int, int]]:
        answers = []
        for cycle in range(ANSWER_CYCLES + 1):
            self.pins.ram_i = RAM_REQUEST.pack(pointer=pointer, valid=cycle == 0)
            await self.clock.cycles(1)
            if self.env.rams["found"]:
                answers.append((self.env.rams["data"], self.env.rams["last"]))
        return answers

    async def stimulus(self) -> None:
        await self.fill()
        self.set_running(True)
        places = WORDS - 1, WORDS - 1 - BANKS
        await gather(*(self.write(port, at) for port, at in enumerate(places)))
        for pair in places[::-1], (0, 1):
            words = await gather(*(self.read(port, at) for port, at in enumerate(pair)))
            self.check(list(words), [self.contents[at] for at in pair], "the words")
        await self.check_alarms("good words")
        await self.read(1, 4 * BANKS)
        await self.check_alarms("a word beyond the SRAM", stray_read=1)
        self.set_running(False)
        for word in range(4):
            part = self.contents[-1] >> 32 * word & 0xFFFF_FFFF
            self.check(await self.ask(entry=WORDS - 1, word=word), [(part, word == 3)], "an answer")
        for beyond in {"entry": WORDS}, {"word": 4}:
            self.check(await self.ask(**beyond), [], "answers beyond the end")
        rams = [Ram.SRAM, Ram.DESCRIPTOR, Ram.RING_ORIGINS]
        self.check(await rams_that_answer(self, ANSWER_CYCLES), rams, "the RAMs that answer")


class Damage(MemoryTest):
    """A lost constant is the bundle's, and a lost activation is not. A frozen die is silent."""

    async def stimulus(self) -> None:
        await self.fill()
        self.set_running(True)
        last_constant, first_activation = CONSTANTS - 1, CONSTANTS
        for address, bits in (0, 1), (last_constant, 2), (first_activation, 2):
            self.flip(address, bits)
        for port in range(len(self.env.reads)):
            self.check(await self.read(port, 0), self.contents[0], "a corrected word")
            await self.check_alarms("one flip", corrected=1)
            await self.read(port, last_constant)
            await self.check_alarms("a lost constant", lost=1, lost_bundle=1)
            await self.read(port, first_activation)
            await self.check_alarms("a lost activation", lost=1, lost_data=1)
        self.set_running(False)
        for address in 0, last_constant, first_activation:
            await self.read(0, address)
        await self.check_alarms("a frozen die")


class Scrubbing(MemoryTest):
    """The constants alone are mended, and only while the die runs, even behind a busy writer."""

    async def stimulus(self) -> None:
        env, round_cycles = self.env, CONSTANTS * (SRAM_READ_LATENCY + 4)
        await self.fill()
        for address, bits in (1, 1), (2, 2), (CONSTANTS, 1):
            self.flip(address, bits)
        env.command.set(scrub_interval={"cycles": 1})
        await self.clock.cycles(round_cycles)
        self.set_running(True)
        env.reads[0].set(valid=1, address=BANKS)
        env.writes[0].set(valid=1, address=BANKS + 1)
        await self.clock.cycles(10)
        env.reads[0].clear()
        await self.clock.cycles(25)
        env.writes[0].clear()
        await within(self.clock, round_cycles, lambda: env.alarms["scrubbed_loss"], "the loss")
        env.command.set(scrub_interval={"cycles": 0})
        await self.check_alarms("a round of scrubbing", corrected=1, scrubbed_loss=1)
        for address, alarms in (0, {}), (1, {}), (CONSTANTS, {"corrected": 1}):
            self.check(await self.read(0, address), self.contents[address], "a word")
            await self.check_alarms(f"word {address}", **alarms)


class Descriptors(MemoryTest):
    """Each client finds what the host loaded. A swap waits until the engines are in reset."""

    async def look_up(self, client: int, rings: list[Descriptor]) -> None:
        port, index = self.env.lookups[client], client % DESCRIPTORS
        row = self.rng.randrange(rings[index].height)
        port.set(valid=1, lookup={"descriptor": index, "row": row})
        await within(self.clock, 180, lambda: self.pins.lookups_done_o >> client & 1, "an answer")
        self.check(CURSOR.unpack(self.pins.cursor_o), cursor_of(rings[index], 0, row), "a cursor")
        port.clear()

    async def stimulus(self) -> None:
        env = self.env
        self.set_running(True)
        for _ in range(2):
            rings = [random_ring(self.rng) for _ in range(DESCRIPTORS)]
            await self.load(LoadTarget.DESCRIPTOR, list(map(packed_descriptor, rings)))
            await self.clock.cycles(1)
            await self.load(LoadTarget.OASM, [0] * DESCRIPTORS)
            for swap in 1, 0:
                env.command.set(swap=swap)
                await self.clock.cycles(1)
            await throughout(self.clock, 5, lambda: env.status["swap_pending"], "the swap waits")
            self.set_running(False)
            await self.clock.cycles(2)
            self.check([env.status["swap_pending"], env.status["ready"]], [0, 0], "the status")
            self.set_running(True)
            await within(self.clock, DESCRIPTORS, lambda: env.status["ready"], "ready")
            await gather(*(self.look_up(client, rings) for client in range(len(env.lookups))))
