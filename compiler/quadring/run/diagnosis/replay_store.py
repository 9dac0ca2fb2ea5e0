"""Compares what a COLLECT leaves in the tail's replay store with the model's anchor points."""

from typing import Any

import numpy as np

from quadring.run.model import Collection
from quadring.spec.arithmetic import Integers
from quadring.spec.kernels import SLOT_HEADER, slot_words
from quadring.spec.machine import LANES

_HEADER_FIELDS = ("number", "left", "top", "right", "bottom", "highest logit")


def first_wrong_anchor(
    body: dict[str, Any], want: Collection, written: np.ndarray, sram: np.ndarray
) -> str | None:
    """`written` holds the COLLECT's words in order: each point's logits, and then its header."""
    classes, size = body["classes"], slot_words(body["classes"])
    if len(written) != (expected := len(want.arrivals) * size):
        return f"it wrote {len(written):,} words on the RTL and {expected:,} on the model"
    stored = _decode(np.roll(written.reshape(-1, size, LANES), 1, axis=1), classes)
    arrivals = _with_best(want.arrivals)
    if len(wrong := np.argwhere(stored != arrivals)):
        at = point, field = tuple(wrong[0])
        names = [*_HEADER_FIELDS, *(f"logit {each}" for each in range(classes))]
        element = f"element [anchor point {arrivals[point, 0]}, {names[field]}]"
        return f"{element} is {stored[at]} on the RTL and {arrivals[at]} on the model"

    # The RTL chooses the slots, so a point may be in any of them.
    slots = sram[body["store"] :][: (body["keep"] + 1) * size].reshape(-1, size, LANES)
    held = {row.tobytes() for row in _decode(slots, classes)}
    for row in _with_best(want.kept):
        if row.tobytes() not in held:
            return f"anchor point {row[0]} is kept on the model, and is in no slot on the RTL"
    return None


def _with_best(points: Integers) -> Integers:
    return np.insert(points, 5, points[:, 5:].max(axis=1), axis=1).astype(np.int64)


def _decode(slots: np.ndarray, classes: int) -> Integers:
    """Each slot as a row of `_HEADER_FIELDS`, and then its logits."""
    headers = [SLOT_HEADER.unpack(int.from_bytes(slot[0].tobytes(), "little")) for slot in slots]
    corners = np.array([header["box"] for header in headers], "<u8").view("<i2").reshape(-1, 4)
    logits = np.ascontiguousarray(slots[:, 1:]).view("<i2").reshape(len(slots), -1)[:, :classes]
    numbers, best = ([header[name] for header in headers] for name in ("anchor", "best"))
    return np.column_stack([numbers, corners, best, logits]).astype(np.int64)
