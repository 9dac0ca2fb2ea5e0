"""Random numbers that favour the values at which hardware goes wrong."""

from itertools import pairwise
from random import Random

import numpy as np


def chance(rng: Random, probability: float) -> bool:
    return rng.random() < probability


def skewed(rng: Random, lowest: int, highest: int) -> int:
    """Either end, or anything between, with each order of magnitude about as likely."""
    span = highest - lowest
    reach = min(span, 1 << rng.randint(0, span.bit_length()))
    return rng.choice([lowest, highest, *(lowest + rng.randint(0, reach) for _ in range(4))])


def seldom(rng: Random, usual: int, lowest: int, highest: int) -> int:
    return skewed(rng, lowest, highest) if chance(rng, 0.08) else usual


def pieces(rng: Random, total: int, most: int) -> list[range]:
    """Cuts `range(total)` into up to `most` pieces of any lengths."""
    cuts = rng.sample(range(1, total), rng.randrange(min(most, total)))
    return [range(start, stop) for start, stop in pairwise([0, *sorted(cuts), total])]


def numbers_of(rng: Random) -> np.random.Generator:
    return np.random.default_rng(rng.getrandbits(64))


def random_bytes(rng: Random, count: int) -> bytes:
    """Uniform as signed values, but with both extremes often."""
    return np.clip(numbers_of(rng).integers(-140, 140, count), -128, 127).astype(np.int8).tobytes()
