"""The host's HWC stream lands in the ring as the machine model stores it, folded or not."""

from collections import deque
from dataclasses import replace
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np

from quadring.spec.input import fold_pixels, gather_patches
from quadring.spec.link import word_bytes
from quadring.spec.machine import LANES, PACKED_PIXELS, PATCH_GROUPS, PIXEL_LANES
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
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.dma_writes import DmaWrites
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

BENCH = Bench(probes=ram_checks.PROBES)
# `fold`, `packed` and `patches`
MODES = [(False, False, False), *product([True], (False, True), (False, True))]


class InputEnv(Env):
    def build_phase(self) -> None:
        self.uops = TransferUops("bands", self)
        self.operands = SeenOperands("operands", self)
        self.host = StreamSource("in", self, may_retract=self.is_passive)
        self.host.observe(self.take_beat)
        self.writes = DmaWrites("writes", self)
        self.cover = Covergroup("uop", self, fold=BOOL, packed=BOOL, patches=BOOL)
        self.cover.cross("fold", "packed", "patches")
        self.clock.each_cycle(self.check_one_band_is_open)
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.band_open = False
        self.last_row: list[int] = []
        self.addresses: deque[int] = deque()
        if not self.is_passive:
            self.pins.head_valid_i = self.pins.issue_valid_i = 0

    def follow(self) -> None:
        pins = self.pins
        if pins.issue_valid_i and pins.issue_ready_o:
            self.band = RingBand.at_head(pins, self.operands, pixel_major=True)
            body = head_body(pins)
            self.fold, self.is_packed = body["fold"], body["fold"] and body["packed"]
            self.in_patches = body["fold"] and body["patches"]
            self.cover.sample(fold=self.fold, packed=body["packed"], patches=body["patches"])
        elif not (pins.restart_i and pins.open_o):
            return
        self.addresses = deque(self.band.addresses())
        # Patches also take the row above the band, which is the last one that they took.
        continues = self.in_patches and self.band.rows.start > 0
        self.taken: list[int] = self.last_row.copy() if continues else []
        self.first_taken = len(self.taken)

    def take_beat(self, beat: int) -> None:
        self.check(bool(self.addresses), True, "a band is open for the beat")
        for word in (
            unpack_lanes(beat, PACKED_PIXELS, 8 * PIXEL_LANES) if self.is_packed else [beat]
        ):
            self.take_word(word)

    def take_word(self, word: int) -> None:
        self.taken.append(word)
        for each in self.of_square() if self.fold else [word]:
            self.writes.expect_word(self.addresses.popleft(), each, ends_job=not self.addresses)

    def of_square(self) -> list[int]:
        """The words that the latest pixel completes."""
        taken, ring, width = self.taken, self.band.ring, 2 * self.band.ring.width
        row, column = divmod(len(taken) - self.first_taken - 1, width)
        if not (row % 2 and column % 2):
            return []
        # With the square to its left, if there is one, and the row above them.
        across = min(column + 1, 4)
        ends = [end for end in range(len(taken) - 2 * width, len(taken) + 1, width) if end > 0]
        data = word_bytes([pixel for end in ends for pixel in taken[end - across : end]])
        *above, upper, lower = np.frombuffer(data, np.int8).reshape(len(ends), across, -1)
        pixels = np.stack([upper, lower])
        if not self.in_patches:
            return as_words(fold_pixels(pixels)[0, -1].tobytes())
        if column == width - 1:
            self.last_row = taken[-width:]
        patches = gather_patches(pixels, above[0] if above else None, ring.zero_point)
        return as_words(patches[0, -1].tobytes())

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
    def draw_band(
        self, fold: bool, packed: bool = False, patches: bool = False, **shape: int
    ) -> HostBand:
        """`packed` and `patches` mean nothing without `fold`. Patches start at the top."""
        rng = self.rng
        if fold and packed:
            shape.setdefault("width", 2 * rng.randint(1, 6))
        shape |= {"groups": PATCH_GROUPS if patches else 1, "wide": 0} if fold else {}
        band = RingBand.draw(rng, random_ring(rng, **shape), pixel_major=True)
        if fold and patches:
            band = replace(band, rows=range(len(band.rows)))
        return self.for_host(band, fold=fold, packed=packed, patches=patches)

    def for_host(self, band: RingBand, **mode: bool) -> HostBand:
        beats = (1 if mode["packed"] else 4) if mode["fold"] else band.ring.groups
        uop, _ = self.env.uops.uop_for(self.rng, band, **mode)
        return HostBand(uop, band.frame, as_words(self.rng.randbytes(band.words * beats * LANES)))

    async def take_band(self, *mode: bool, **shape: Any) -> HostBand:
        return await self.take(self.draw_band(*mode, **shape))

    async def take(self, band: HostBand) -> HostBand:
        """Returns once the UOP has issued."""
        self.env.host.queue(band.sent)
        await offer_uop(self, band.uop, band.frame, self.rng.choice([0, 0, 25]))
        return band


class FullSpeed(InputTest):
    """Within a band that is not packed, the host is never stalled."""

    async def stimulus(self) -> None:
        self.full_speed()
        taken = transfer_cycles(self.env.host)
        for fold, patches in (False, False), (True, False), (True, True):
            taken.clear()
            band = await self.take_band(fold, False, patches, width=35)
            await self.drain()
            self.check(taken, runs_from(taken[0], [len(band.sent)]), "cycles of the host's words")


class StallsAndResets(InputTest):
    """Packed, folded and plain bands follow one another. A reset drops the open one."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        for _ in range(60):
            await self.take_band(*(self.rng.random() < 0.5 for _ in range(3)))


class PatchesAcrossBands(InputTest):
    """A band of patches takes its first row from the band before it."""

    async def stimulus(self) -> None:
        rng = self.rng
        for packed in (False, True) * 3:
            shape = {"width": rng.randint(1, 3) << packed, "ring_rows": 3, "height": 7, "wide": 0}
            ring = random_ring(rng, groups=PATCH_GROUPS, **shape)
            for rows in range(1), range(1, 4), range(4, 5), range(5, 7):
                band = RingBand(ring, 0, rows, pixel_major=True)
                await self.take(self.for_host(band, fold=True, packed=packed, patches=True))


class Restarts(InputTest):
    """A band starts again from any word, and completes once, even with the next UOP waiting.

    Between bands, nothing restarts.
    """

    async def stimulus(self) -> None:
        env = self.env
        for mode in MODES * 4:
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

    async def open_band(self, *mode: bool) -> HostBand:
        with self.env.host.stalled():
            band = await self.take_band(*mode)
            self.env.host.clear()
        return band

    async def restart_twice(self, band: HostBand) -> None:
        env = self.env
        for _ in range(2):
            await env.host.send(band.sent[: self.rng.randrange(len(band.sent))])
            while (env.is_packed or env.in_patches) and env.writes.pending:  # words trail beats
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
        await self.take_band(False)


class RamsAnswer(BenchTest[InputEnv]):
    """Its RAMs, and no others, can be read back through it."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        await ram_checks.ask_every_ram(self, ram_checks.rams_below("u_inputs"))
