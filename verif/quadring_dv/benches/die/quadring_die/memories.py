"""Tests of a die's RAMs as the host sees them: read back, corrected and scrubbed."""

from quadring.bundle.contents import memory_bytes
from quadring.spec.machine import BANKS, WORD_BITS
from quadring.spec.memory import DESCRIPTOR, DESCRIPTOR_ENTRY
from quadring.spec.ram_access import READ_POINTER, Ram
from quadring.spec.registers import INTERRUPTS, REGISTERS, LoadTarget
from quadring_dv import AxiResponse, pack_lanes
from quadring_dv.benches._shared.ram_backdoor import (
    PARITY_RAMS,
    depth_of,
    flip_sram_bit,
    parity_ram_path,
    sram_path,
    word_of,
)
from quadring_dv.benches._shared.ring_bands import as_words
from quadring_dv.benches._shared.ring_rig import ALONE
from quadring_dv.benches._shared.ring_upsets import STORED_BITS, UpsetTest

READ_DATA = REGISTERS["READ_DATA"].address(0)


class MemoryTest(UpsetTest):
    only_with = ALONE
    steady = True

    async def read_back(self, ram: int, entry: int, words: int) -> list[int]:
        await self.set_die(0, "READ_POINTER", READ_POINTER.pack(ram=ram, entry=entry))
        return [await self.env.bus.read(READ_DATA) for _ in range(words)]


class EveryRamReadsBack(MemoryTest):
    """A stopped die shows the bundle that it was given, and every other RAM's last word."""

    async def stimulus(self) -> None:
        await self.prepare()
        await self.come_to_rest()
        await self.env.bus.read(READ_DATA, expect=AxiResponse.SLVERR)
        await self.set_die(0, "CONTROL", 0)
        image = self.network.dies[0]
        flip_sram_bit(sram_path(0), 1, self.rng.randrange(WORD_BITS))
        for target in LoadTarget.SRAM, LoadTarget.UOP, LoadTarget.OASM:
            loaded = as_words(memory_bytes(target, image.entries(target)[:3]), size=4)
            self.check(await self.read_back(target, 0, len(loaded)), loaded, f"{target.name} words")
        for index, entry in enumerate(image.entries(LoadTarget.DESCRIPTOR)[:3]):
            words = await self.read_back(Ram.DESCRIPTOR, 2 * index, -(-DESCRIPTOR.width // 32))
            active = DESCRIPTOR.unpack(pack_lanes(words, 32))
            self.check(active, DESCRIPTOR_ENTRY.unpack(entry)["descriptor"], "an active descriptor")

        await self.read_back(Ram.SRAM, BANKS * self.env.machine.bank_depth - 1, WORD_BITS // 32)
        await self.env.bus.read(READ_DATA, expect=AxiResponse.SLVERR)
        await self.set_die(0, "READ_POINTER", READ_POINTER.pack(ram=Ram.SRAM, word=4))
        await self.env.bus.read(READ_DATA, expect=AxiResponse.SLVERR)
        for ram in sorted(PARITY_RAMS.keys() - {Ram.DESCRIPTOR}):
            await self.check_last_word(ram)
        self.check(await self.total("INTERRUPT_STATUS"), INTERRUPTS.pack(frame_done=1), "events")

    async def check_last_word(self, ram: int) -> None:
        last = depth_of(path := parity_ram_path(0, ram)) - 1
        word = word_of(path, last)
        word.write(value := self.rng.getrandbits(bits := word.width - 1))
        found = await self.read_back(ram, last, -(-bits // 32))
        self.check(pack_lanes(found, 32), value, f"the last word of RAM {ram}")
        await self.env.bus.read(READ_DATA, expect=AxiResponse.SLVERR)


class ScrubbingMends(MemoryTest):
    """With no frame to read them, flipped constants are mended, and double flips reported."""

    async def scrub_all(self) -> None:
        await self.set_die(0, "SCRUB_INTERVAL", 1)
        await self.clock.cycles(round(10 * self.slowness * len(self.constants(0))))
        await self.set_die(0, "SCRUB_INTERVAL", 0)

    async def stimulus(self) -> None:
        await self.prepare()
        await self.come_to_rest()
        await self.set_die(0, "SCRUB_INTERVAL", 0)
        constants = self.constants(0)
        victims = [constants[0], constants[-1]]
        for count, bit in enumerate(self.rng.sample(STORED_BITS, 2), 1):
            for address in victims:
                flip_sram_bit(sram_path(0), address, bit)
            await self.scrub_all()
            self.check(await self.total("CORRECTED_WORDS"), count * len(victims), "CORRECTED_WORDS")
        await self.carries_on()
        await self.come_to_rest()
        events = INTERRUPTS.pack(frame_done=1, corrected=1)
        self.check(await self.total("INTERRUPT_STATUS"), events, "the events")
        for bit in self.rng.sample(STORED_BITS, 2):
            flip_sram_bit(sram_path(0), victims[1], bit)
        await self.scrub_all()
        events |= INTERRUPTS.pack(reload=1)
        self.check(await self.total("INTERRUPT_STATUS"), events, "the events after a double flip")
        self.check(await self.ring("FAULTS"), 0, "clean-ups, with no frame in flight")
