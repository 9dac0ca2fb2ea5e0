"""The host's HWC stream lands in the ring as the machine model stores it, folded or not."""

from collections import deque
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from quadring.run.model.machine import fold_pixels
from quadring.spec.link import word_bytes
from quadring.spec.machine import LANES, PACKED_PIXELS, PIXEL_LANES
from quadring.spec.ram_access import Ram
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Covergroup,
    Env,
    StreamSource,
    reset_under_traffic,
    runs_from,
    transfer_cycles,
    unpack_lanes,
)
from quadring_dv.benches._shared.dma_writes import DmaWrites
from quadring_dv.benches._shared.ram_checks import ask_every_ram
from quadring_dv.benches._shared.ring_bands import (
    RingBand,
    TransferUops,
    as_words,
    head_body,
    random_ring,
)
from quadring_dv.benches._shared.seen_operands import SeenOperands
from quadring_dv.benches._shared.uop_head import offer_uop
from quadring_dv.benches._shared.write_permit import forbid_every_write

BENCH = Bench()
MODES = [(False, False), (True, False), (True, True)]  # `fold` and `packed`


class InputEnv(Env):
    def build_phase(self) -> None:
        self.uops = TransferUops("bands", self)
        self.operands = SeenOperands("operands", self)
        self.host = StreamSource("in", self, may_retract=self.is_passive)
        self.host.observe(self.take_beat)
        self.writes = DmaWrites("writes", self)
        self.cover = Covergroup("uop", self, fold=BOOL, packed=BOOL)
        self.cover.cross("fold", "packed")
        self.clock.each_cycle(self.check_one_band_is_open)
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.band_open = False
        self.addresses: deque[int] = deque()
        if not self.is_passive:
            self.pins.head_valid_i = self.pins.issue_valid_i = 0

    def follow(self) -> None:
        pins = self.pins
        if pins.issue_valid_i and pins.issue_ready_o:
            self.band = RingBand.at_head(pins, self.operands, pixel_major=True)
            body = head_body(pins)
            self.fold, self.is_packed = body["fold"], body["fold"] and body["packed"]
            self.cover.sample(fold=self.fold, packed=body["packed"])
        elif not (pins.restart_i and pins.open_o):
            return
        self.addresses = deque(self.band.addresses())
        self.taken: list[int] = []

    def take_beat(self, beat: int) -> None:
        self.check(bool(self.addresses), True, "a band is open for the beat")
        for word in (
            unpack_lanes(beat, PACKED_PIXELS, 8 * PIXEL_LANES) if self.is_packed else [beat]
        ):
            self.take_word(word)

    def take_word(self, word: int) -> None:
        self.taken.append(word)
        if self.fold:
            width = 2 * self.band.ring.width
            if not all(n % 2 for n in divmod(len(self.taken) - 1, width)):
                return
            square = word_bytes([*self.taken[-width - 2 : -width], *self.taken[-2:]])
            (word,) = as_words(
                fold_pixels(np.frombuffer(square, np.int8).reshape(2, 2, -1)).tobytes()
            )
        self.writes.expect_word(self.addresses.popleft(), word, ends_job=not self.addresses)

    def check_one_band_is_open(self) -> None:
        pins = self.pins
        if self.band_open and not pins.done_o:
            self.check(pins.issue_ready_o, 0, "issue_ready_o during a band")
        else:
            self.check([pins.in_ready_o, pins.open_o], [0, 0], "ready and open between bands")
            self.band_open = pins.issue_valid_i and pins.issue_ready_o


class HostBand(NamedTuple):
    uop: int
    frame: int
    sent: list[int]
    """The host's words."""


class InputTest(BenchTest[InputEnv]):
    def draw_band(self, fold: bool, packed: bool = False, **shape: int) -> HostBand:
        """`packed` means nothing without `fold`."""
        rng = self.rng
        if fold and packed:
            shape.setdefault("width", 2 * rng.randint(1, 6))
        ring = random_ring(rng, **shape | ({"groups": 1, "wide": 0} if fold else {}))
        band = RingBand.draw(rng, ring, pixel_major=True)
        data = rng.randbytes(band.words * ring.groups * LANES << 2 * (fold and not packed))
        uop, _ = self.env.uops.uop_for(rng, band, fold=fold, packed=packed)
        return HostBand(uop, band.frame, as_words(data))

    async def take_band(self, fold: bool, packed: bool = False, **shape: int) -> HostBand:
        """Returns once the UOP has issued."""
        band = self.draw_band(fold, packed, **shape)
        self.env.host.queue(band.sent)
        await offer_uop(self, band.uop, band.frame, self.rng.choice([0, 0, 25]))
        return band


class FullSpeed(InputTest):
    """Within a band that is not packed, the host is never stalled."""

    async def stimulus(self) -> None:
        self.full_speed()
        taken = transfer_cycles(self.env.host)
        for fold in (False, True):
            taken.clear()
            band = await self.take_band(fold, width=35)
            await self.drain()
            self.check(taken, runs_from(taken[0], [len(band.sent)]), "cycles of the host's words")


class StallsAndResets(InputTest):
    """Packed, folded and plain bands follow one another. A reset drops the open one."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        for _ in range(40):
            await self.take_band(fold=self.rng.random() < 0.5, packed=self.rng.random() < 0.5)


class Restarts(InputTest):
    """A band starts again from any word, and completes once, even with the next UOP waiting.

    Between bands, nothing restarts.
    """

    async def stimulus(self) -> None:
        env = self.env
        for mode in MODES * 6:
            await self.pulse_restart()
            band = await self.open_band(*mode)
            await self.restart_twice(band)
            await self.drain()
        for mode, next_mode in pairwise(MODES + MODES[:1]):
            band = await self.open_band(*mode)
            following = self.draw_band(*next_mode)
            issued = self.start(offer_uop(self, following.uop, following.frame, 0))
            await self.clock.cycles(max(env.uops.bank.delays) + 2)
            await self.restart_twice(band)
            env.host.queue(following.sent)
            await issued
            await self.drain()

    async def open_band(self, fold: bool, packed: bool) -> HostBand:
        with self.env.host.stalled():
            band = await self.take_band(fold, packed)
            self.env.host.clear()
        return band

    async def restart_twice(self, band: HostBand) -> None:
        env = self.env
        for _ in range(2):
            await env.host.send(band.sent[: self.rng.randrange(len(band.sent))])
            while env.is_packed and env.writes.pending:  # its words trail its beats
                await self.clock.cycles(1)
            self.check(await self.pulse_restart(), [1, 0, 0, 1], "open_o around a restart")
        await env.host.send(band.sent)

    async def pulse_restart(self) -> list[int]:
        seen = []
        for level in (1, 0, 0, 0):
            self.pins.restart_i = level
            await self.clock.cycles(1)
            seen.append(self.pins.open_o)
        return seen


class Forbidden(InputTest):
    """A write outside the permitted range is refused."""

    async def stimulus(self) -> None:
        writes = self.env.writes
        await forbid_every_write(self, writes.permit, writes.port, self.traffic)

    async def traffic(self) -> None:
        await self.take_band(fold=False)


class RamsAnswer(BenchTest[InputEnv]):
    """Its RAMs, and no others, can be read back through it."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        await ask_every_ram(self, [Ram.INPUT_FOLD])
