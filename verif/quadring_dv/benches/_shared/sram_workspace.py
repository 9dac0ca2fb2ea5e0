"""Places a test's tensors and constants in SRAM, as the compiler's scheduler would."""

from random import Random

import numpy as np

from quadring.bundle.rings import Descriptor
from quadring.lower import GroupView, Stored
from quadring.spec.machine import DESCRIPTOR_BITS, LANES, WORD_BYTES
from quadring_dv.benches._shared.ring_bands import MOST_ROWS, SRAM_WORDS, as_words

PAGE_WORDS = 128
DEEP_RING_WORDS = 1 << 14


def pad_channels(values: np.ndarray, groups: int, fill: int = 0) -> np.ndarray:
    padding = [(0, 0), (0, 0), (0, groups * LANES - values.shape[2])]
    return np.pad(values, padding, constant_values=fill)


def ring_writes(
    ring: Descriptor, frame: int, rows: range, values: np.ndarray
) -> list[dict[str, int]]:
    """What stores these rows of a whole tensor's `values`."""
    return band_writes(ring, frame, rows, values[rows.start : rows.stop])


def band_writes(
    ring: Descriptor, frame: int, rows: range, pixels: np.ndarray, side: int = 1
) -> list[dict[str, int]]:
    """What stores a band's `pixels`, group by group, in `side` by `side` phases."""

    def in_order(array: np.ndarray) -> np.ndarray:
        split = array.reshape(
            len(rows) // side, side, -1, side, 1 + ring.wide, ring.groups, array[0, 0, 0].size
        )
        return split.transpose(5, 1, 3, 0, 2, 4, 6)

    addresses = in_order(ring.addresses(frame, rows)).ravel().tolist()
    words = in_order(ring.words_of(pixels)).tobytes()
    return [{"addr": a, "wdata": word} for a, word in zip(addresses, as_words(words), strict=True)]


class Workspace:
    """Hands out SRAM words and descriptors, anywhere, but never the same ones twice."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.words: dict[int, int] = {}
        self.descriptors: dict[int, Descriptor] = {}
        self._pages = rng.sample(range(SRAM_WORDS // PAGE_WORDS), SRAM_WORDS // PAGE_WORDS)
        self._placed: dict[bytes | Stored, int] = {}
        self._taken: set[int] = set()
        carries, anywhere = divmod(rng.getrandbits(DESCRIPTOR_BITS + 1), 1 << DESCRIPTOR_BITS)
        self._next_descriptor = anywhere
        if carries:
            self.carry_into_the_top_bit()

    def carry_into_the_top_bit(self) -> None:
        """The next run of descriptors starts at the last number without that bit."""
        self._next_descriptor = (1 << DESCRIPTOR_BITS - 1) - 1

    def reserve(self, count: int) -> int:
        for page in self._pages:
            start = page * PAGE_WORDS + self.rng.randrange(PAGE_WORDS)
            pages = range(page, (start + count) // PAGE_WORDS + 1)
            if start + count <= SRAM_WORDS and self._taken.isdisjoint(pages):
                self._taken.update(pages)
                return start
        raise MemoryError("the test has used all of the SRAM")

    def store(self, data: bytes) -> int:
        address = self.reserve(len(data) // WORD_BYTES)
        self.words |= dict(enumerate(as_words(data), address))
        return address

    def of_constant(self, words: bytes) -> int:
        if words not in self._placed:
            self._placed[words] = self.store(words)
        return self._placed[words]

    def of_ring(self, stored: Stored) -> int:
        if stored not in self._placed:
            self._placed[stored] = self.reserve(stored.words(stored.height))
        return self._placed[stored]

    def describe(self, view: GroupView, least_rows: int, spare_rows: int | None = None) -> int:
        """A new ring that holds at least so many rows."""
        stored = view.stored
        words_a_row = view.groups * stored.row_words
        may_be_deep = spare_rows is None and self.rng.random() < 0.3
        if may_be_deep and (deep := self._deep_ring(least_rows, words_a_row)):
            base, rows = deep
            frame_step = self.rng.randrange(rows)
        else:
            rows = least_rows + (
                self.rng.choice([0, 0, 1, 3]) if spare_rows is None else spare_rows
            )
            base, frame_step = self.reserve(rows * words_a_row), stored.height % rows
        index = self._next_descriptor
        self._next_descriptor = (index + 1) % (1 << DESCRIPTOR_BITS)
        self.descriptors[index] = Descriptor(
            valid=1,
            base=base,
            ring_rows=rows,
            frame_step=frame_step,
            height=stored.height,
            row_words=stored.row_words,
            groups=view.groups,
            wide=int(stored.wide),
            upsample=view.upsample,
            zero_point=int(stored.tensor.zero_point[view.first_group * LANES]),
            owner=self.rng.randrange(4),
        )
        return index

    def _deep_ring(self, least_rows: int, words_a_row: int) -> tuple[int, int] | None:
        """The base and the rows of a ring whose offsets need their high bits, if there is room."""
        most = min(MOST_ROWS, DEEP_RING_WORDS // words_a_row)
        if most < least_rows or 2 * len(self._taken) > len(self._pages):
            return None
        rows = self.rng.randint(least_rows, most)
        try:
            return self.reserve(rows * words_a_row), rows
        except MemoryError:
            return None

    def place(
        self,
        view: GroupView,
        frame: int,
        rows: range,
        values: np.ndarray,
        spare_rows: int | None = None,
    ) -> int:
        """A new ring that holds these rows of the view's `values`."""
        index = self.describe(view, len(rows), spare_rows)
        writes = ring_writes(self.descriptors[index], frame, rows, values)
        self.words |= {write["addr"]: write["wdata"] for write in writes}
        return index
