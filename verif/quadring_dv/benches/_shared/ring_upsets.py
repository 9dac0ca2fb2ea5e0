"""The campaign's faults in RAMs, and its showers of faults that may cost no frame at all."""

from collections.abc import Callable, Sequence

from cocotb.triggers import Timer

from quadring.spec.frames import FaultCause
from quadring.spec.machine import WORD_BITS, WORD_BYTES
from quadring.spec.ram_access import SRAM_CHECK_BITS, Ram
from quadring.spec.registers import INTERRUPTS, REGISTERS, SCRUB_CYCLES, LoadTarget
from quadring_dv.benches._shared.ram_backdoor import (
    PARITY_RAMS,
    depth_of,
    die_path,
    flip,
    flip_sram_bit,
    is_intact,
    parity_ram_path,
    sram_path,
    sram_word,
    word_of,
)
from quadring_dv.benches._shared.ring_campaign import HOST_PERIOD_PS, CampaignTest

STORED_BITS = range(WORD_BITS + SRAM_CHECK_BITS)
WORKING_RAMS = [ram for ram in PARITY_RAMS if ram > Ram.OASM]
BUSY_ENTRIES = 16  # a small network keeps to the start of each working RAM
# In cycles of the slowest clock. It is long enough for a retry, so that faults make no dead link.
WAVE_CYCLES = 200
UPSETS_A_WAVE = 6
SHOWERED = FLIP, BURST, UPSET = "wire flip", "wire burst", "single SRAM upset"


class UpsetTest(CampaignTest):
    def build_phase(self) -> None:
        super().build_phase()
        self._struck: dict[tuple[int, int], list[int]] = {}

    def constants(self, die: int) -> range:
        return range(len(self.network.dies[die].memories[LoadTarget.SRAM]) // WORD_BYTES)

    def activations(self, die: int) -> range:
        used = self.network.report["dies"][die]["sram_bytes"] // WORD_BYTES
        return range(self.constants(die).stop, used)

    def upset_sram(
        self, region: Callable[[int], Sequence[int]], bits: int
    ) -> tuple[int, int] | None:
        """Returns the die and the address, unless that word still bears an earlier upset."""
        die = self.rng.randrange(self.env.machine.dies)
        address = self.rng.choice(region(die))

        def contents() -> list[int]:
            return [part.read() for part in sram_word(sram_path(die), address)]

        if self._struck.get((die, address)) == contents():
            return None
        for bit in self.rng.sample(STORED_BITS, bits):
            flip_sram_bit(sram_path(die), address, bit)
        self._struck[die, address] = contents()
        return die, address

    def upset(self, sync_ram: str, entry: int) -> None:
        """Parity cannot see a second flip in one word, so a damaged word is left alone."""
        if is_intact(word := word_of(sync_ram, entry)):
            flip(word, self.rng.randrange(word.width))

    # Faults that are corrected.

    async def shower(self, faults: int) -> None:
        """Flips on every kind of wire and single upsets in the SRAM, all at once."""
        env = self.env
        await self.carries_on()
        await self.come_to_rest()
        await self.allow_for_retries(8, scrub_interval=1)
        env.feed(3)
        goal, self._polls = env.endings["faults"] + faults, True
        polling = self.start(self.poll_registers())
        while env.endings["faults"] < goal or env.wires.owes_flips:
            for kind in self.wave():
                env.endings["faults"] += 1
                env.endings[kind] += 1
                self.note(light=kind)
            await Timer(2 * round(WAVE_CYCLES * self.slowness * HOST_PERIOD_PS / 2), "ps")
        self._polls = False
        await polling
        await self.wait_for("the end of the shower", lambda: env.wires.is_over)
        await self.carries_on()
        await self.come_to_rest()
        await self.allow_for_retries(1, SCRUB_CYCLES)

    def wave(self) -> list[str]:
        wires, kinds = self.env.wires, []
        for lane in wires.idle_lanes():
            kinds.append(FLIP if self.rng.random() < 0.9 else BURST)
            if kinds[-1] == FLIP:
                wires.flip(lane)
            else:
                wires.burst(lane)
        regions = self.rng.choices([self.constants, self.activations], k=UPSETS_A_WAVE)
        return kinds + [UPSET for region in regions if self.upset_sram(region, 1)]

    async def allow_for_retries(self, times: int, scrub_interval: int) -> None:
        await self.set_ring("FRAME_TIMEOUT", times * self.frame_timeout)
        for die in range(self.env.machine.dies):
            await self.set_die(die, "SCRUB_INTERVAL", scrub_interval)

    async def poll_registers(self) -> None:
        """So that the wires of the accesses carry words too."""
        bus, dies = self.env.bus, range(self.env.machine.dies)
        addresses = [REGISTERS["CAMERA_OFFSET0"].address(die) for die in dies]
        while self._polls:
            values = [self.rng.getrandbits(32) for _ in dies]
            await bus.write_all(zip(addresses, values, strict=True))
            die = self.rng.choice(dies)
            self.check(await bus.read(addresses[die]), values[die], "a register, read back")

    # Faults that abort frames.

    async def lost_activation(self) -> None:
        self.env.excused.add(FaultCause.LOST_DATA)
        while not self.upset_sram(self.activations, 2):
            await self.clock.cycles(1)
        await self.frames_end()

    async def lost_constant(self) -> None:
        """The engines or the scrubber find it, and the host is told to load the word again."""
        self.env.excused |= {FaultCause.LOST_BUNDLE, FaultCause.STOPPED}
        while not (struck := self.upset_sram(self.constants, 2)):
            await self.clock.cycles(1)
        die, address = struck
        await self.await_reload(die)
        await self.reload(die, LoadTarget.SRAM, address)

    async def lost_program(self) -> None:
        """In a UOP, a descriptor or an instruction. It may be one that no frame needs."""
        targets = [LoadTarget.UOP, LoadTarget.DESCRIPTOR, LoadTarget.OASM]
        die, target = self.rng.randrange(self.env.machine.dies), self.rng.choice(targets)
        at = self.rng.randrange(len(self.network.dies[die].entries(target)))
        if target == LoadTarget.DESCRIPTOR:
            die, at = self.rng.choice(self.descriptors())
        self.env.excused |= {FaultCause.LOST_BUNDLE, FaultCause.STOPPED}
        for entry in (2 * at, 2 * at + 1) if target == LoadTarget.DESCRIPTOR else (at,):
            self.upset(parity_ram_path(die, target), entry)
        await self.frames_end()
        await self.reload(die, target, at)

    async def await_reload(self, die: int) -> None:
        status, reload = REGISTERS["INTERRUPT_STATUS"].address(die), INTERRUPTS.pack(reload=1)
        deadline = self.clock.cycle + 8 * self.frame_timeout
        while not await self.env.bus.read(status) & reload:
            self.check(self.clock.cycle < deadline, True, "the host is told to reload in time")
            await self.frames_end()

    async def reload(self, die: int, target: LoadTarget, at: int) -> None:
        entries = self.network.dies[die].entries(target)
        await self.set_die(die, "CONTROL", 0)
        if target == LoadTarget.DESCRIPTOR:
            await self.load_entries(die, target, 0, entries)
            await self.set_die(die, "DESCRIPTOR_SWAP", 1)
        else:
            await self.load_entries(die, target, at, [entries[at]])
        await self.set_die(die, "INTERRUPT_STATUS", INTERRUPTS.pack(reload=1))
        await self.set_die(die, "CONTROL", 1)

    def stream_rams(self) -> list[str]:
        """Those in which inputs and results wait, at both ends of their wires."""
        first, last = (f"{die_path(die)}.u_host_port" for die in (0, self.env.machine.dies - 1))
        senders, receivers = ("ring.u_links", last), ("ring.u_links", first)
        return [f"{end}.u_streams.u_sender.u_replay" for end in senders] + [
            f"{end}.u_streams.u_receiver.u_queue" for end in receivers
        ]

    async def lost_working_word(self) -> None:
        rng, die = self.rng, self.rng.randrange(self.env.machine.dies)
        if rng.random() < 0.3:
            ram = rng.choice(self.stream_rams())
            entry = rng.randrange(depth_of(ram))
        else:
            ram, entry = parity_ram_path(die, rng.choice(WORKING_RAMS)), rng.randrange(BUSY_ENTRIES)
        self.env.excused.add(FaultCause.LOST_DATA)
        self.upset(ram, entry)
        await self.wipe_latent_damage()

    async def wipe_latent_damage(self) -> None:
        """A frame rewrites the profile, and a flush all the rest that could be read much later."""
        await self.carries_on()
        await self.host_abort()
        await self.carries_on()
