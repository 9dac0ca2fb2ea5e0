"""Each RAM of the ring is damaged in turn, and each kind of wire is showered with flips."""

from collections.abc import Callable, Sequence

from quadring.examples import Network
from quadring.spec.frames import FRAME_FAULT, FaultCause
from quadring.spec.machine import MAX_DIES
from quadring.spec.packet import PACKET_WORDS
from quadring.spec.ram_access import Ram
from quadring.spec.registers import INTERRUPTS, LoadTarget
from quadring.spec.ring_registers import RING_COMMAND
from quadring_dv.benches._shared.every_engine_network import every_engine_network
from quadring_dv.benches._shared.ram_backdoor import (
    PARITY_RAMS,
    depth_of,
    parity_ram_path,
    set_parity,
)
from quadring_dv.benches._shared.ring_upsets import BUSY_ENTRIES, UpsetTest

DIES = range(MAX_DIES)


class Shower(UpsetTest):
    """Flips on every kind of wire, and single upsets in the SRAM, are repaired and counted."""

    syncs_every_frame = True

    async def stimulus(self) -> None:
        await self.prepare()
        await self.shower(800)
        self.check(await self.ring("FAULTS"), 0, "clean-ups")
        counts = [await self.total(name) for name in ("LINK_RETRIES", "CORRECTED_WORDS")]
        self.check(min(*counts, await self.ring("HUB_RETRIES")) > 0, True, "each repair counts")


class EveryRamIsDamaged(UpsetTest):
    """Damage in any RAM aborts with its own cause, and only the bundle's asks for a reload."""

    steady = True
    frame_cycles = 12_000
    timeout_cycles = 400_000

    def make_network(self) -> Network:
        return every_engine_network(self.rng.getrandbits(16))

    async def harm_until(self, cause: FaultCause, what: str, harm: Callable[[], object]) -> None:
        env = self.env
        env.excused.add(cause)
        before = await self.ring("FAULTS")
        env.feed(2)
        deadline = self.clock.cycle + 2 * self.frame_timeout
        while await self.ring("FAULTS") == before:
            self.check(self.clock.cycle < deadline, True, f"damage to {what} is noticed")
            harm()
            await self.clock.cycles(self.rng.randint(1, 30))
        fault = FRAME_FAULT.unpack(await self.ring("LAST_FAULT"))
        self.check(fault["cause"], cause, f"the cause for {what}")

    async def damage(self, what: str, rams: Sequence[str], cause: FaultCause) -> None:
        """The damaged words are mended afterwards, which spares a frame to rewrite them."""

        def set_all(is_right: bool = False) -> None:
            for ram in rams:
                set_parity(ram, self.busy_entries(ram), is_right=is_right)

        await self.harm_until(cause, what, set_all)
        set_all(is_right=True)
        self.check(await self.reloads(), cause == FaultCause.LOST_BUNDLE, f"reloads for {what}")
        await self.settle()

    def busy_entries(self, ram: str) -> list[int]:
        entries = list(range(depth_of(ram)))
        if "u_tables" in ram:  # the data chooses among them
            return entries
        return entries[::PACKET_WORDS][:4] if "u_link." in ram else entries[:BUSY_ENTRIES]

    async def reloads(self) -> bool:
        reload = INTERRUPTS.pack(reload=1)
        statuses = [await self.read_die(die, "INTERRUPT_STATUS") for die in DIES]
        for die in DIES:
            await self.set_die(die, "INTERRUPT_STATUS", reload)
        return any(status & reload for status in statuses)

    async def settle(self) -> None:
        """A stop also forgives the retrains so far."""
        self.env.feed(0)
        self.env.excused.add(FaultCause.STOPPED)
        await self.set_die(0, "CONTROL", 0)
        await self.clock.cycles(300)
        await self.set_ring("RING_COMMAND", RING_COMMAND.pack(retry=1))
        await self.set_die(0, "CONTROL", 1)
        await self.clock.cycles(self.train_timeout // 2)

    async def stimulus(self) -> None:
        await self.prepare()
        for kind in sorted({*Ram} - {Ram.SRAM, Ram.CAMERA_LINES}):
            copies = [n for n in PARITY_RAMS if n >= kind and max(k for k in Ram if k <= n) == kind]
            number = self.rng.choice(copies)
            cause = FaultCause.LOST_BUNDLE if kind in [*LoadTarget] else FaultCause.LOST_DATA
            await self.damage(kind.name, [parity_ram_path(die, number) for die in DIES], cause)
        for ram in self.stream_rams():
            await self.damage(ram, [ram], FaultCause.LOST_DATA)
        await self.harm_until(FaultCause.SLOT_OWNER, "a queued header", self.flip_queued_frames)
        await self.settle()
        await self.harm_until(
            FaultCause.LOST_DATA, "activations", lambda: self.upset_sram(self.activations, 2)
        )
        self.check(await self.reloads(), False, "reloads for activations")
        await self.settle()
        self.env.feed(1)
        await self.lost_constant()
        await self.carries_on()
        await self.come_to_rest()

    def flip_queued_frames(self) -> None:
        """A packet that has passed its CRCs then belongs to another frame than its slot does."""
        self.pins.flip_queued_frames_i ^= 1
