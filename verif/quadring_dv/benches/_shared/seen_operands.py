"""An engine's operands as its own ports show them, in the form that the machine model reads."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from pyuvm import uvm_component

from quadring.bundle.rings import Descriptor
from quadring.run.model.memory import DieMemory
from quadring.spec.machine import ADDRESS_BITS, DESCRIPTOR_BITS, WORD_BYTES
from quadring.spec.memory import CURSOR, LOOKUP
from quadring_dv import Beat, CheckError, Clocked, Env, ReadPort


class _RingInOneFrame(Descriptor):
    """All that a cursor tells of a ring. `frame_step` is the slot of that frame's first row."""

    def slots(self, frame: int, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        return super().slots(1, rows)


class _Rings(dict[int, Descriptor]):
    def __missing__(self, index: int) -> Descriptor:
        if index >> DESCRIPTOR_BITS:
            return self[index % (1 << DESCRIPTOR_BITS)]
        raise CheckError(f"descriptor {index} was not looked up for the UOP's frame")


class SeenOperands(uvm_component, Clocked):
    """Keeps the words that `reads` were given, and the rings that `lookup_*` was told of.

    Every other word holds junk. So a model that runs on these disagrees with an engine that reads
    the wrong word, and agrees with one that was only given a wrong word.
    """

    def __init__(self, name: str, parent: Env, reads: Sequence[ReadPort] = ()) -> None:
        super().__init__(name, parent)
        self._pins = parent.pins
        shape = (1 << ADDRESS_BITS if reads else 0, WORD_BYTES)
        self._memory = DieMemory(np.random.default_rng(0).integers(-128, 128, shape, np.int8), [])
        self._rings: dict[int, _Rings] = defaultdict(_Rings)
        for port in reads:
            port.observe_answers(self._keep_word)
        parent.clock.attach(self)

    def in_frame(self, frame: int) -> DieMemory:
        """It is always the same object, which shows the frame that was last asked for."""
        self._memory.descriptors = self._rings[frame]  # type: ignore[assignment]
        return self._memory

    def word(self, address: int) -> int:
        return int.from_bytes(self._memory.words(address, 1), "little")

    def sample(self) -> None:
        if not self._pins.lookup_done_i:
            return
        asked = Beat(LOOKUP.unpack(self._pins.lookup_request_o))
        cursor = Beat(CURSOR.unpack(self._pins.lookup_cursor_i))
        if cursor.valid:
            row_words = cursor.shape["row_words"]
            ring_rows = cursor.plane_words // row_words
            self._rings[asked.frame][asked.descriptor] = _RingInOneFrame(
                valid=1,
                base=cursor.base - asked.group * cursor.plane_words,
                ring_rows=ring_rows,
                frame_step=(cursor.offset // row_words - asked.row) % ring_rows,
                **cursor.shape,
            )

    def _keep_word(self, read: Beat) -> None:
        data = read.rdata.to_bytes(WORD_BYTES, "little")
        self._memory.sram[read.addr] = np.frombuffer(data, np.int8)
