"""Cuts the list of subnets into one run for each die, so that the heaviest run is lightest."""

from collections.abc import Sequence

import numpy as np


def assign_dies(
    loads: Sequence[int], words: Sequence[int], dies: int, constant_words: int
) -> list[int]:
    """The die of each subnet, given its load and its constants.

    Every die gets one if there are enough. No die's weights exceed `constant_words`; if no cut
    manages that, the excess is least.
    """
    load_before, words_before = np.cumsum([0, *loads]), np.cumsum([0, *words])
    count = len(loads)

    # best[n] is the cost of the worst die, with the cuts, when the dies so far take n subnets.
    best = np.array([0.0] + [np.inf] * count)
    starts = []
    for _ in range(min(dies, count)):
        following, start = np.full(count + 1, np.inf), np.zeros(count + 1, int)
        for stop in range(1, count + 1):
            excess = np.maximum(words_before[stop] - words_before[:stop] - constant_words, 0)
            cost = excess * float(load_before[-1]) + load_before[stop] - load_before[:stop]
            worst = np.maximum(best[:stop], cost)
            start[stop] = np.argmin(worst)
            following[stop] = worst[start[stop]]
        best = following
        starts.append(start)

    placement, stop = [0] * count, count
    for die, start in reversed(list(enumerate(starts))):
        placement[start[stop] : stop] = [die] * (stop - start[stop])
        stop = int(start[stop])
    return placement
