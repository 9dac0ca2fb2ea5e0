"""Random bands of random rings, and what the modules that move them should do."""

from dataclasses import asdict, dataclass
from random import Random
from typing import Any

from pyuvm import uvm_component

from quadring.bundle.rings import Descriptor
from quadring.spec.machine import (
    ADDRESS_BITS,
    DESCRIPTOR_BITS,
    FRAME_BITS,
    ROW_BITS,
    WORD_BYTES,
)
from quadring.spec.memory import DESCRIPTOR, TENSOR_SHAPE
from quadring.spec.uop import TRANSFER_BODY, UOP
from quadring_dv import BOOL, Covergroup, Env, Pins
from quadring_dv.benches._shared.lookup_server import LookupServer, cursor_of
from quadring_dv.benches._shared.seen_operands import SeenOperands

MOST_ROWS = (1 << ROW_BITS) - 1
SRAM_WORDS = 1 << ADDRESS_BITS


def as_words(data: bytes, size: int = WORD_BYTES) -> list[int]:
    return [int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size)]


def head_body(pins: Pins) -> dict[str, Any]:
    return TRANSFER_BODY.unpack(UOP.unpack(pins.head_uop_i)["body"])


def random_ring(rng: Random, **fixed: int) -> Descriptor:
    """Anywhere in SRAM, with short rows unless `fixed` gives the `width` or the `groups`."""
    wide = fixed.get("wide", rng.getrandbits(1))
    row_words = fixed.get("width", rng.randint(1, 4)) << wide
    groups = fixed.get("groups", rng.randint(1, 3))
    deepest = min(MOST_ROWS, (SRAM_WORDS - 1) // (groups * row_words))
    depth = rng.choice([rng.randint(1, 5), rng.randint(1, deepest)])
    ring_rows = min(fixed.get("ring_rows", depth), deepest)
    height = fixed.get("height", rng.randint(ring_rows, MOST_ROWS))
    return Descriptor(
        valid=1,
        base=rng.randint(0, SRAM_WORDS - ring_rows * groups * row_words),
        ring_rows=ring_rows,
        frame_step=height % ring_rows,
        height=height,
        row_words=row_words,
        groups=groups,
        wide=wide,
        upsample=rng.getrandbits(4),
        zero_point=rng.randint(-128, 127),
        owner=rng.randrange(4),
    )


@dataclass(frozen=True)
class RingBand:
    ring: Descriptor
    frame: int
    rows: range
    pixel_major: bool

    @classmethod
    def draw(
        cls, rng: Random, ring: Descriptor, pixel_major: bool, most_rows: int = 3
    ) -> "RingBand":
        """Half of the bands start in the ring's last slot, if the frame is high enough."""
        frame, count = rng.getrandbits(FRAME_BITS), rng.randint(1, min(most_rows, ring.ring_rows))
        in_last_slot = ring.ring_rows - 1 - int(ring.slots(frame, [0])[0])
        first = min(rng.choice([in_last_slot, rng.randrange(ring.height)]), ring.height - count)
        return cls(ring, frame, range(first, first + count), pixel_major)

    @classmethod
    def at_head(cls, pins: Pins, operands: SeenOperands, pixel_major: bool) -> "RingBand":
        """That of the UOP on an engine's `head_*` ports, once it has been looked up."""
        uop, frame = UOP.unpack(pins.head_uop_i), pins.head_frame_i
        ring = operands.in_frame(frame).descriptors[head_body(pins)["descriptor"]]
        return cls(ring, frame, range(uop["row"], uop["row"] + uop["rows"]), pixel_major)

    @property
    def words(self) -> int:
        return len(self.rows) * self.ring.row_words

    @property
    def burst(self) -> int:
        return 1 << self.ring.wide if self.pixel_major else self.words

    def job(self) -> dict[str, int]:
        cursor = cursor_of(self.ring, self.frame, self.rows.start)
        place = {name: cursor[name] for name in ("base", "plane_words", "offset")}
        return place | {"words": self.words, "burst": self.burst, "planes": self.ring.groups}

    def addresses(self) -> list[int]:
        """In the order of the walk."""
        bursts = self.ring.addresses(self.frame, self.rows).reshape(
            -1, self.burst, self.ring.groups
        )
        return [int(address) for address in bursts.swapaxes(1, 2).flat]


class BandCoverage(Covergroup):
    def __init__(self, name: str, parent: uvm_component) -> None:
        super().__init__(name, parent, wraps=BOOL, several_planes=BOOL, wide=BOOL)
        self.cross("wraps", "several_planes")

    def sample_band(self, band: RingBand) -> None:
        ring = band.ring
        wraps = band.job()["offset"] + band.words > ring.plane_words
        self.sample(wraps=wraps, several_planes=ring.groups > 1, wide=ring.wide)


class DmaBands(BandCoverage):
    """Draws bands to be walked in either order, and counts them as covered."""

    def draw(self, rng: Random, count: int) -> list[RingBand]:
        bands = [RingBand.draw(rng, random_ring(rng), rng.random() < 0.5) for _ in range(count)]
        for band in bands:
            self.sample_band(band)
        return bands


class TransferUops(BandCoverage):
    """Makes the UOPs that move bands, and answers the lookup of the latest."""

    def __init__(self, name: str, parent: Env) -> None:
        super().__init__(name, parent)
        self._rings: dict[int, Descriptor] = {}
        self.bank = LookupServer("bank", parent, self._rings.__getitem__)

    def uop_for(self, rng: Random, band: RingBand, **fields: int) -> tuple[int, dict[str, Any]]:
        """The UOP and its body. Whatever the band and `fields` leave open is random."""
        self.sample_band(band)
        index = rng.getrandbits(DESCRIPTOR_BITS)
        self._rings.clear()
        self._rings[index] = band.ring
        body = TRANSFER_BODY.unpack(rng.getrandbits(TRANSFER_BODY.width))
        body |= {"descriptor": index, **fields}
        uop = UOP.unpack(rng.getrandbits(UOP.width))
        uop |= {"row": band.rows.start, "rows": len(band.rows), "body": TRANSFER_BODY.pack(**body)}
        return UOP.pack(**uop), body


def packed_descriptor(ring: Descriptor) -> int:
    fields = asdict(ring)
    shape = {field.name: fields.pop(field.name) for field in TENSOR_SHAPE.fields}
    del fields["ring"]
    return DESCRIPTOR.pack(shape=shape, **fields)
