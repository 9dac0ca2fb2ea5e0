"""Random values for the normaliser, and constants to go with them."""

from random import Random

import numpy as np

from quadring.spec.arithmetic import Integers
from quadring.spec.norm import NORM
from quadring.spec.normalizer import Normalizer

LARGEST_VALUE = 255 * 128


def random_normalizer(rng: Random, channels: int) -> Normalizer:
    """Its epsilon is anything from nothing to far more than the values give."""
    shift = rng.randint(*NORM["epsilon_shift"].limits)
    epsilon = rng.choice([0, rng.getrandbits(8), rng.getrandbits(NORM["epsilon"].width) << shift])
    return Normalizer.nearest(channels, rng.random() < 0.7, epsilon)


def random_values(rng: Random, pixels: int, lanes: int) -> Integers:
    """Each pixel has a mean and a spread of its own. Some are flat, and some saturate."""
    numbers = np.random.default_rng(rng.getrandbits(64))
    mean, spread = numbers.normal(size=(2, pixels, 1)) * 2 ** numbers.uniform(
        -2, 17, (2, pixels, 1)
    )
    values = np.rint(mean + spread * numbers.normal(size=(pixels, lanes)))
    return np.asarray(np.clip(values, -LARGEST_VALUE, LARGEST_VALUE), np.int64)
